#include "tuning/search_run.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <set>

#include "base/clock.h"
#include "base/interruption.h"
#include "base/names.h"

namespace memtune {
namespace {

constexpr std::int64_t default_random_evaluations = 500;
constexpr double typical_guided_evaluations = 300;  // for the progress line only
// The clock is looked at this often while nothing happens.
constexpr double longest_wait_s = 0.1;

class Search {
 public:
  Search(const VariantSet& variants, const SearchPlan& plan, const SearchSetup& setup, Screening& screening,
         const SearchHooks& hooks)
      : variants_(variants),
        budget_(plan.budget),
        screening_(screening),
        hooks_(hooks),
        is_automatic_(plan.strategy == StrategyKind::automatic && variants.is_listed()),
        leaves_overdue_(!plan.budget.is_set() && plan.strategy != StrategyKind::exhaustive),
        has_warm_starts_(setup.starts.size() >= least_warm_starts),
        untried_(variants.size() - static_cast<double>(hooks.known.size())) {
    if (plan.strategy == StrategyKind::random && !budget_.is_set()) budget_.evaluations = default_random_evaluations;
    if (plan.strategy != StrategyKind::automatic) run_.strategy = plan.strategy;
    std::set<StrategyKind> kinds{run_.strategy};
    if (run_.strategy == StrategyKind::guided) kinds.insert(StrategyKind::random);
    if (is_automatic_) kinds.insert(StrategyKind::exhaustive);
    for (const StrategyKind kind : kinds) strategies_[kind] = make_strategy(kind, variants, setup);
  }

  SearchRun run() {
    if (strategies_.contains(StrategyKind::guided) && !screening_.keeps_order()) hear_own_earlier_trials();
    for (refill(); !is_over(); refill()) {
      check_interruption();
      screening_.wait(best_ ? std::min(longest_wait_s, left_s()) : longest_wait_s);
      for (const Overdue& overdue : screening_.take_overdue()) note_overdue(overdue);
      advance_phase();
      if (best_ && budget_.time_s) report();
      // Delivering may first have to set the GPU up, and the compilers should have work meanwhile.
      refill();
      screening_.deliver([&](Trial trial) {
        hear_new(std::move(trial));
        advance_phase();
        refill();
        return !is_out_of_time();
      });
    }
    run_.abandoned = static_cast<std::int64_t>(overdue_);
    return std::move(run_);
  }

 private:
  // A variant that has been proposed and not yet heard of.
  struct Flight {
    Variant variant;
    bool is_guided = false;
    bool is_overdue = false;
  };

  double left_s() const {
    if (!budget_.time_s) return INFINITY;
    return *budget_.time_s - std::min(closing_s_, most_closing_share * *budget_.time_s) - screening_.elapsed_s();
  }
  // However short the time, a search is of no use until something has worked.
  bool is_out_of_time() const { return best_ && left_s() <= 0; }

  // After refill(), so that nothing on its way means nothing left to propose.
  bool is_over() const {
    if (flights_.empty() || is_out_of_time()) return true;
    return leaves_overdue_ && best_ && overdue_ == flights_.size() &&
           screening_.elapsed_s() - last_heard_s_ >= patience_for_overdue_s(last_heard_s_);
  }

  void hear_own_earlier_trials() {
    std::vector<const std::pair<const Variant, Trial>*> own;
    for (const auto& entry : hooks_.known) {
      if (!hooks_.name.empty() && entry.second.chosen_by == hooks_.name) own.push_back(&entry);
    }
    std::ranges::stable_sort(own, {}, [](const auto* entry) { return entry->second.elapsed_s; });
    for (const auto* entry : own) {
      for (const auto& [kind, strategy] : strategies_) strategy->take_over(entry->first, true);
      ++proposed_;
      hear_known(entry->first);
    }
  }

  void refill() {
    while (!is_out_of_time() && phase_ != Phase::no_more_builds && propose_more()) {
    }
  }

