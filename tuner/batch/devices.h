// What a batch runs on: this machine's GPUs, or replays that stand in for them.
#pragma once

#include <algorithm>
#include <memory>

#include "measure/measurer.h"

namespace memtune {

// How many jobs may take turns on a device.
struct Overlap {
  std::size_t most = 1;
  double bytes_each = 1;  // of GPU memory, for the largest job

  std::size_t within(double free_bytes) const {
    return static_cast<std::size_t>(std::clamp(free_bytes / bytes_each, 1.0, static_cast<double>(most)));
  }
};

struct BatchDevice {
  // One for each job that may be under way at a time. Each is used by one thread.
  using Measurers = std::vector<std::unique_ptr<Measurer>>;

  std::string label;  // "device 0"
  Gpu gpu;
  Environment environment;
  bool is_replay = false;
  // Gives as many measurers as may overlap, or fewer. While another process holds the device, `keep_waiting` is called,
  // which takes a while; once that says no, there are none.
  std::function<Measurers(Overlap overlap, const std::function<bool()>& keep_waiting)> open;
};

// Those with these numbers, or all. No GPU is locked and nothing is compiled until one is opened.
std::vector<BatchDevice> visible_gpus(std::span<const int> numbers, std::optional<double> timeout_s);

// The source of a replay that needs no recording.
constexpr std::string_view made_up_source = "made-up";

// `count` identical devices. The source is a recording, a folder with a KERNEL.csv for each kernel, or made_up_source.
std::vector<BatchDevice> replayed_devices(const std::string& source, std::size_t count, double pace);

}  // namespace memtune
