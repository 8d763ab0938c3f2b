#include "measure/replay_measurer.h"

#include <chrono>
#include <thread>

namespace memtune {
namespace {

// What a trial is taken to cost: a fixed part, and this many calls.
constexpr double simulated_overhead_us = 600;
constexpr double simulated_calls = 16;

}  // namespace

ReplayMeasurer::ReplayMeasurer(const std::string& label, const Recordings& recordings)
    : ReplayMeasurer(
          label, [=](const Workload& workload, const Config& config) { return recordings(workload).trial_of(config); },
          0) {}

ReplayMeasurer::ReplayMeasurer(const std::string& label, Answers answers, double pace)
    : gpu_(nominal_gpu()), answers_(std::move(answers)), pace_(pace) {
  gpu_.name = "replay of " + label;
}

void ReplayMeasurer::spend(double time_us) {
  simulated_s_ += time_us / 1e6;
  std::this_thread::sleep_for(std::chrono::duration<double, std::micro>(pace_ * time_us));
}

void ReplayMeasurer::screen(std::span<const Config> configs, const TrialSink& sink) {
  for (const Config& config : configs) {
    Trial trial = answers_(*workload_, config);
    spend(simulated_overhead_us + simulated_calls * trial.time_us);
    if (!sink(std::move(trial))) return;
  }
}

void ReplayMeasurer::time(std::span<Contender> contenders, int rounds, double window_us) {
  for (Contender& contender : contenders) {
    const Trial trial = answers_(*workload_, contender.config);
    spend(rounds * std::max(window_us, trial.time_us));
    if (!trial.is_ok()) contender.failure = trial;
    contender.samples_us.insert(contender.samples_us.end(), rounds, trial.time_us);
  }
}

std::vector<Confirmation> ReplayMeasurer::confirm(std::span<const Config> configs) {
  std::vector<Confirmation> confirmations;
  for (const Config& config : configs)
    confirmations.push_back({answers_(*workload_, config), "a replay cannot try other sizes"});
  return confirmations;
}

}  // namespace memtune
