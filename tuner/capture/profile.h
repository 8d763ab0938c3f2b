// Which kernels of a program take its time, and how near each comes to the memory's speed.
#pragma once

#include <optional>

#include "capture/injection.h"
#include "space/call.h"

namespace memtune {

// The launches of a kernel that have one grid, block and shared memory.
struct ProfiledShape {
  Extent grid{1, 1, 1};
  Extent block{1, 1, 1};
  std::int64_t shared_bytes = 0;
  std::int64_t calls = 0;
  double total_us = 0;
  std::optional<double> dram_bytes;  // of one of them
  std::int64_t timed_calls = 0;      // of many, only some are timed, and they stand for the rest
};

struct ProfiledKernel {
  std::string entry;
  std::int64_t calls = 0;
  double total_us = 0;
  std::vector<ProfiledShape> shapes;  // by their total time
  // The time of the fastest plain copy of its counted shape's bytes, once that has been measured.
  std::optional<double> ceiling_us;

  // Of those that were counted, the one that takes the most time. Null if there is none.
  const ProfiledShape* counted_shape() const;
  std::optional<double> percent_of_ceiling() const;
  // What the program would save if the kernel reached the ceiling. Without one, all of its time.
  double gain_us() const;
};

struct Profile {
  std::vector<ProfiledKernel> kernels;  // by their total time
  std::int64_t untimed_launches = 0;
  std::int64_t slowed_launches = 0;  // which have very many blocks, and had to be timed with code added to each
  int unfinished_processes = 0;      // whose last launches may be missing
  std::string why_uncounted;         // if the counters were asked for and failed
};

Profile read_profile(const std::vector<Path>& process_folders);

}  // namespace memtune
