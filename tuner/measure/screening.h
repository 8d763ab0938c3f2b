// Variants on their way through the compiler and the GPU. Each is verified and briefly timed, and its trial is handed
// over as soon as it is done, whatever was submitted before it.
#pragma once

#include <functional>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "base/clock.h"
#include "results/trial.h"

namespace memtune {

// Returns false to stop.
using TrialSink = std::function<bool(Trial)>;

// How busy the compilers are, and what one more variant is expected to cost.
struct Pace {
  int cores = 1;
  std::size_t compiling = 0;        // variants that are with the compilers, without the overdue
  std::optional<double> compile_s;  // of one core's time; nothing until that has been measured
  double gpu_s = 0;
  // So far `compile_s` includes starting the compilers and precompiling headers, which can be most of it.
  bool is_warming_up = false;
};

// A variant that takes far longer to compile than the others do.
struct Overdue {
  Config config;
  double compile_s = 0;  // so far
};

// Destroying it abandons whatever is still on its way.
class Screening {
 public:
  virtual ~Screening() = default;

  // How many more variants it needs now, to keep the cores and the GPU busy.
  virtual std::size_t room() = 0;
  virtual void submit(std::span<const Config> configs) = 0;
  // Returns when there may be something to deliver or more room, or after the timeout. It does not use the GPU.
  virtual void wait(double timeout_s) = 0;
  // Hands over the trials of all that has been compiled. The sink may submit more. Once it has said to stop, the
  // screening is over.
  virtual void deliver(const TrialSink& sink) = 0;
  // Those that have become overdue since this was last asked. They are still on their way.
  virtual std::vector<Overdue> take_overdue() { return {}; }

  // Takes back those that no compiler has begun, in the order of submission.
  virtual std::vector<Config> withdraw_waiting() { return {}; }
  // Those that are submitted from now on are exact builds.
  virtual void take_no_shortcuts() {}

  // A variant that turns out to have the identity of one of these takes its trial, and is not measured.
  virtual void reuse(std::span<const Trial> /*trials*/) {}

  virtual Pace pace() = 0;
  // Whether trials always come in the order of submission, which makes a search repeat itself exactly.
  virtual bool keeps_order() const { return false; }
  // Since it began.
  virtual double elapsed_s() const { return stopwatch_.elapsed_s(); }

 private:
  Stopwatch stopwatch_;
};

// Screens a batch at a time, through a function that answers in order, as a replay does.
class OrderedScreening : public Screening {
 public:
  using Screen = std::function<void(std::span<const Config>, const TrialSink&)>;
  static constexpr std::size_t usual_batch_size = 16;

  explicit OrderedScreening(Screen screen, std::size_t batch_size = usual_batch_size)
      : screen_(std::move(screen)), batch_size_(batch_size) {}

  std::size_t room() override { return batch_size_; }
  void submit(std::span<const Config> configs) override { batch_.insert(batch_.end(), configs.begin(), configs.end()); }
  void wait(double /*timeout_s*/) override {}
  void deliver(const TrialSink& sink) override { screen_(std::exchange(batch_, {}), sink); }
  Pace pace() override { return {}; }
  bool keeps_order() const override { return true; }

 private:
  Screen screen_;
  std::size_t batch_size_;
  std::vector<Config> batch_;
};

// Screens all of these. The trials reach the sink in the same order.
void screen_in_order(Screening& screening, std::span<const Config> configs, const TrialSink& sink);

}  // namespace memtune
