#pragma once

#include <future>
#include <set>
#include <span>
#include <string>

#include "device_link/device_link.h"

namespace memtune {

// The driver's release, such as "580.65.06", or failing that the CUDA version that it supports.
std::string driver_version(const DeviceList& list);

// Whether an empty kernel that took this long had to wait for its turn.
bool is_delayed(double turnaround_us);
// Whether a ContentionProbe's times show that something else is at work on the GPU.
bool shows_contention(std::span<const double> turnarounds_us);

// Watches for what would spoil a measurement: other work, which the worker's probes show, and falling clocks, which
// NVML shows. NVML comes with the driver and is loaded on demand; where it is missing, the clocks go unwatched.
class Monitor {
 public:
  explicit Monitor(DeviceLink& link);

  // Call it while the worker has its context and is busy or has just been.
  void sample();
  // What was seen since the last call.
  std::set<Flag> take_flags();

 private:
  struct Nvml;
  const DeviceLink& link_;
  std::int64_t contended_probes_ = 0;  // the link's count when the flags were last taken
  std::shared_future<std::shared_ptr<const Nvml>> nvml_;
  unsigned highest_clock_mhz_ = 0;
  std::set<Flag> flags_;
};

}  // namespace memtune
