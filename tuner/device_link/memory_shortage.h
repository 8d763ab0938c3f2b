// Tells memory that a problem can never have from memory that another process holds for now.
#pragma once

#include <cstdint>

namespace memtune {

// The state of the GPU's memory when an allocation failed.
struct MemoryShortage {
  std::int64_t wanted_bytes = 0;  // 0 where the driver wanted it, for a context, a module or a launch
  std::int64_t held_bytes = 0;    // by this worker's own allocations
  std::int64_t free_bytes = 0;
};

enum class ShortageCause {
  too_large,      // it would not fit even with the GPU to itself
  other_process,  // it would
  unclear         // there seems to be room; the holder may have let go this moment
};

ShortageCause cause_of(const MemoryShortage& shortage, std::int64_t total_bytes);

}  // namespace memtune
