// One problem, from its search to its stored result.
#pragma once

#include "results/store.h"
#include "tuning/search_run.h"
#include "tuning/storing.h"
#include "tuning/tunable_problem.h"

namespace memtune {

struct TuneOptions {
  StrategyKind strategy = StrategyKind::automatic;
  Budget budget;
  std::uint64_t seed = 0;
  CacheMode cache = CacheMode::cold;
  Config pinned;
  bool fresh = false;  // no earlier trial is reused, and no other result starts the search

  std::span<const Result> earlier_results;  // for warm starts
  std::span<const Problem> neighbours;      // at which the leaders are timed too
  std::function<void(const SearchProgress&)> report = [](const SearchProgress&) {};

  // Whether automatic parameters are searched too, in a second stage. Either way, Result::best is as written.
  bool automatic = true;
};

struct Tuning {
  Result result;
  Storage storage = Storage::stored;
  std::vector<Trial> failures;
  std::int64_t resumed = 0;                       // evaluations that earlier runs had made
  std::optional<std::string> winner_restriction;  // why it serves its own problem only
  std::optional<std::string> why_exact_builds;    // why the search could take no shortcuts
  std::vector<Trial> trials;                      // of the search, in the order heard
  std::vector<Trial> automatic_trials;            // of the second stage, which are not logged
  std::optional<Trial> unbuilt_leader;            // as in Finals
};

Subject subject_of(const Workload& workload, CacheMode cache, Measurer& measurer);

// Throws an Error with ExitCode::failed if no variant is correct.
Tuning tune(const Workload& workload, const TuneOptions& options, Measurer& measurer, const Store& store);

}  // namespace memtune
