#include "tuning/survey.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "tuning/exact_leaders.h"
#include "tuning/policy.h"
#include "tuning/tune.h"

namespace memtune {
namespace {

// NVRTC is what Kernel Tuner mostly compiles with, and is ten times as quick as nvcc. nvcc takes more sources.
Workload with_quickest_compiler(const Workload& workload, CompilePool& pool) {
  const std::optional<Config> first = workload.baseline();
  if (!first) return workload;
  Build build = workload.build(workload.space().kernel, *first);
  build.compiler = Compiler::nvrtc;
  const Compiled compiled = pool.submit(build, workload.gpu().architecture(), Urgency::urgent).get();
  if (!compiled.is_ok() && !is_over_limits(compiled.log)) return workload;
  const auto space = std::make_shared<Space>(workload.space());
  space->is_built_by_nvrtc = true;
  return Workload(space, workload.problem(), workload.gpu()).with_data(workload.data());
}

class Surveyor {
 public:
  Surveyor(const Workload& workload, const SurveyOptions& options, GpuMeasurer& measurer)
      : workload_(workload), options_(options), measurer_(measurer), variants_(variants_to_tune(workload)) {}

  std::vector<Trial> run() {
    measurer_.begin(workload_, CacheMode::warm);
    for (bool takes_shortcuts = true; takes_shortcuts;) {
      takes_shortcuts = !measurer_.audit()->disagreement();
      search();
      time_leaders();
      takes_shortcuts = takes_shortcuts && measurer_.audit()->disagreement();
    }
    return trials_;
  }

 private:
  static bool is_measured(const Trial& trial) { return trial.is_ok() && !trial.samples_us.empty(); }

  void inspect(const Trial& trial) {
    if (!options_.inspect || !trial.is_ok()) return;
    measurer_.fetch_outputs(trial.config, options_.output_files);
    options_.inspect(trial.config);
  }

  void search() {
    SearchPlan plan = options_.plan;
    if (options_.share)
      plan.budget.evaluations = std::max<std::int64_t>(std::ceil(*options_.share * variants_.size()), 1);
    SearchHooks hooks;
    hooks.report = [&](const SearchProgress& progress) {
      exact_.prepare_for(progress.end);
      options_.report(progress);
    };
    hooks.on_trial = [&](Trial& trial) {
      exact_.note(trial);
      inspect(trial);
      options_.on_trial(trial);
    };
    for (const Trial& trial : options_.known) {
      if (const auto variant = variants_.find(trial.config)) hooks.known.emplace(*variant, trial);
    }
    SearchSetup setup = starting_at_baseline(workload_, variants_, options_.seed);
    // Those over the GPU's limits are reported too.
    setup.is_runnable = SearchSetup().is_runnable;
    trials_ = run_search(variants_, plan, std::move(setup), *measurer_.start_screening(), hooks).trials;
  }

  Trial& trial_of(const Config& config) { return *std::ranges::find(trials_, config, &Trial::config); }

  // The first few as exact builds, and all that may be the fastest in turns, in longer windows.
  void time_leaders() {
    const auto& policy = tuning_policy.finals;
    std::vector<Trial> leaders = ranked(trials_);
    std::erase_if(leaders, std::not_fn(is_measured));
    std::vector<Contender> field;
    for (const Trial& trial : leaders) {
      if (field.size() < policy.most_in_heats && trial.time_us <= policy.heats_ratio * leaders[0].time_us)
        field.push_back({.config = trial.config, .time_us = trial.time_us});
    }
    if (field.empty()) return;
    const std::vector<Trial> exact =
        exact_.screen(std::span(field).first(std::min(field.size(), policy.most_in_final)));
    std::vector<Trial> searched;
    for (const Trial& trial : exact) searched.push_back(trial_of(trial.config));
    exact_.compare(exact, searched);
    for (const Trial& trial : exact) {
      if (trial.identity != trial_of(trial.config).identity) inspect(trial);
      if (trial.is_ok()) continue;
      options_.on_trial(trial_of(trial.config) = trial);
      std::erase_if(field, [&](const Contender& each) { return each.config == trial.config; });
    }
    if (field.size() < 2) return;
    const int samples = workload_.data()->survey_samples;
    measurer_.time(field, samples,
                   std::min(policy.heats.window_us, policy.heats.window_us * policy.heats.rounds / samples));
    for (const Contender& contender : field) {
      Trial& trial = trial_of(contender.config);
      if (contender.failure) options_.on_trial(trial = *contender.failure);
      if (contender.failure) continue;
      trial.samples_us = contender.samples_us;
      trial.time_us = std::reduce(trial.samples_us.begin(), trial.samples_us.end()) / samples;
    }
  }

  const Workload& workload_;
  const SurveyOptions& options_;
  GpuMeasurer& measurer_;
  VariantSet variants_;
  ExactLeaders exact_{workload_, measurer_};
  std::vector<Trial> trials_;
};

}  // namespace

std::vector<Trial> survey_variants(const Workload& workload, const SurveyOptions& options, GpuMeasurer& measurer) {
  measurer.attach();
  return Surveyor(with_quickest_compiler(workload, *measurer.pool()), options, measurer).run();
}

}  // namespace memtune
