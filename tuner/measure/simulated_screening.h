// Cores and a GPU on a simulated clock, for replaying a search whose outcomes come out of order.
#pragma once

#include <cmath>
#include <deque>
#include <map>

#include "measure/screening.h"

namespace memtune {

// Each core compiles one variant at a time, and the GPU takes them as they finish.
class SimulatedScreening : public Screening {
 public:
  // Gives a variant's trial, with the `compile_s` and the `gpu_s` that it is to take.
  using Answers = std::function<Trial(const Config&)>;

  // A compile of over `overdue_s` is overdue from then on, and leaves its core to others.
  SimulatedScreening(Answers answers, int cores, double overdue_s = INFINITY)
      : answers_(std::move(answers)), cores_(cores), overdue_s_(overdue_s) {}

  std::size_t room() override;
  void submit(std::span<const Config> configs) override;
  void wait(double timeout_s) override;
  void deliver(const TrialSink& sink) override;
  std::vector<Overdue> take_overdue() override { return std::exchange(overdue_, {}); }
  std::vector<Config> withdraw_waiting() override;
  Pace pace() override;
  double elapsed_s() const override { return now_s_; }

  // The share of the cores' time so far that went to compiling.
  double busy_share() const { return busy_s_ / (cores_ * now_s_); }

 private:
  struct Compile {
    Trial trial;
    bool is_overdue = false;  // and otherwise it has a core
  };

  void start_compiles();
  void advance_to(double time_s);

  Answers answers_;
  int cores_;
  double overdue_s_;
  double now_s_ = 0;
  std::deque<Trial> queued_;
  std::multimap<double, Compile> running_;  // by when it ends or becomes overdue
  int busy_cores_ = 0;
  std::deque<Trial> compiled_;
  std::vector<Overdue> overdue_;
  // Sums over what has ended.
  double busy_s_ = 0;
  double compiles_ = 0;
  double compile_s_ = 0;
  double trials_ = 0;
  double gpu_s_ = 0;
};

}  // namespace memtune
