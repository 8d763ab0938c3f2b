#include "tuning/tune.h"

#include <fmt/chrono.h>

#include <algorithm>

#include "base/clock.h"
#include "base/names.h"
#include "formats/catalog.h"
#include "freshness/exact_code.h"
#include "freshness/freshness.h"
#include "measure/shortcut_audit.h"
#include "results/finalists.h"
#include "space/fallback.h"
#include "tuning/automatic_stage.h"
#include "tuning/finals.h"
#include "tuning/known_trials.h"
#include "tuning/neighbours.h"
#include "tuning/policy.h"
#include "tuning/source_error_watch.h"
#include "tuning/warm_starts.h"

namespace memtune {
namespace {

class ProblemTuner {
 public:
  ProblemTuner(const Workload& workload, const TuneOptions& options, Measurer& measurer, const Store& store)
      : workload_(workload),
        space_(workload.space()),
        options_(options),
        measurer_(measurer),
        store_(store),
        variants_(variants_to_tune(workload, options.pinned)),
        baseline_(workload.baseline()),
        fallbacks_(options.pinned.empty() ? fallbacks_of(workload) : std::vector<Config>()),
        subject_(subject_of(workload, options.cache, measurer)),
        trials_(store, subject_) {}

  Tuning run() {
    check_index_width(workload_);
    read_earlier_runs();
    measurer_.begin(workload_, options_.cache);
    budget_clock_ = {};  // waiting for the GPU's lock is no part of a budget
    resume_exact_search();
    if (baseline_) exact_.build_in_any_case(*baseline_);
    if (baseline_ && measurer_.audit() != nullptr) measurer_.audit()->expect_to_work(*baseline_);
    for (const Config& fallback : fallbacks_) {
      exact_.build_in_any_case(fallback);
      // The search may never try it, and the finals would then wait for a shortcut as well.
      if (measurer_.audit() != nullptr) measurer_.audit()->require_exact(fallback);
    }
    if (const auto config = incumbent()) exact_.build_in_any_case(*config);
    // An earlier run may have had no time to build its leader. Begun near the end again, it would fit no better now.
    if (const std::vector<Trial> earlier = leaders_under_time_budget(); !earlier.empty())
      exact_.build_in_any_case(earlier[0].config);
    const std::optional<Finals> reconfirmed = reconfirm_stored();
    const Finals finals = reconfirmed ? *reconfirmed : search_and_hold_finals();
    trials_.sync_log();
    if (finals.ranking.empty()) throw no_correct_variant();

    Tuning tuning{result_of(finals), Storage::stored,           failures(),
                  run_.resumed,      finals.winner_restriction, disagreement()};
    tuning.unbuilt_leader = finals.unbuilt_leader;
    for (Finalist* finalist : finalists_of(tuning.result)) note_code(*finalist);
    if (reconfirmed) tuning.result.search = stored_->search;
    tuning.result.answer = measurer_.digest_answer(tuning.result.best.config, nullptr);
    if (has_second_stage())
      tuning.automatic_trials = search_automatic(workload_, automatic_entrants(), measurer_, tuning.result);
    choose_nearby(tuning.result);
    // The gate runs a winner on the space's fills.
    if (workload_.data()) tuning.result.answer.reset();
    tuning.trials = run_.trials;
    tuning.result.search.wall_s = stopwatch_.elapsed_s();
    tuning.storage = options_.pinned.empty() ? storage_for(tuning.result, stored_, space_, store_) : Storage::pinned;
    if (tuning.storage == Storage::stored) store_.save(tuning.result);
    return tuning;
  }

 private:
  void read_earlier_runs() {
    stored_ = store_.find(subject_, space_);
    if (stored_) check_name_is_ours(*stored_, space_, store_);
    if (stored_ && measurer_.pool() != nullptr) carry_over(workload_.shared_space(), {&*stored_, 1}, *measurer_.pool());
    if (stored_ && !is_current(stored_->subject, space_)) stored_.reset();
    if (options_.fresh || (stored_ && stored_->is_disturbed())) return;
    trials_.read_earlier_runs();
    for (const auto& [name, trial] : trials_.all()) {
      if (trial.is_ok()) source_errors_.note(trial);
    }
  }

  // Nothing if it is no variant of this tuning.
  std::optional<Config> among_variants(const Config& config) const {
    const auto variant = variants_.find(config);
    return variant ? std::optional(variants_.config_of(*variant)) : std::nullopt;
  }
  std::optional<Config> incumbent() const { return stored_ ? among_variants(stored_->best.config) : std::nullopt; }