  // Variants that are still waiting for a compiler were submitted for the phase that has ended.
  void advance_phase() {
    if (!best_ || !budget_.time_s) return;
    const Phase due = phase_for(foreseen_end(), screening_.pace(), hooks_.exact_build_s(*best_));
    if (due <= phase_) return;
    phase_ = due;
    std::vector<Config> waiting = screening_.withdraw_waiting();
    const std::size_t kept = phase_ == Phase::exact_builds ? screening_.pace().cores : 0;
    for (; waiting.size() > kept; waiting.pop_back()) {
      flights_.erase(flight_of(waiting.back()));
      ++untried_;
    }
    screening_.take_no_shortcuts();
    screening_.submit(waiting);
  }

  SearchEnd foreseen_end() const { return foresee_end(present_state(), run_.strategy == StrategyKind::exhaustive); }

  SearchState present_state() const {
    return {.budget = budget_,
            .pace = screening_.pace(),
            .variants = variants_.size(),
            .untried = untried_,
            .heard = run_.trials.size(),
            .on_their_way = flights_.size() - overdue_,
            .left_s = left_s(),
            .keeps_order = screening_.keeps_order(),
            .has_warm_starts = has_warm_starts_};
  }

  bool propose_more() {
    if (screening_.keeps_order() && !flights_.empty()) return false;
    const std::size_t room = screening_.room();
    const SearchState state = present_state();
    if (is_automatic_) {
      const bool exhausts = is_worth_exhausting(state, run_.strategy == StrategyKind::exhaustive);
      run_.strategy = exhausts ? StrategyKind::exhaustive : StrategyKind::guided;
    }
    if (run_.strategy != StrategyKind::guided) return propose(run_.strategy, room);
    if (const std::size_t count = guided_batch_size(state, room); count > 0)
      return propose(StrategyKind::guided, count);
    return propose(StrategyKind::random, sample_size(state, room));
  }

  bool propose(StrategyKind kind, std::size_t count) {
    count =
        std::min<std::int64_t>(count, std::max<std::int64_t>(budget_.evaluations.value_or(INT64_MAX) - proposed_, 0));
    if (count == 0) return false;
    const Stopwatch choosing;
    const std::vector<Variant> batch = strategies_.at(kind)->propose(count);
    run_.strategy_s += choosing.elapsed_s();
    proposed_ += std::ssize(batch);
    std::vector<Config> configs;
    for (const Variant& variant : batch) {
      for (const auto& [other_kind, other] : strategies_) {
        if (other_kind != kind) other->take_over(variant, false);
      }
      const bool is_known = hooks_.known.contains(variant);
      if (is_known && !screening_.keeps_order()) {
        hear_known(variant);
        continue;
      }
      flights_.push_back({variant, kind == StrategyKind::guided});
      if (!is_known) configs.push_back(variants_.config_of(variant));
    }
    untried_ -= static_cast<double>(configs.size());
    screening_.submit(configs);
    hear_known_in_turn();
    return !batch.empty();
  }

  // Heard in their turn, they let a resumed replay go on exactly as if it had never stopped.
  void hear_known_in_turn() {
    for (; !flights_.empty() && hooks_.known.contains(flights_.front().variant); flights_.pop_front())
      hear_known(flights_.front().variant);
  }

  void hear_known(const Variant& variant) {
    ++run_.resumed;
    hear(variant, hooks_.known.at(variant));
  }

  std::deque<Flight>::iterator flight_of(const Config& config) {
    return std::ranges::find(flights_, variants_.find(config).value(), &Flight::variant);
  }

  void hear_new(Trial trial) {
    const auto place = flight_of(trial.config);
    const Flight flight = std::move(*place);
    flights_.erase(place);
    if (flight.is_overdue) --overdue_;
    if (flight.is_guided) trial.chosen_by = hooks_.name;
    hooks_.on_trial(trial);
    hear(flight.variant, std::move(trial));
    hear_known_in_turn();
  }

