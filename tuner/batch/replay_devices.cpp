#include <cmath>
#include <map>

#include "base/error.h"
#include "base/hash.h"
#include "batch/devices.h"
#include "measure/replay_measurer.h"

namespace memtune {
namespace {

// From 0 to 1, and the same on every machine.
double fraction_for(const std::string& text) { return std::stoi(hash_of(text).substr(0, 6), nullptr, 16) / 0x1p24; }

// Each parameter's value costs something at every problem and a little more at this one, so that neighbouring sizes
// have similar leaders, as they do on a GPU.
Trial made_up_trial(const Workload& workload, const Config& config) {
  if (const auto reason = reason_unrunnable(workload, config)) return {config, Outcome::over_limits, 0, *reason};
  const std::string problem = to_string(workload.problem());
  double slowdown = 1 + 0.02 * fraction_for(problem + to_string(config));
  for (const auto& [name, value] : config) {
    const std::string setting = name.str() + to_string(value);
    slowdown += 0.2 * fraction_for(setting) + 0.05 * fraction_for(problem + setting);
  }
  const double copy_us = 2 + static_cast<double>(workload.bytes()) / 3e6;
  return {config, Outcome::ok, std::round(1000 * copy_us * slowdown) / 1000};
}

ReplayMeasurer::Answers recorded_answers(const Path& source) {
  const bool is_folder = is_directory(source);
  const auto by_kernel = std::make_shared<std::map<std::string, Recording>>();
  if (is_folder) {
    for (const auto& entry : std::filesystem::directory_iterator(source)) {
      const Path& file = entry.path();
      if (file.extension() == ".csv") by_kernel->emplace(file.stem().string(), read_recording(file));
    }
  } else {
    by_kernel->emplace("", read_recording(source));
  }
  return [=](const Workload& workload, const Config& config) {
    const auto found = by_kernel->find(is_folder ? workload.space().name : "");
    if (found == by_kernel->end()) throw job_error("{} has no {}.csv", source.string(), workload.space().name);
    return found->second.trial_of(config);
  };
}

}  // namespace

std::vector<BatchDevice> replayed_devices(const std::string& source, std::size_t count, double pace) {
  const bool is_made_up = source == made_up_source;
  const ReplayMeasurer::Answers answers = is_made_up ? made_up_trial : recorded_answers(source);
  const std::string label = is_made_up ? "made-up times" : canonical(Path(source)).stem().string();
  ReplayMeasurer measurer(label, answers, pace);
  const auto open = [measurer](Overlap /*overlap*/, const std::function<bool()>& /*keep_waiting*/) {
    BatchDevice::Measurers measurers;
    measurers.push_back(std::make_unique<ReplayMeasurer>(measurer));
    return measurers;
  };
  std::vector<BatchDevice> devices;
  for (std::size_t i = 0; i < count; ++i)
    devices.push_back({fmt::format("replayed device {}", i), measurer.gpu(), measurer.environment(), true, open});
  return devices;
}

}  // namespace memtune