  std::optional<std::string> disagreement() {
    return measurer_.audit() != nullptr ? measurer_.audit()->disagreement() : std::nullopt;
  }

  void resume_exact_search() {
    const auto had_given_up = [](const auto& entry) { return entry.second.were_shortcuts_given_up; };
    if (measurer_.audit() != nullptr && std::ranges::any_of(trials_.all(), had_given_up))
      measurer_.audit()->give_up("an earlier run found that quick builds differ from them");
  }

  // Returns whether there were any to forget.
  bool forget_misleading_trials() { return disagreement() && trials_.forget_shortcuts(); }

  Finals search_and_hold_finals() {
    for (;;) {
      forget_misleading_trials();
      search_undisturbed();
      // Where there is no time to start again, the finals sort out what is left of the shortcuts.
      if (disagreement() && (left_s() > budget_clock_.elapsed_s() || leaders().empty())) {
        const std::vector<Trial> first = leaders_under_time_budget();
        if (forget_misleading_trials()) search(first);
      }
      measurer_.check_baseline(run_.trials);
      if (Finals finals = steady_finals(); !finals.shortcuts_misled) return finals;
    }
  }

  void note_code(Finalist& finalist) {
    if (CompilePool* pool = measurer_.pool())
      finalist.code = exact_code_of(*pool, workload_, finalist.config, exact_compiler(space_));
  }

  // A result that passed weaker checks needs no new search if its winner passes today's. Its variants are timed again,
  // since a kernel that works in place used to be timed on its own output.
  std::optional<Finals> reconfirm_stored() {
    if (!stored_ || !stored_->awaits_confirmation() || stored_->is_disturbed() || options_.fresh ||
        !options_.pinned.empty())
      return std::nullopt;
    // Where most variants were called wrong it may be the baseline that is, and only the search's trials can show that.
    auto outcomes = stored_->search.outcomes;
    if (stored_->oracle == Oracle::baseline && outcomes[Outcome::wrong] > outcomes[Outcome::ok]) return std::nullopt;
    KnownTrials::ByConfig earlier = trials_.set_aside();
    for (const Finalist* finalist : finalists_of(*stored_)) {
      const std::optional<Config> config = among_variants(finalist->config);
      if (!config || trials_.has(*config)) continue;
      measure(*config);
      run_.trials.push_back(trials_.at(*config));
    }
    Finals finals = steady_finals();
    if (std::ranges::count(finals.ranking, stored_->best.config, &Finalist::config) > 0) return finals;
    trials_.take_back(std::move(earlier));
    return std::nullopt;
  }

  // Under a budget of time a search may not be repeated in full, so its leaders come first.
  std::vector<Trial> leaders_under_time_budget() const {
    std::vector<Trial> first = budget_.time_s ? leaders() : std::vector<Trial>();
    first.resize(std::min(first.size(), tuning_policy.finals.most_in_repeated_heats));
    return first;
  }

  void search_undisturbed() {
    search();
    if (measurer_.take_disturbances().empty()) return;
    const std::vector<Trial> first = leaders_under_time_budget();
    trials_.forget_all();
    search(first);
    flags_.merge(measurer_.take_disturbances());
  }

  void record(Trial& trial) {
    trial.elapsed_s = stopwatch_.elapsed_s();
    trial.were_shortcuts_given_up = disagreement().has_value();
    trials_.add(trial);
  }

  // Every trial of the search passes here, as soon as it has ended.
  void note_trial(Trial& trial) {
    source_errors_.note(trial);
    record(trial);
    exact_.note(trial);
  }

  void measure(const Config& config) {
    measurer_.screen({&config, 1}, [&](Trial trial) {
      note_trial(trial);
      return true;
    });
  }

  SearchSetup search_setup() const {
    SearchSetup setup = starting_at_baseline(workload_, variants_, options_.seed);
    if (options_.fresh) return setup;
    // This problem's own result would send a repeated run down another path than the one that its log holds.
    std::vector<Result> others;
    std::ranges::copy_if(options_.earlier_results, std::back_inserter(others), [&](const Result& result) {
      return !stored_ || result.measured_at != stored_->measured_at ||
             store_.result_path(result.subject) != store_.result_path(subject_);
    });
    for (const Variant& start : warm_starts(space_, subject_, variants_, others)) {
      if (std::ranges::count(setup.starts, start) == 0) setup.starts.push_back(start);
    }
    return setup;
  }

  Budget chosen_budget() const {
    return !options_.budget.is_set() && options_.strategy != StrategyKind::exhaustive ? space_.budget : options_.budget;
  }
  double left_s() const { return budget_.time_s.value_or(INFINITY) - budget_clock_.elapsed_s(); }

