// What the host and a watched build share. watch_routines.ptx uses the same offsets.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace memtune {

// How the warps of a block run between two barriers. Each is an order that the hardware may choose too, so a kernel
// without a race gives the right answer under all of them.
enum class Schedule : std::uint32_t {
  natural,
  first_warp_first,  // one warp at a time; with the next, any two accesses by different warps meet in both orders
  last_warp_first,
  slow_stores,  // a store to shared memory waits, so that other warps load the old value meanwhile
};

// The start of the watched module's variable.
struct WatchState {
  static constexpr std::uint64_t no_stray = UINT64_MAX;

  struct Range {
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
  };

  // After it comes a 64-bit word for every 32 of those bytes: its low bits mark the ones that were read, and its high
  // bits the ones that were written.
  struct MarksHeader {
    std::uint64_t first_address = 0;
    std::uint64_t bytes = 0;
  };

  Schedule schedule = Schedule::natural;
  std::uint32_t range_count = 0;
  std::uint64_t stray = no_stray;     // twice the lowest address outside every range, plus 1 if it was written
  std::uint64_t ran_out_of_time = 0;  // a block went back to its natural order before its end
  std::uint64_t marks = 0;            // the address of a MarksHeader, if accesses are to be marked
  std::array<Range, 254> ranges{};    // the buffers, and the memory that a kernel is passed in place of some
  // Not 0 once a thread of the block has been ended. Blocks whose numbers are a multiple of the size apart share one.
  std::array<std::uint8_t, 4096> has_lost_thread{};
};
static_assert(offsetof(WatchState, ranges) == 32 && offsetof(WatchState, has_lost_thread) == 4096 &&
              sizeof(WatchState) == 8192);

constexpr const char* watch_variable = "memtune_watch";

}  // namespace memtune
