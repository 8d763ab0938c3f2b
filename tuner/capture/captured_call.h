// One recorded launch in a space's terms: scalars, and pointers into buffers.
#pragma once

#include "capture/captured_kernel.h"
#include "device_link/protocol.h"

namespace memtune {

// A parameter, or a field of one that is a struct.
struct CapturedValue {
  enum class Kind { scalar, pointer, rows, texture, tensor_map };

  Kind kind = Kind::scalar;
  std::string name;
  CppType type;  // an element or a vector: its own, or what it points to
  std::int64_t at = 0;
  std::int64_t count = 0;  // of a scalar that is an array
  // A pointer's address, or a texture's or a tensor map's position among the launch's.
  std::uint64_t target = 0;
  int buffer = -1;          // none for a scalar or a null pointer
  std::int64_t offset = 0;  // bytes from that buffer's start

  ElementType lane() const;
  std::int64_t lanes() const;  // of a scalar
  std::int64_t bytes() const;  // that it takes in its parameter
};

struct CapturedParameter {
  std::string name;
  bool is_struct = false;
  std::vector<CapturedValue> values;
};

// A buffer's bytes come from this memory, from `begin` on. What would lie before its start or from `limit` on is zero.
struct Slice {
  const RecordedMemory* memory = nullptr;
  std::int64_t begin = 0;
  std::int64_t limit = 0;
};

struct CapturedBuffer {
  enum class Kind { plain, rows, variable, texture };

  Kind kind = Kind::plain;
  std::string name;
  CppType elements;
  std::vector<Slice> slices;  // one; for rows, one each; none if it holds nothing of the program's
  std::int64_t bytes = 0;     // of each
  Role role = Role::in;
  bool has_answer = false;  // the program's own, in a file
  const RecordedTexture* texture = nullptr;
  bool is_padded = false;   // the kernel goes outside the program's allocation
  bool is_changed = false;  // a launch that repeats an earlier one may write only what is there already
  bool is_read = true;
  bool is_unordered = false;
  std::int64_t alignment = default_alignment;  // that its address had in every launch of the shape
  std::string random_range = {};               // as a space writes it, if such values take the place of the program's

  ElementType lane() const { return CapturedValue{.type = elements}.lane(); }
  bool has_input_file() const { return is_input(role) && !slices.empty() && random_range.empty(); }
  std::int64_t count() const { return bytes / elements.bytes; }
};

struct CapturedCall {
  const RecordedLaunch* launch = nullptr;
  std::vector<CapturedParameter> parameters;
  std::vector<CapturedBuffer> buffers;
  std::vector<std::string> notes;
};

// It has no buffers yet. Throws for a parameter that cannot be captured.
CapturedCall decode_parameters(const CapturedKernel& kernel, const RecordedLaunch& launch);

std::uint64_t bits_at(const ParameterBytes& bytes, std::int64_t at, std::int64_t size);

}  // namespace memtune