  // What the finals will take if this trial stays the best.
  double closing_s(const Trial& best) const {
    const auto& policy = tuning_policy.finals;
    return policy.setup_s + policy.watched_build_share * best.compile_s +
           finals_gpu_s(best.time_us, policy.most_in_heats) +
           (has_second_stage() ? time_to_keep_for_automatic_s(workload_, budget_, best) : 0);
  }

  bool has_second_stage() const { return options_.automatic && may_search_automatic(space_, measurer_); }

  AutomaticEntrants automatic_entrants() const {
    return {.leaders = leaders(),
            .incumbent = stored_ && stored_->automatic ? std::optional(stored_->automatic->config) : std::nullopt,
            .budget = budget_,
            .spent_s = budget_clock_.elapsed_s(),
            .spent_evaluations = std::ssize(run_.trials),
            .is_unhurried = options_.strategy == StrategyKind::exhaustive};
  }

  void search(std::span<const Trial> first = {}) {
    SearchPlan plan{options_.strategy, budget_};
    // A repeated search has little of the budget left, and needs some to time its first variants again.
    if (budget_.time_s) plan.budget.time_s = std::max(left_s(), *budget_.time_s / 10);
    SearchHooks hooks{
        .name = std::string(trimmed(fmt::format("seed={} {}", options_.seed, to_string(options_.pinned)))),
        .on_trial = [&](Trial& trial) { note_trial(trial); },
        .closing_s = [&](const Trial& best) { return closing_s(best); },
        .exact_build_s = [&](const Trial& best) { return exact_.expected_build_s(best); },
        .report =
            [&](const SearchProgress& progress) {
              exact_.prepare_for(progress.end);
              options_.report(progress);
            }};
    for (const auto& [name, trial] : trials_.all()) {
      const auto variant = variants_.find(trial.config);
      if (!variant) continue;
      hooks.known.emplace(*variant, trial);
      if (budget_.time_s) exact_.note(trial);
    }
    SearchSetup setup = search_setup();
    for (const Trial& trial : first) setup.starts.push_back(variants_.find(trial.config).value());
    const std::unique_ptr<Screening> screening = measurer_.start_screening();
    screening->reuse(trials_.before_edits());
    run_ = run_search(variants_, plan, std::move(setup), *screening, hooks);
  }

  // A winner that is slower here than in the search was disturbed unseen, or is slow only in long runs of calls, as
  // some tiny dependent launches are. After that or a disturbance, the finals are held once more, on new buffers and
  // with all who may beat it.
  Finals steady_finals() {
    const auto lag_of = [&](const Finals& finals) {
      if (finals.ranking.empty()) return 1.0;
      const Config& winner = finals.ranking[0].config;
      const auto exact = finals.exact_screen_us.find(to_string(winner));
      return finals.ranking[0].time_us /
             (exact != finals.exact_screen_us.end() ? exact->second : trials_.at(winner).time_us);
    };
    Finals first = hold_finals();
    if (first.shortcuts_misled) return first;
    if (measurer_.take_disturbances().empty() && lag_of(first) <= tuning_policy.finals.lag_to_repeat) return first;
    measurer_.begin(workload_, options_.cache);
    Finals second = hold_finals(first.ranking.empty() ? 0 : first.ranking[0].time_us);
    flags_.merge(measurer_.take_disturbances());
    if (lag_of(second) > tuning_policy.finals.lag_to_flag) flags_.insert(Flag::unsteady);
    return second;
  }

  std::vector<Trial> leaders() const { return trials_.leaders_among(variants_); }

  Finals hold_finals(double time_to_beat_us = 0) {
    Entrants entrants{
        .baseline = baseline_, .fallbacks = fallbacks_, .incumbent = incumbent(), .time_to_beat_us = time_to_beat_us};
    // The second stage keeps the stored variant with automatic parameters only if the one that it rewrites has passed.
    const auto rewritten =
        stored_ && stored_->automatic ? among_variants(as_written(stored_->automatic->config)) : std::nullopt;
    std::vector<std::optional<Config>> with_byes{entrants.baseline, entrants.incumbent, rewritten};
    with_byes.insert(with_byes.end(), fallbacks_.begin(), fallbacks_.end());
    for (const auto& config : with_byes) {
      if (config && !trials_.has(*config)) measure(*config);
    }
    entrants.leaders = leaders();
    // They need not be worth trying, and enter all the same.
    for (const Config& fallback : fallbacks_) {
      if (!variants_.find(fallback)) entrants.leaders.push_back(trials_.at(fallback));
    }
    entrants.leaders = ranked(entrants.leaders);
    entrants.left_s = std::max(left_s(), budget_.time_s.value_or(0) / 10);
    if (budget_.time_s) {
      const auto& policy = tuning_policy.finals;
      const double for_all_s = left_s() + policy.grace_s;
      entrants.patience = {for_all_s, for_all_s + policy.grace_share * *budget_.time_s};
    }
    // Pins may shut the baseline out of the race, but it is still what the winner is compared with.
    if (baseline_ && !variants_.find(*baseline_) && trials_.at(*baseline_).is_ok()) {
      entrants.yardstick = trials_.at(*baseline_);
    }
    Finals finals = run_finals(workload_, entrants, measurer_, exact_);
    for (Trial& failure : finals.failures) {
      record(failure);
      std::ranges::replace_if(
          run_.trials, [&](const Trial& trial) { return trial.config == failure.config; }, failure);
    }
    return finals;
  }

