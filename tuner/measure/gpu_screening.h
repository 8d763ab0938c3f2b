#pragma once

#include <deque>
#include <map>

#include "measure/compile_stage.h"
#include "measure/gpu_problem.h"

namespace memtune {

// Variants with the same machine code and launches share one measurement, within one screening only. A trial's
// identity also covers what it was held to, so one from before an edit can serve.
class GpuScreening : public Screening {
 public:
  // `on_measured` is called after each trial that ran on the GPU and passed.
  GpuScreening(
      DeviceLink& link, CompilePool& pool, GpuProblem& problem, ShortcutAudit& audit,
      std::function<void()> on_measured = [] {});

  std::size_t room() override;
  void submit(std::span<const Config> configs) override { compiles_.submit(configs); }
  void wait(double timeout_s) override;
  void deliver(const TrialSink& sink) override;
  std::vector<Overdue> take_overdue() override { return compiles_.take_overdue(); }
  std::vector<Config> withdraw_waiting() override { return compiles_.withdraw_waiting(); }
  void take_no_shortcuts() override { compiles_.take_no_shortcuts(); }
  void reuse(std::span<const Trial> trials) override;
  Pace pace() override;

 private:
  struct Entry {
    CompileStage::Output variant;
    bool is_sent = false;
  };

  bool can_deliver() { return compiles_.ready() > 0 && problem_.is_reference_compiled(); }
  void dispatch();
  Trial receive(const Config& config);
  Trial finish();

  DeviceLink& link_;
  GpuProblem& problem_;
  std::function<void()> on_measured_;
  CompileStage compiles_;
  std::deque<Entry> dispatched_;
  std::map<std::string, Trial> by_identity_;
  Stopwatch since_turn_;  // of the request whose reply comes next
  double trial_s_;        // the mean of the latest trials
  std::size_t trials_ = 0;
};

}  // namespace memtune
