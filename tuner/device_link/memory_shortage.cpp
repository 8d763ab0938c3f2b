#include "device_link/memory_shortage.h"

#include <algorithm>

#include "base/files.h"

namespace memtune {

ShortageCause cause_of(const MemoryShortage& shortage, std::int64_t total_bytes) {
  // A context, its modules and its threads' stacks, which no allocation of ours accounts for, stay under this.
  const std::int64_t driver_bytes = std::max<std::int64_t>(gibibyte, total_bytes / 32);
  // Allocations are rounded up to pages, and a little always stays free.
  constexpr std::int64_t rounding_bytes = 64 * mebibyte;
  const std::int64_t wanted_bytes = shortage.wanted_bytes > 0 ? shortage.wanted_bytes : driver_bytes;
  if (shortage.held_bytes + wanted_bytes + driver_bytes > total_bytes) return ShortageCause::too_large;
  return shortage.free_bytes < wanted_bytes + rounding_bytes ? ShortageCause::other_process : ShortageCause::unclear;
}

}  // namespace memtune
