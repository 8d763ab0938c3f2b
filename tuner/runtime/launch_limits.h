// What no GPU lets a launch exceed.
#pragma once

namespace memtune {
namespace runtime {
namespace detail {

inline constexpr long long most_blocks[3] = {0x7fffffff, 65535, 65535};
inline constexpr long long most_threads[3] = {1024, 1024, 64};
inline constexpr long long most_threads_per_block = 1024;
// A kernel must be opted in to more than this.
inline constexpr long long default_shared_bytes = 48 * 1024;
// The first compute capability with programmatic dependent launch.
inline constexpr long long first_with_dependent_launch = 90;

}  // namespace detail
}  // namespace runtime
}  // namespace memtune
