// Decides when further trials are unlikely to gain 1%.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

namespace memtune {

class StoppingRule {
 public:
  // `starts` is how many variants were handed to the search.
  StoppingRule(double variants, std::size_t starts) : variants_(variants), starts_(starts) {}

  // After each outcome, with the best time so far: infinite while nothing has worked.
  void update(double best_time_us);
  // The time of one of the starts.
  void note_start(double time_us) { best_start_us_ = std::min(best_start_us_, time_us); }

  // Evaluations since the best time last fell by more than a measurement's noise.
  std::size_t stall() const { return evaluations_ - last_gain_at_; }
  // How much of a batch of this size is worth measuring, beside the trials that are on their way.
  std::size_t allowed(std::size_t batch_size, std::size_t on_their_way = 0) const;

 private:
  double variants_;
  std::size_t starts_;
  std::size_t evaluations_ = 0;
  std::size_t last_gain_at_ = 0;
  double time_at_last_gain_us_ = HUGE_VAL;
  double best_start_us_ = HUGE_VAL;
  double best_time_us_ = HUGE_VAL;
};

}  // namespace memtune
