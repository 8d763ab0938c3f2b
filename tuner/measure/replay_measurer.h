#pragma once

#include <cmath>

#include "formats/recording.h"
#include "measure/measurer.h"

namespace memtune {

// Answers from a recording. Whatever comes of it is marked as a replay.
class ReplayMeasurer : public Measurer {
 public:
  // Gives the recording for a workload; it must outlive the measurer's use of it.
  using Recordings = std::function<const Recording&(const Workload&)>;
  // Gives a variant's trial at a workload.
  using Answers = std::function<Trial(const Workload&, const Config&)>;

  // `label` completes the GPU's name, "replay of ...".
  ReplayMeasurer(const std::string& label, const Recordings& recordings);
  // Each simulated second takes `pace` real ones.
  ReplayMeasurer(const std::string& label, Answers answers, double pace);

  // About how long a GPU would have taken over the work so far, compiling apart.
  double simulated_s() const { return simulated_s_; }

  const Gpu& gpu() override { return gpu_; }
  Environment environment() override { return {MEMTUNE_VERSION, "replay", "replay"}; }
  bool is_replay() const override { return true; }

  void begin(const Workload& workload, CacheMode /*cache*/) override { workload_ = &workload; }
  void screen(std::span<const Config> configs, const TrialSink& sink) override;
  std::vector<Contender> copies(bool /*dependent*/) override { return {}; }
  void time(std::span<Contender> contenders, int rounds, double window_us) override;
  std::vector<Confirmation> confirm(std::span<const Config> configs) override;
  std::set<Flag> take_disturbances() override { return {}; }

 private:
  void spend(double time_us);

  Gpu gpu_;
  Answers answers_;
  double pace_;
  double simulated_s_ = 0;
  const Workload* workload_ = nullptr;
};

}  // namespace memtune
