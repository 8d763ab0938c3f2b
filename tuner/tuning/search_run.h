// The loop that joins a strategy to whatever measures its proposals.
#pragma once

#include <functional>
#include <map>

#include "formats/recording.h"
#include "measure/measurer.h"
#include "search/strategy.h"
#include "space/budget.h"

namespace memtune {

struct SearchPlan {
  StrategyKind strategy = StrategyKind::automatic;
  Budget budget;
  std::size_t batch_size = replay_batch_size;
};

// Settles `automatic`, and the budget where a strategy has no end of its own. `exhaustive_cost_s` is given the cost
// past which its exact value does not matter.
SearchPlan settle_plan(SearchPlan plan, const VariantSet& variants,
                       const std::function<double(double)>& exhaustive_cost_s);

struct SearchProgress {
  std::int64_t done = 0;
  std::int64_t resumed = 0;
  double fraction = 0;  // a guess where the strategy decides when to stop
  const Trial* best = nullptr;
};

struct SearchHooks {
  std::function<void(std::span<const Config>, const TrialSink&)> measure;
  // Trials from earlier runs. They answer a proposal in the place of a measurement, so that a resumed search retraces
  // its steps at once and goes on as if it had never stopped.
  std::map<Variant, Trial> known;
  std::function<void(const SearchProgress&)> report = [](const SearchProgress&) {};
};

struct SearchRun {
  std::vector<Trial> trials;  // in the order proposed
  std::int64_t resumed = 0;   // how many of them were known
  double strategy_s = 0;      // all the time that was not spent waiting for trials
};

// The baseline comes first, and variants over the GPU's limits are left out.
SearchSetup starting_at_baseline(const Workload& workload, const VariantSet& variants, std::uint64_t seed);

// `plan` has been settled.
SearchRun run_search(const VariantSet& variants, const SearchPlan& plan, SearchSetup setup, const SearchHooks& hooks);

struct Replay {
  SearchPlan plan;
  SearchRun run;
};

Replay replay_search(const Recording& recording, const SearchPlan& plan, std::uint64_t seed);

SearchSummary summarize(const SearchRun& run, const SearchPlan& plan, const VariantSet& variants, std::uint64_t seed);

// The successful trials, the fastest first.
std::vector<Trial> ranked(std::span<const Trial> trials);

}  // namespace memtune
