#include "device_link/monitor.h"

#include <dlfcn.h>

#include <algorithm>
#include <fstream>

namespace memtune {

// The few entry points used, declared here because not every toolkit ships nvml.h. Each returns 0 on success.
struct Monitor::Nvml {
  void* device = nullptr;
  int (*throttle_reasons)(void* device, unsigned long long* reasons) = nullptr;
  int (*clock)(void* device, int domain, unsigned* mhz) = nullptr;
};

namespace {

// An empty kernel is back within some tens of microseconds, and another context's turn lasts a thousand or more.
constexpr double longest_own_turnaround_us = 300;
// Fewer can be the host's scheduler, a GPU that wakes up, or a desktop that draws one frame.
constexpr int delays_of_contention = 4;

constexpr int nvml_multiprocessor_clock = 1;
// Hardware slowdown, software and hardware thermal slowdown, and the power brake. A steady power cap is normal.
constexpr unsigned long long nvml_slowdowns = 0x08 | 0x20 | 0x40 | 0x80;
constexpr unsigned long long nvml_idle_or_power_cap = 0x01 | 0x04;
constexpr double dip_ratio = 0.85;

template <typename Function>
bool resolve(void* library, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(library, name));
  return function != nullptr;
}

}  // namespace

std::string driver_version(const DeviceList& list) {
  std::ifstream file("/proc/driver/nvidia/version");
  for (std::string word; file >> word;) {
    if (word.find('.') != std::string::npos && word.find_first_not_of("0123456789.") == std::string::npos) return word;
  }
  return "CUDA " + cuda_version_text(list.driver_cuda_version);
}

bool is_delayed(double turnaround_us) { return turnaround_us > longest_own_turnaround_us; }

bool shows_contention(std::span<const double> turnarounds_us) {
  return std::ranges::count_if(turnarounds_us, is_delayed) >= delays_of_contention;
}

Monitor::Monitor(DeviceLink& link) : link_(link) {
  // NVML is slow to start, and is first needed when the trials have begun.
  nvml_ = std::async(std::launch::async, [bus_id = link.identity().pci_bus_id]() -> std::shared_ptr<const Nvml> {
    void* library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
    int (*start)() = nullptr;
    int (*find)(const char* bus_id, void** device) = nullptr;
    Nvml nvml;
    const bool works = library != nullptr && resolve(library, "nvmlInit_v2", start) &&
                       resolve(library, "nvmlDeviceGetHandleByPciBusId_v2", find) &&

                       resolve(library, "nvmlDeviceGetCurrentClocksThrottleReasons", nvml.throttle_reasons) &&
                       resolve(library, "nvmlDeviceGetClockInfo", nvml.clock) && start() == 0 &&
                       find(bus_id.c_str(), &nvml.device) == 0;
    return works ? std::make_shared<Nvml>(nvml) : nullptr;
  });
}

void Monitor::sample() {
  const std::shared_ptr<const Nvml>& nvml = nvml_.get();
  if (!nvml) return;
  unsigned long long reasons = 0;
  unsigned clock_mhz = 0;
  if (nvml->throttle_reasons(nvml->device, &reasons) != 0 ||
      nvml->clock(nvml->device, nvml_multiprocessor_clock, &clock_mhz) != 0)
    return;
  highest_clock_mhz_ = std::max(highest_clock_mhz_, clock_mhz);
  const bool fell = (reasons & nvml_idle_or_power_cap) == 0 && clock_mhz < dip_ratio * highest_clock_mhz_;
  if (fell || (reasons & nvml_slowdowns) != 0) flags_.insert(Flag::clocks_dipped);
}

std::set<Flag> Monitor::take_flags() {
  highest_clock_mhz_ = 0;
  if (std::exchange(contended_probes_, link_.contended_probes()) < link_.contended_probes())
    flags_.insert(Flag::other_process);
  return std::exchange(flags_, {});
}

}  // namespace memtune
