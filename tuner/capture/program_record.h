// What the injected library has recorded of one kernel's launches.
#pragma once

#include <optional>

#include "capture/injection.h"
#include "space/call.h"

namespace memtune {

using ParameterBytes = std::vector<std::uint8_t>;

// An allocation, a variable or a texture's texels.
struct RecordedMemory {
  std::uint64_t address = 0;
  std::int64_t bytes = 0;
  Path before;  // empty if it was past the limit on data
  Path after;   // empty if the launch left it as it was
  bool holds_addresses = false;
  std::string symbol;  // of a variable
};

// A part of one of its files.
std::string bytes_of_file(const Path& path, std::int64_t begin, std::int64_t end);

struct RecordedTexture {
  std::uint64_t handle = 0;
  std::optional<ElementType> type;  // none for a kind of texture that a space cannot describe
  Texture reading;
  std::vector<std::int64_t> shape;  // in texels, the slowest extent first
  RecordedMemory texels;
};

// Its axes are in CUDA's order, the fastest first, and its codes are the driver's.
struct RecordedTensorMap {
  std::size_t parameter = 0;
  std::int64_t at = 0;
  int type = 0;
  std::uint64_t address = 0;
  std::vector<std::int64_t> extents;
  std::vector<std::int64_t> stride_bytes;  // of all but the first
  std::vector<std::int64_t> box;
  bool is_plain = true;  // neither interleaved nor taking only every so many elements
  int swizzle = 0;
  int l2_promotion = 0;
  bool fills_with_nan = false;
};

// All the launches of one instantiation with one grid, block and shared memory.
struct LaunchShape {
  std::string symbol;
  Extent grid{1, 1, 1};
  Extent block{1, 1, 1};
  std::int64_t shared_bytes = 0;
  std::vector<ParameterBytes> parameters;   // of the first
  std::vector<ParameterBytes> varied_bits;  // those in which any other differed from it
  std::int64_t launches = 1;

  // In place of the time that they took, which recording spoils.
  double threads_in_all() const;
};

struct RecordedLaunch {
  LaunchShape shape;            // with this launch's own parameters
  std::int64_t number = 1;      // among the kernel's launches
  std::int64_t occurrence = 1;  // among those of its shape
  bool is_cooperative = false;
  Extent cluster{1, 1, 1};
  std::vector<RecordedMemory> regions;  // in the order of their addresses
  std::vector<RecordedMemory> variables;
  std::vector<RecordedTexture> textures;
  std::vector<RecordedTensorMap> tensor_maps;

  // The allocation that the address lies in, or else ends. Null if there is none.
  const RecordedMemory* region_of(std::uint64_t address) const;
};

struct ProgramRecord {
  std::vector<LaunchShape> shapes;
  std::vector<RecordedLaunch> launches;
  std::vector<std::string> other_symbols;  // of the kernels that it also launched
  std::int64_t launches_into_graphs = 0;
  std::int64_t graph_launches = 0;
  std::vector<Path> program_files;  // the program itself, and PyTorch's library if it has that
};

ProgramRecord read_program_record(const std::vector<Path>& process_folders);

// One for each shape that was recorded, the heaviest first. Each is as near the middle of its shape's launches as one
// that changed something is.
std::vector<const RecordedLaunch*> typical_launches(const ProgramRecord& record);

// Why there are none, and what to do. `wanted_launch` is 0 unless the user chose one.
Error nothing_recorded(const ProgramRecord& record, const EndedProgram& program, const std::string& kernel,
                       std::int64_t wanted_launch);

}  // namespace memtune
