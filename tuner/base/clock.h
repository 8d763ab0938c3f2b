#pragma once

namespace memtune {

// Seconds for which this process has been able to run. While it is suspended, by SIGSTOP, a scheduler or a frozen
// container, this clock stands still, so that a suspension uses up no deadline and no budget.
double running_time_s();

class Stopwatch {
 public:
  double elapsed_s() const { return running_time_s() - start_s_; }

 private:
  double start_s_ = running_time_s();
};

}  // namespace memtune
