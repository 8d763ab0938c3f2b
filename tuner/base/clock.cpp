#include "base/clock.h"

#include <chrono>
#include <mutex>
#include <thread>

namespace memtune {
namespace {

// No signal announces every kind of suspension, so a thread reads the clock regularly, and a long gap between two
// readings is left out. A merely busy machine does not keep a thread waiting that long.
constexpr std::chrono::milliseconds reading_interval{100};
constexpr std::chrono::milliseconds least_suspension{700};

class RunningClock {
 public:
  RunningClock() {
    std::thread([this] {
      for (;; read_s()) std::this_thread::sleep_for(reading_interval);
    }).detach();
  }

  double read_s() {
    const std::lock_guard lock(mutex_);
    const auto now = std::chrono::steady_clock::now();
    const auto gap = now - last_reading_;
    total_ += gap < least_suspension ? gap : reading_interval;
    last_reading_ = now;
    return total_.count();
  }

 private:
  std::mutex mutex_;
  std::chrono::steady_clock::time_point last_reading_ = std::chrono::steady_clock::now();
  std::chrono::duration<double> total_{};
};

}  // namespace

double running_time_s() {
  // It is never destroyed, since its thread runs until the process ends.
  static auto* const clock = new RunningClock;
  return clock->read_s();
}

}  // namespace memtune