  void choose_nearby(Result& result) {
    if (options_.neighbours.empty()) return keep_earlier_nearby(result, stored_);
    note_nearby(result, try_at_neighbours(workload_, options_.cache, options_.neighbours, result.best.config, leaders(),
                                          measurer_));
    if (result.nearby) note_code(*result.nearby);
  }

  std::vector<Trial> failures() const {
    std::vector<Trial> failed;
    std::ranges::remove_copy_if(run_.trials, std::back_inserter(failed), &Trial::is_ok);
    return failed;
  }

  Error no_correct_variant() const {
    const std::vector<Trial> failed = failures();
    if (failed.empty()) return job_error("no variant of {} is within the GPU's limits at this problem", space_.name);
    // The baseline should have worked, so its failure says most.
    const Trial& first = *std::ranges::min_element(failed, {}, [&](const Trial& trial) {
      return std::pair(trial.outcome == Outcome::over_limits, trial.config != baseline_);
    });
    return job_error("no correct variant of {} among {} tried; {} is {}: {}", space_.name, with_commas(failed.size()),
                     first.config.empty() ? "the kernel" : to_string(first.config), name_of(first.outcome),
                     first.detail);
  }

  Result result_of(const Finals& finals) const {
    Result result{.subject = subject_,
                  .space_file = is_builtin(space_) ? "" : absolute(space_.path).string(),
                  .measured_at = fmt::format("{:%FT%TZ}", fmt::gmtime(std::time(nullptr))),
                  .bytes = measurer_.measured_bytes().value_or(workload_.bytes()),
                  .flops = workload_.flops(),
                  .oracle = measurer_.is_replay()             ? Oracle::recording
                            : workload_.has_callers_answers() ? Oracle::caller
                                                              : oracle_of(space_),
                  .best = finals.ranking[0],
                  .runners_up = {finals.ranking.begin() + 1, finals.ranking.end()},
                  .fallbacks = finals.fallbacks,
                  .baseline = finals.baseline,
                  .ceiling = finals.ceiling,
                  .search = summarize(run_, variants_, options_.seed),
                  .flags = {flags_.begin(), flags_.end()},
                  .unwritten = finals.unwritten};
    const double peak = subject_.gpu.peak_gb_per_s;
    if (options_.cache == CacheMode::cold && peak > 0 && result.gb_per_s(result.best.time_us) > peak) {
      result.flags.push_back(Flag::above_memory_peak);
    }
    return result;
  }

  const Workload& workload_;
  const Space& space_;
  const TuneOptions& options_;
  Measurer& measurer_;
  const Store& store_;
  Stopwatch stopwatch_;
  VariantSet variants_;
  std::optional<Config> baseline_;
  std::vector<Config> fallbacks_;
  Subject subject_;
  KnownTrials trials_;

  std::optional<Result> stored_;  // if it is current
  Budget budget_ = chosen_budget();
  Stopwatch budget_clock_;
  ExactLeaders exact_{workload_, measurer_};
  SearchRun run_;
  std::set<Flag> flags_;
  SourceErrorWatch source_errors_{space_};
};

}  // namespace

Subject subject_of(const Workload& workload, CacheMode cache, Measurer& measurer) {
  const Space& space = workload.space();
  return {workload.gpu(),       space.name,
          workload.problem(),   cache,
          space.fingerprint,    measurer.environment(),
          measurer.is_replay(), workload.data() ? workload.data()->digest : ""};
}

Tuning tune(const Workload& workload, const TuneOptions& options, Measurer& measurer, const Store& store) {
  return ProblemTuner(workload, options, measurer, store).run();
}

}  // namespace memtune
