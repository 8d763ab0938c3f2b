// The loop that joins a strategy to whatever measures its proposals. It takes outcomes as they come, and proposes more
// whenever there is room, so it never waits for its slowest variant.
#pragma once

#include <functional>
#include <map>

#include "formats/recording.h"
#include "measure/measurer.h"
#include "search/strategy.h"
#include "tuning/pacing.h"

namespace memtune {

struct SearchPlan {
  StrategyKind strategy = StrategyKind::automatic;
  Budget budget;
};

struct SearchProgress {
  std::int64_t done = 0;
  std::int64_t resumed = 0;
  double fraction = 0;  // a guess where the strategy decides when to stop
  const Trial* best = nullptr;
  SearchEnd end;
};

struct SearchHooks {
  // Trials from earlier runs, which are never repeated: they answer a proposal in the place of a measurement.
  std::map<Variant, Trial> known;
  // What the trials that the model chooses are marked with. Where outcomes come in no fixed order, a guided search
  // cannot retrace its steps, so it begins by hearing the known trials that bear its name.
  std::string name;
  // Every new trial passes here, as soon as it has ended.
  std::function<void(Trial&)> on_trial = [](Trial&) {};
  // How much of a budget of time must be left for what follows the search, if this trial stays the best.
  std::function<double(const Trial&)> closing_s = [](const Trial&) { return 0.0; };
  // How long this trial's exact build would take; 0 where none is needed.
  std::function<double(const Trial&)> exact_build_s = [](const Trial&) { return 0.0; };
  std::function<void(const SearchProgress&)> report = [](const SearchProgress&) {};
};

struct SearchRun {
  StrategyKind strategy = StrategyKind::guided;  // for `automatic`, what it had chosen at the end
  std::vector<Trial> trials;                     // in the order heard
  std::int64_t resumed = 0;                      // how many of them were known
  std::int64_t abandoned = 0;                    // overdue compiles that were not waited for
  double strategy_s = 0;                         // the time spent choosing what to try
};

// The baseline comes first, and variants over the GPU's limits are left out.
SearchSetup starting_at_baseline(const Workload& workload, const VariantSet& variants, std::uint64_t seed);

// It may leave variants on their way, which end with the screening.
SearchRun run_search(const VariantSet& variants, const SearchPlan& plan, SearchSetup setup, Screening& screening,
                     const SearchHooks& hooks = {});

SearchRun replay_search(const Recording& recording, const SearchPlan& plan, std::uint64_t seed);

SearchSummary summarize(const SearchRun& run, const VariantSet& variants, std::uint64_t seed);

// The successful trials, the fastest first.
std::vector<Trial> ranked(std::span<const Trial> trials);

}  // namespace memtune
