#include "space/call.h"

#include <fmt/format.h>

#include <algorithm>

#include "runtime/launch_limits.h"

namespace memtune {
namespace {

std::optional<std::string> exceeded_limit(const Launch& launch, const Gpu& gpu) {
  using runtime::detail::most_blocks;
  using runtime::detail::most_threads;
  for (int axis = 0; axis < 3; ++axis) {
    if (launch.grid[axis] < 1 || launch.grid[axis] > most_blocks[axis]) {
      return fmt::format("grid {} is {}, outside 1 to {}", "xyz"[axis], launch.grid[axis], most_blocks[axis]);
    }
    if (launch.block[axis] < 1 || launch.block[axis] > most_threads[axis]) {
      return fmt::format("block {} is {}, outside 1 to {}", "xyz"[axis], launch.block[axis], most_threads[axis]);
    }
  }
  if (const std::int64_t threads = launch.block[0] * launch.block[1] * launch.block[2];
      threads > max_threads_per_block) {
    return fmt::format("a block has {} threads, over {}", threads, max_threads_per_block);
  }
  if (launch.shared_bytes < 0 || launch.shared_bytes > gpu.shared_bytes_per_block) {
    return fmt::format("{} bytes of shared memory, outside 0 to {}", launch.shared_bytes, gpu.shared_bytes_per_block);
  }
  if (launch.dependent && !gpu.has_dependent_launch()) return "dependent launch needs sm_90 or later";
  return std::nullopt;
}

}  // namespace

bool Call::is_dependent() const { return std::ranges::any_of(launches, &Launch::dependent); }

std::optional<std::string> exceeded_limit(const Call& call, const Gpu& gpu) {
  for (const Launch& launch : call.launches) {
    if (auto reason = exceeded_limit(launch, gpu)) return reason;
  }
  return std::nullopt;
}

}  // namespace memtune
