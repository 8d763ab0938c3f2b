#pragma once

#include <cstdio>
#include <cstdlib>

#include "formats/catalog.h"
#include "measure/gpu_measurer.h"
#include "results/trial_log.h"
#include "space/problem.h"
#include "support/support.h"
#include "tuning/tune.h"

namespace memtune {

// One measurer for the whole suite. Without a GPU the program ends here, with the code that CTest reports as skipped.
// MEMTUNE_TEST_CACHE may name a folder for its builds, which spares a run under a sanitizer the compiling.
inline GpuMeasurer& gpu_measurer() {
  static const TempFolder cache;
  static const char* kept_cache = std::getenv("MEMTUNE_TEST_CACHE");
  static CompilePool pool(kept_cache != nullptr ? Path(kept_cache) : cache.path());
  static GpuMeasurer measurer(pool, {});
  try {
    measurer.gpu();
  } catch (const Error& error) {
    std::printf("skipped: %s\n", error.what());
    std::exit(77);
  }
  return measurer;
}

struct GpuRun {
  Tuning tuning;
  std::vector<Trial> trials;

  // The trial in which some parameter has this value.
  const Trial& with(const Value& value) const {
    const auto found = std::ranges::find_if(trials, [&](const Trial& trial) {
      return std::ranges::count(trial.config, value, &Bindings::Entry::second) > 0;
    });
    REQUIRE_MESSAGE(found != trials.end(), "no trial has ", to_string(value));
    return *found;
  }
};

inline GpuRun tune_on_gpu(const Store& store, const std::string& name, const Bindings& given,
                          const TuneOptions& options) {
  const auto space = open_space(name);
  GpuRun run{tune({space, make_problem(*space, given), gpu_measurer().gpu()}, options, gpu_measurer(), store)};
  run.trials = read_trials(store, run.tuning.result.subject);
  return run;
}

inline GpuRun tune_on_gpu(const std::string& name, const Bindings& given = {}, const TuneOptions& options = {}) {
  const TempFolder results;
  return tune_on_gpu(Store(results.path()), name, given, options);
}

}  // namespace memtune