  void note_overdue(const Overdue& overdue) {
    Flight& flight = *flight_of(overdue.config);
    flight.is_overdue = true;
    ++overdue_;
    teach_cost(flight.variant, overdue.compile_s, 0);
  }

  // Under a count, every variant costs the same.
  void teach_cost(const Variant& variant, double compile_s, double gpu_s) {
    if (budget_.evaluations || !strategies_.contains(StrategyKind::guided)) return;
    if (const auto cost_s = cost_to_learn_s(screening_.pace(), compile_s, gpu_s))
      strategies_.at(StrategyKind::guided)->observe_cost(variant, *cost_s);
  }

  void hear(const Variant& variant, Trial trial) {
    for (const auto& [kind, strategy] : strategies_)
      strategy->observe(variant, trial.is_ok() ? std::optional(trial.time_us) : std::nullopt);
    teach_cost(variant, trial.compile_s, trial.gpu_s);
    if (trial.is_ok() && (!best_ || trial.time_us < best_->time_us)) best_ = trial;
    if (best_ && budget_.time_s) closing_s_ = hooks_.closing_s(*best_);
    last_heard_s_ = screening_.elapsed_s();
    run_.trials.push_back(std::move(trial));
    report();
  }

  void report() const {
    const auto done = static_cast<double>(run_.trials.size());
    double total = std::min(variants_.size(), static_cast<double>(budget_.evaluations.value_or(INT64_MAX)));
    if (run_.strategy == StrategyKind::guided && !budget_.is_set()) {
      total = std::min(total, std::max(typical_guided_evaluations, 1.1 * done));
    }
    const double fraction = std::max(done / total, last_heard_s_ / budget_.time_s.value_or(INFINITY));
    hooks_.report(
        {std::ssize(run_.trials), run_.resumed, std::min(fraction, 1.0), best_ ? &*best_ : nullptr, foreseen_end()});
  }

  const VariantSet& variants_;
  Budget budget_;
  Screening& screening_;
  const SearchHooks& hooks_;
  bool is_automatic_;
  bool leaves_overdue_;
  bool has_warm_starts_;
  // Each hears of all that the others propose, so that any of them can take over.
  std::map<StrategyKind, std::unique_ptr<Strategy>> strategies_;

  SearchRun run_;
  std::deque<Flight> flights_;  // in the order proposed
  std::size_t overdue_ = 0;     // of the flights
  std::int64_t proposed_ = 0;
  double untried_;  // neither submitted nor known
  std::optional<Trial> best_;
  Phase phase_ = Phase::shortcuts;
  double closing_s_ = 0;
  double last_heard_s_ = 0;
};

}  // namespace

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

SearchRun run_search(const VariantSet& variants, const SearchPlan& plan, SearchSetup setup, Screening& screening,
                     const SearchHooks& hooks) {
  if (plan.strategy == StrategyKind::exhaustive && !variants.is_listed()) {
    throw input_error("the space has about {:.2g} variants, too many to list; use --strategy guided", variants.size());
  }
  setup.stops_by_itself = !plan.budget.is_set();
  return Search(variants, plan, setup, screening, hooks).run();
}

SearchRun replay_search(const Recording& recording, const SearchPlan& plan, std::uint64_t seed) {
  OrderedScreening screening([&](std::span<const Config> configs, const TrialSink& sink) {
    for (const Config& config : configs) {
      if (!sink(recording.trial_of(config))) return;
    }
  });
  return run_search(recording.variants, plan, {.seed = seed}, screening);
}

SearchSummary summarize(const SearchRun& run, const VariantSet& variants, std::uint64_t seed) {
  SearchSummary summary{name_of(run.strategy), seed, variants.size(), std::ssize(run.trials)};
  summary.strategy_s = run.strategy_s;
  summary.abandoned = run.abandoned;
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
