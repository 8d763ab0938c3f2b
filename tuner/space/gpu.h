#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "expression/value.h"
#include "runtime/launch_limits.h"

namespace memtune {

// What memtune knows of a GPU model.
struct Gpu {
  std::string name;
  std::int64_t compute_capability = 0;  // 90 for sm_90
  std::int64_t multiprocessors = 0;
  std::int64_t l2_bytes = 0;
  std::int64_t shared_bytes_per_block = 0;  // with the opt-in past 48 KiB
  std::int64_t shared_bytes_per_multiprocessor = 0;
  std::int64_t max_threads_per_multiprocessor = 0;
  std::int64_t memory_bytes = 0;
  double peak_gb_per_s = 0;
  std::string target_letter;  // "a" where sm_90a was asked for by name; never stored

  std::string architecture() const { return "sm_" + std::to_string(compute_capability) + target_letter; }
  bool has_dependent_launch() const { return compute_capability >= runtime::detail::first_with_dependent_launch; }
};

constexpr std::int64_t max_threads_per_block = runtime::detail::most_threads_per_block;
constexpr std::int64_t warp_size = 32;

// The `device.*` names of expressions.
Bindings device_values(const Gpu& gpu);

// 90 for sm_90, sm_90a or compute_90.
std::optional<int> compute_capability_of(std::string_view architecture);

// A typical GPU of an architecture such as "sm_90", for work that needs no real one. Nothing is measured on it.
Gpu nominal_gpu(std::string_view architecture = "sm_90");

}  // namespace memtune
