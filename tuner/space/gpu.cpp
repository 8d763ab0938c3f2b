#include "space/gpu.h"

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"

namespace memtune {

Bindings device_values(const Gpu& gpu) {
  return {{"device.multiprocessors", gpu.multiprocessors},
          {"device.compute_capability", gpu.compute_capability},
          {"device.l2_bytes", gpu.l2_bytes},
          {"device.shared_bytes_per_block", gpu.shared_bytes_per_block},
          {"device.shared_bytes_per_multiprocessor", gpu.shared_bytes_per_multiprocessor},
          {"device.max_threads_per_block", max_threads_per_block},
          {"device.max_threads_per_multiprocessor", gpu.max_threads_per_multiprocessor},
          {"device.warp_size", warp_size}};
}

std::optional<int> compute_capability_of(std::string_view architecture) {
  if (!architecture.starts_with("sm_") && !architecture.starts_with("compute_")) return std::nullopt;
  if (architecture.ends_with('a') || architecture.ends_with('f')) architecture.remove_suffix(1);
  return parse_number<int>(architecture.substr(architecture.find('_') + 1));
}

Gpu nominal_gpu(std::string_view architecture) {
  struct Model {
    std::int64_t compute_capability, multiprocessors, l2_mib, shared_kib, threads;
  };
  // T4, A100, A10, L40S, H100, B200 and RTX 5090.
  static constexpr Model models[] = {{75, 40, 4, 64, 1024},    {80, 108, 40, 164, 2048}, {86, 72, 6, 100, 1536},
                                     {89, 142, 96, 100, 1536}, {90, 132, 50, 228, 2048}, {100, 148, 126, 228, 2048},
                                     {120, 170, 96, 100, 1536}};
  const auto number = architecture.starts_with("sm_") ? compute_capability_of(architecture) : std::nullopt;
  if (!number || *number < 50) throw input_error("'{}' is not an architecture such as sm_90", excerpt(architecture));
  Model model = models[0];
  for (const Model& newer : models) {
    if (newer.compute_capability <= *number) model = newer;
  }
  constexpr auto kib = static_cast<std::int64_t>(kibibyte);
  return {.name = fmt::format("a nominal {} GPU", architecture),
          .compute_capability = *number,
          .multiprocessors = model.multiprocessors,
          .l2_bytes = model.l2_mib * kib * kib,
          .shared_bytes_per_block = (model.shared_kib - (*number >= 80 ? 1 : 0)) * kib,
          .shared_bytes_per_multiprocessor = model.shared_kib * kib,
          .max_threads_per_multiprocessor = model.threads,
          .target_letter = std::string(architecture.substr(architecture.find_last_of("0123456789") + 1))};
}

}  // namespace memtune
