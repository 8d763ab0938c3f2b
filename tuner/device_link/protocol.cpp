#include "device_link/protocol.h"

namespace memtune {

MEMTUNE_DEFINE_JSON(Operand, name, buffer, bits, size, at, fields, tensor_map)
MEMTUNE_DEFINE_JSON(Launch, zeroes, grid, block, shared_bytes, dependent, operands, cooperative, cluster, repeat, swap,
                    carve_out)
MEMTUNE_DEFINE_JSON(Call, launches, scratch_bytes, alignments)
MEMTUNE_DEFINE_JSON(Runnable, module, kernels, constants, call, streams_both_ways, reads_memory, spare_stack_bytes)
MEMTUNE_DEFINE_JSON(Fill, kind, low_bits, high_bits, text, stream)
MEMTUNE_DEFINE_JSON(Tolerance, absolute, relative, of_signal, ulps, is_automatic)
MEMTUNE_DEFINE_JSON(Texture, filter, address, normalized, lanes, scales_integers, is_flat)
MEMTUNE_DEFINE_JSON(Buffer, name, type, role, rank, extent, pitch, fill, tolerance, exact_on_integers, check_from,
                    check_to, expected_file, expected_formula, constant, texture, is_unordered, is_left_to_checker,
                    full_shape, strides, is_absent, row_pointers, may_alias, reduction)
MEMTUNE_DEFINE_JSON(Inheritance, distribution, is_larger)
MEMTUNE_DEFINE_JSON(BuffersSpec, buffers, reference, bytes, cache, verifies, is_timed, checker, inheritance, judge,
                    survey_samples)
MEMTUNE_DEFINE_JSON(ReferenceFacts, distribution, untouched)
MEMTUNE_DEFINE_JSON(WatchOrder, dataset, seeks_races, is_reference, seeks_footprints)
MEMTUNE_DEFINE_JSON(Footprint, read, written, begin, end)
MEMTUNE_DEFINE_JSON(WatchReport, stray_access, race, ran_out_of_time, footprints)
MEMTUNE_DEFINE_JSON(Window, buffers, runnable, calls)
MEMTUNE_DEFINE_JSON(DeviceIdentity, gpu, uuid, pci_bus_id, is_under_mps)
MEMTUNE_DEFINE_JSON(MemoryShortage, wanted_bytes, held_bytes, free_bytes)
MEMTUNE_DEFINE_JSON(DeviceList, devices, driver_cuda_version)

std::string cuda_version_text(int version) { return fmt::format("{}.{}", version / 1000, version % 1000 / 10); }

}  // namespace memtune
