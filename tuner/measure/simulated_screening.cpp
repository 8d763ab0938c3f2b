#include "measure/simulated_screening.h"

#include <algorithm>

namespace memtune {

std::size_t SimulatedScreening::room() {
  const int wanted = cores_ + cores_ / 4 + 1;
  return std::ssize(compiled_) > wanted ? 0 : std::max<std::ptrdiff_t>(wanted - busy_cores_ - std::ssize(queued_), 0);
}

void SimulatedScreening::submit(std::span<const Config> configs) {
  for (const Config& config : configs) queued_.push_back(answers_(config));
  start_compiles();
}

void SimulatedScreening::start_compiles() {
  for (; busy_cores_ < cores_ && !queued_.empty(); ++busy_cores_, queued_.pop_front())
    running_.emplace(now_s_ + std::min(queued_.front().compile_s, overdue_s_), Compile{queued_.front()});
}

void SimulatedScreening::advance_to(double time_s) {
  const auto move_clock = [&](double to_s) { busy_s_ += busy_cores_ * (to_s - std::exchange(now_s_, to_s)); };
  while (!running_.empty() && running_.begin()->first <= time_s) {
    move_clock(running_.begin()->first);
    auto [trial, was_overdue] = std::move(running_.extract(running_.begin()).mapped());
    if (!was_overdue) {
      --busy_cores_;
      ++compiles_;
      compile_s_ += std::min(trial.compile_s, overdue_s_);
    }
    if (!was_overdue && trial.compile_s > overdue_s_) {
      overdue_.push_back({trial.config, overdue_s_});
      running_.emplace(now_s_ + trial.compile_s - overdue_s_, Compile{trial, true});
    } else {
      compiled_.push_back(std::move(trial));
    }
    start_compiles();
  }
  move_clock(time_s);
}

void SimulatedScreening::wait(double timeout_s) {
  if (!compiled_.empty() || running_.empty()) return;
  advance_to(std::min(running_.begin()->first, now_s_ + std::max(timeout_s, 1e-6)));
}

void SimulatedScreening::deliver(const TrialSink& sink) {
  while (!compiled_.empty()) {
    Trial trial = std::move(compiled_.front());
    compiled_.pop_front();
    ++trials_;
    gpu_s_ += trial.gpu_s;
    advance_to(now_s_ + trial.gpu_s);
    if (!sink(std::move(trial))) return;
  }
}

std::vector<Config> SimulatedScreening::withdraw_waiting() {
  std::vector<Config> withdrawn;
  for (const Trial& trial : std::exchange(queued_, {})) withdrawn.push_back(trial.config);
  return withdrawn;
}

Pace SimulatedScreening::pace() {
  return {cores_, busy_cores_ + queued_.size(), compiles_ > 0 ? std::optional(compile_s_ / compiles_) : std::nullopt,
          gpu_s_ / std::max(trials_, 1.0)};
}

}  // namespace memtune
