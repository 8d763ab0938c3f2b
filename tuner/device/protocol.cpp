#include "device/protocol.h"

namespace memtune {

MEMTUNE_DEFINE_JSON(Operand, name, buffer, bits, size)
MEMTUNE_DEFINE_JSON(Launch, zeroes, grid, block, shared_bytes, dependent, operands)
MEMTUNE_DEFINE_JSON(Call, launches, scratch_bytes, alignments)
MEMTUNE_DEFINE_JSON(Runnable, module, kernels, constants, call, streams_both_ways)
MEMTUNE_DEFINE_JSON(Fill, kind, low_bits, high_bits, text, stream)
MEMTUNE_DEFINE_JSON(Tolerance, absolute, relative)
MEMTUNE_DEFINE_JSON(Texture, filter, address, normalized)
MEMTUNE_DEFINE_JSON(Buffer, name, type, role, rank, extent, pitch, fill, tolerance, exact_on_integers, check_from,
                    check_to, expected_file, expected_formula, constant, texture)
MEMTUNE_DEFINE_JSON(BuffersSpec, buffers, reference, bytes, cache, verifies)
MEMTUNE_DEFINE_JSON(Window, buffers, runnable, calls)
MEMTUNE_DEFINE_JSON(DeviceIdentity, gpu, uuid, pci_bus_id, is_under_mps)
MEMTUNE_DEFINE_JSON(MemoryShortage, wanted_bytes, held_bytes, free_bytes)
MEMTUNE_DEFINE_JSON(DeviceList, devices, driver_cuda_version)

Build support_kernels_build() {
  static const Source source{.text =
#include "support_kernels.inc"
  };
  return {.source = &source, .entries = {"memtune::prepare", "memtune::inspect", "memtune::gate"}};
}

std::string cuda_version_text(int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }

}  // namespace memtune
