#include "device/monitor.h"

#include <dlfcn.h>

#include <fstream>

namespace memtune {

// The few entry points used, declared here because not every toolkit ships nvml.h. Each returns 0 on success.
struct Monitor::Nvml {
  void* device = nullptr;
  int (*processes)(void* device, unsigned* count, void* infos) = nullptr;
  int (*throttle_reasons)(void* device, unsigned long long* reasons) = nullptr;
  int (*clock)(void* device, int domain, unsigned* mhz) = nullptr;
};

namespace {

constexpr int nvml_insufficient_size = 7;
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

Monitor::Monitor(const DeviceIdentity& device) {
  // NVML is slow to start, and is first needed when the trials have begun.
  nvml_ = std::async(std::launch::async, [bus_id = device.pci_bus_id]() -> std::shared_ptr<const Nvml> {
    void* library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
    int (*start)() = nullptr;
    int (*find)(const char* bus_id, void** device) = nullptr;
    Nvml nvml;
    const bool works = library != nullptr && resolve(library, "nvmlInit_v2", start) &&
                       resolve(library, "nvmlDeviceGetHandleByPciBusId_v2", find) &&
                       resolve(library, "nvmlDeviceGetComputeRunningProcesses_v3", nvml.processes) &&
                       resolve(library, "nvmlDeviceGetCurrentClocksThrottleReasons", nvml.throttle_reasons) &&
                       resolve(library, "nvmlDeviceGetClockInfo", nvml.clock) && start() == 0 &&
                       find(bus_id.c_str(), &nvml.device) == 0;
    return works ? std::make_shared<Nvml>(nvml) : nullptr;
  });
}

void Monitor::sample() {
  const std::shared_ptr<const Nvml>& nvml = nvml_.get();
  if (!nvml) return;
  // Process IDs mean nothing across containers, so the processes are only counted: one is our worker.
  constexpr unsigned room = 1;
  unsigned count = room;
  std::uint64_t infos[room][4]{};
  if (nvml->processes(nvml->device, &count, infos) == nvml_insufficient_size && count > room)
    flags_.insert(Flag::other_process);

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
  return std::exchange(flags_, {});
}

}  // namespace memtune
