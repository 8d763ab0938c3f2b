#include "tuning/search_run.h"

#include <algorithm>
#include <cmath>

#include "base/clock.h"
#include "base/names.h"

namespace memtune {
namespace {

// A guided search takes about this long anyway, and cannot promise the optimum.
constexpr double cheap_exhaustive_s = 3;
constexpr double always_exhaustive_variants = 64;
constexpr std::int64_t default_random_evaluations = 500;
// A blind search need not wait for outcomes, and long batches keep the compile pool full.
constexpr std::size_t blind_batch_size = 1536;
constexpr double typical_guided_evaluations = 300;
// On a small budget, hearing outcomes often is worth more than a full compile pool.
constexpr std::int64_t small_budget_evaluations = 150;
constexpr std::size_t small_budget_batch_size = 16;

class Search {
 public:
  Search(const VariantSet& variants, const SearchPlan& plan, const SearchHooks& hooks)
      : variants_(variants), plan_(plan), hooks_(hooks) {}

  SearchRun run(SearchSetup setup) {
    const auto strategy = make_strategy(plan_.strategy, variants_, std::move(setup));
    double waited_s = 0;
    while (!is_out_of_time()) {
      const std::size_t room = plan_.budget.evaluations.value_or(INT64_MAX) - run_.trials.size();
      const std::vector<Variant> batch =
          room > 0 ? strategy->propose(std::min(room, plan_.batch_size)) : std::vector<Variant>();
      if (batch.empty()) break;
      const Stopwatch waiting;
      std::vector<std::optional<Trial>> trials = answer(batch);
      waited_s += waiting.elapsed_s();
      for (std::size_t i = 0; i < batch.size(); ++i) {
        if (!trials[i]) continue;
        strategy->observe(batch[i], trials[i]->is_ok() ? std::optional(trials[i]->time_us) : std::nullopt);
        run_.trials.push_back(std::move(*trials[i]));
      }
    }
    run_.strategy_s = stopwatch_.elapsed_s() - waited_s;
    return std::move(run_);
  }

 private:
  // However short the time, a search is of no use until something has worked.
  bool is_out_of_time() const { return best_ && stopwatch_.elapsed_s() >= plan_.budget.time_s.value_or(INFINITY); }

  std::vector<std::optional<Trial>> answer(std::span<const Variant> batch) {
    std::vector<std::optional<Trial>> trials(batch.size());
    std::vector<std::size_t> positions;
    std::vector<Config> unknown;
    for (std::size_t i = 0; i < batch.size(); ++i) {
      if (const auto found = hooks_.known.find(batch[i]); found != hooks_.known.end()) {
        ++run_.resumed;
        note(*(trials[i] = found->second));
      } else {
        positions.push_back(i);
        unknown.push_back(variants_.config_of(batch[i]));
      }
    }
    if (unknown.empty()) return trials;
    auto position = positions.begin();
    hooks_.measure(unknown, [&](Trial trial) {
      note(*(trials[*position++] = std::move(trial)));
      return !is_out_of_time();
    });
    return trials;
  }

  void note(const Trial& trial) {
    if (trial.is_ok() && (!best_ || trial.time_us < best_->time_us)) best_ = trial;
    const auto done = static_cast<double>(++done_);
    double total = std::min(variants_.size(), static_cast<double>(plan_.budget.evaluations.value_or(INT64_MAX)));
    if (plan_.strategy == StrategyKind::guided && !plan_.budget.is_set()) {
      total = std::min(total, std::max(typical_guided_evaluations, 1.1 * done));
    }
    const double fraction = std::max(done / total, stopwatch_.elapsed_s() / plan_.budget.time_s.value_or(INFINITY));
    hooks_.report({done_, run_.resumed, std::min(fraction, 1.0), best_ ? &*best_ : nullptr});
  }

  const VariantSet& variants_;
  const SearchPlan& plan_;
  const SearchHooks& hooks_;
  Stopwatch stopwatch_;
  SearchRun run_;
  std::int64_t done_ = 0;
  std::optional<Trial> best_;
};

bool is_worth_exhausting(const Budget& budget, const VariantSet& variants,
                         const std::function<double(double)>& cost_s) {
  if (!variants.is_listed()) return false;
  if (budget.evaluations) return variants.size() <= static_cast<double>(*budget.evaluations);
  const double limit_s = budget.time_s.value_or(cheap_exhaustive_s);
  return variants.size() <= always_exhaustive_variants || cost_s(limit_s) <= limit_s;
}

}  // namespace

SearchPlan settle_plan(SearchPlan plan, const VariantSet& variants,
                       const std::function<double(double)>& exhaustive_cost_s) {
  if (plan.strategy == StrategyKind::automatic) {
    plan.strategy =
        is_worth_exhausting(plan.budget, variants, exhaustive_cost_s) ? StrategyKind::exhaustive : StrategyKind::guided;
  }
  if (plan.strategy == StrategyKind::exhaustive && !variants.is_listed()) {
    throw input_error("the space has about {:.2g} variants, too many to list; use --strategy guided", variants.size());
  }
  if (plan.strategy == StrategyKind::random && !plan.budget.is_set())
    plan.budget.evaluations = default_random_evaluations;
  if (plan.strategy != StrategyKind::guided) {
    plan.batch_size = blind_batch_size;
  } else if (plan.budget.evaluations.value_or(INT64_MAX) <= small_budget_evaluations) {
    plan.batch_size = std::min(plan.batch_size, small_budget_batch_size);
  }
  return plan;
}

SearchSetup starting_at_baseline(const Workload& workload, const VariantSet& variants, std::uint64_t seed) {
  SearchSetup setup{.seed = seed};
  setup.is_runnable = [&](const Variant& variant) { return !reason_unrunnable(workload, variants.config_of(variant)); };
  const auto baseline = workload.baseline();
  if (!baseline) return setup;
  // A mistake in an expression is the space's fault, and must not pass for the outcome of a variant.
  workload.call(workload.space().kernel, *baseline);
  if (const auto variant = variants.find(*baseline)) setup.starts.push_back(*variant);
  return setup;
}

SearchRun run_search(const VariantSet& variants, const SearchPlan& plan, SearchSetup setup, const SearchHooks& hooks) {
  setup.stops_by_itself = !plan.budget.is_set();
  return Search(variants, plan, hooks).run(std::move(setup));
}

Replay replay_search(const Recording& recording, const SearchPlan& plan, std::uint64_t seed) {
  const SearchPlan settled = settle_plan(plan, recording.variants, [](double /*enough_s*/) { return INFINITY; });
  const auto look_up = [&](std::span<const Config> configs, const TrialSink& sink) {
    for (const Config& config : configs) {
      if (!sink(recording.trial_of(config))) return;
    }
  };
  return {settled, run_search(recording.variants, settled, {.seed = seed}, {.measure = look_up})};
}

SearchSummary summarize(const SearchRun& run, const SearchPlan& plan, const VariantSet& variants, std::uint64_t seed) {
  SearchSummary summary{name_of(plan.strategy), seed, variants.size(), std::ssize(run.trials)};
  for (const Trial& trial : run.trials) ++summary.outcomes[trial.outcome];
  return summary;
}

std::vector<Trial> ranked(std::span<const Trial> trials) {
  std::vector<Trial> successes;
  std::ranges::copy_if(trials, std::back_inserter(successes), &Trial::is_ok);
  std::ranges::sort(successes, [](const Trial& a, const Trial& b) {
    return a.time_us != b.time_us ? a.time_us < b.time_us : std::ranges::lexicographical_compare(a.config, b.config);
  });
  return successes;
}

}  // namespace memtune
