#include "tuning/finals.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/clock.h"
#include "measure/shortcut_audit.h"
#include "tuning/policy.h"

namespace memtune {
namespace {

using Stage = TuningPolicy::Stage;
constexpr const auto& finals_policy = tuning_policy.finals;
// What is slow only in long runs of calls would otherwise take the finalists' places again.
constexpr Stage repeated_heats{finals_policy.heats.rounds, finals_policy.heats.rounds_if_slow,
                               finals_policy.last.window_us};

int rounds_of(const Stage& stage, double time_us) {
  return time_us > finals_policy.slow_call_us ? stage.rounds_if_slow : stage.rounds;
}

double quantile(std::vector<double> samples, double fraction) {
  std::ranges::sort(samples);
  const double place = fraction * static_cast<double>(samples.size() - 1);
  return std::lerp(samples[static_cast<std::size_t>(place)], samples[static_cast<std::size_t>(std::ceil(place))],
                   place - std::floor(place));
}

void run_stage(std::span<Contender> contenders, const Stage& stage, Measurer& measurer) {
  for (Contender& contender : contenders) contender.samples_us.clear();
  measurer.time(contenders, rounds_of(stage, std::ranges::min(contenders, {}, &Contender::time_us).time_us),
                stage.window_us);
  for (Contender& contender : contenders) {
    // Digits below a nanosecond are noise.
    if (!contender.failure)
      contender.time_us = std::max(std::round(1000 * quantile(contender.samples_us, 0.5)), 1.0) / 1000;
  }
}

std::vector<Config> configs_of(std::span<const Contender> contenders) {
  std::vector<Config> configs;
  for (const Contender& contender : contenders) {
    if (!contender.copy) configs.push_back(contender.config);
  }
  return configs;
}

// Of those, the fastest first, that cannot be told from the first: the one with the most merit, and then the least
// config.
template <typename Iterator, typename Merit>
Iterator first_among_tied(Iterator begin, Iterator end, const Merit& merit) {
  const auto tied_end = std::find_if(
      begin, end, [&](const auto& each) { return each.time_us > finals_policy.tie_ratio * begin->time_us; });
  return std::min_element(begin, tied_end, [&](const auto& a, const auto& b) {
    return merit(a) != merit(b) ? merit(a) > merit(b) : std::ranges::lexicographical_compare(a.config, b.config);
  });
}

class Tournament {
 public:
  Tournament(const Workload& workload, const Entrants& entrants, Measurer& measurer, ExactLeaders& exact)
      : workload_(workload), entrants_(entrants), measurer_(measurer), exact_(exact) {}

  // It stops at the first stage in which anything fails.
  Finals run() {
    if (is_hurried()) choose_ready_leader();
    enter_leaders();
    if (field_.empty()) return {};
    if (const auto& trial = entrants_.yardstick) enter(*trial);
    exact_.begin_building(configs_of(field_));
    enter_copies();
    if (has_time_for_heats() && !passes(entrants_.time_to_beat_us > 0 ? repeated_heats : finals_policy.heats))
      return finals_;
    keep_finalists();
    if (!pass_as_exact_builds() || !decide()) return finals_;
    // The latecomers' builds have had the time of the final and the confirmation.
    if (is_overtaken_by_latecomer()) decide();
    return finals_;
  }

 private:
  bool has_bye(const Config& config) const {
    return config == entrants_.baseline || config == entrants_.incumbent || config == ready_leader_ ||
           std::ranges::count(entrants_.fallbacks, config) > 0;
  }

  bool is_yardstick(const Config& config) const { return entrants_.yardstick && config == entrants_.baseline; }
  bool is_hurried() const { return !std::isinf(entrants_.left_s); }

  // Once shortcuts are given up, heats would wait for the exact build of each entrant that was tried as a shortcut.
  bool has_time_for_heats() const {
    if (!is_hurried() || measurer_.audit() == nullptr || !measurer_.audit()->disagreement()) return true;
    return std::ranges::all_of(configs_of(field_), [&](const Config& config) {
      return trial_in_search(config).is_exact || exact_.is_built(config);
    });
  }

  // It wins if time runs out before the others have their exact builds.
  void choose_ready_leader() {
    const auto built =
        std::ranges::find_if(entrants_.leaders, [&](const Trial& each) { return exact_.is_built(each.config); });
    if (built != entrants_.leaders.end()) ready_leader_ = built->config;
  }

  bool is_dependent(const Config& config) const {
    return workload_.call(workload_.space().kernel, config).is_dependent();
  }

  bool is_clear_loser(double time_us) const {
    return time_us >
           std::max(finals_policy.clear_loser_ratio * entrants_.leaders[0].time_us, entrants_.time_to_beat_us);
  }

  std::size_t places_for(double time_us) const {
    if (time_us < entrants_.time_to_beat_us) return finals_policy.most_in_repeated_heats;
    if (time_us <= finals_policy.heats_ratio * entrants_.leaders[0].time_us) return finals_policy.most_in_heats;
    return is_clear_loser(time_us) ? 0 : finals_policy.most_in_final;
  }

  void enter_leaders() {
    std::size_t entered = 0;
    std::set<std::string> identities;
    for (const Trial& trial : entrants_.leaders) {
      // One place is enough for variants with the same machine code.
      const bool is_twin = !trial.identity.empty() && !identities.insert(trial.identity).second;
      const bool is_affordable = entered == 0 || finals_gpu_s(trial.time_us, entered + 1) <= entrants_.left_s;
      const bool qualifies = !is_twin && is_affordable && entered < places_for(trial.time_us);
      if (qualifies) ++entered;
      if (qualifies || has_bye(trial.config)) enter(trial);
    }
  }

  // A clear loser with a bye is there to be compared with. If its calls are long, the search has timed it well enough.
  void enter(const Trial& trial) {
    Contender contender{.config = trial.config, .time_us = trial.time_us};
    const bool sits_out = is_clear_loser(trial.time_us) && trial.time_us > finals_policy.slow_call_us;
    if (sits_out) contender.samples_us = {trial.time_us};
    (sits_out ? untimed_ : field_).push_back(std::move(contender));
  }

  // Who wins is not known yet, so copies enter with and without dependent launch as the variants do.
  void enter_copies() {
    std::set<bool> kinds;
    for (const Contender& contender : field_) kinds.insert(is_dependent(contender.config));
    for (const bool dependent : kinds) std::ranges::move(measurer_.copies(dependent), std::back_inserter(field_));
  }

  bool passes(const Stage& stage) {
    run_stage(field_, stage, measurer_);
    for (const Contender& contender : field_) {
      if (contender.failure && !contender.copy) finals_.failures.push_back(*contender.failure);
    }
    std::erase_if(field_, [](const Contender& contender) { return contender.failure.has_value(); });
    std::ranges::stable_sort(field_, {}, &Contender::time_us);
    return finals_.failures.empty();
  }

  void keep_finalists() {
    std::vector<Contender> kept;
    std::set<bool> kinds;
    int built = 0;
    for (const Contender& contender : field_) {
      if (contender.copy) continue;
      // With a few that are built already, the final need not wait for the compiler.
      const bool is_ready = built < finals_policy.enough_built && exact_.is_built(contender.config);
      if (kept.size() >= finals_policy.most_in_final && !is_ready && !has_bye(contender.config)) continue;
      built += is_ready ? 1 : 0;
      kept.push_back(contender);
      kinds.insert(is_dependent(contender.config));
    }
    for (const Contender& contender : field_) {
      if (contender.copy && kinds.erase(contender.copy->dependent) > 0) kept.push_back(contender);
    }
    field_ = std::move(kept);
  }

  bool decide() {
    if (!passes(finals_policy.last)) return false;
    std::vector<Contender> standings = field_;
    standings.insert(standings.end(), untimed_.begin(), untimed_.end());
    std::ranges::stable_sort(standings, {}, &Contender::time_us);
    confirm_and_rank(standings);
    return finals_.failures.empty();
  }

  // If so, the latecomers have joined the field.
  bool is_overtaken_by_latecomer() {
    if (late_.empty() || !compare_exact_builds(exact_.screen(late_))) return false;
    std::erase_if(late_, [&](const Contender& each) {
      return std::ranges::count(exact_trials_, each.config, &Trial::config) == 0;
    });
    const Finalist& winner = finals_.ranking[0];
    std::vector<Contender> race = late_;
    race.push_back({.config = winner.config, .time_us = winner.time_us});
    run_stage(race, finals_policy.last, measurer_);
    const auto upsets = [&](const Contender& each) {
      return each.failure || finals_policy.tie_ratio * each.time_us < race.back().time_us;
    };
    if (std::ranges::none_of(race, upsets)) return false;
    field_.insert(field_.end(), late_.begin(), late_.end());
    return true;
  }

  const Trial& trial_in_search(const Config& config) const {
    const auto found = std::ranges::find(entrants_.leaders, config, &Trial::config);
    return found != entrants_.leaders.end() ? *found : *entrants_.yardstick;
  }

  // From here on the finalists are the code that would be stored. Under a budget of time, those that would keep the
  // others waiting for the compiler drop out.
  bool pass_as_exact_builds() {
    const double taken_s = stopwatch_.elapsed_s() + finals_policy.setup_s;
    const Patience patience{entrants_.patience.for_all_s - taken_s, entrants_.patience.for_the_best_s - taken_s};
    std::vector<Contender> finalists = field_;
    // A yardstick cannot win, so it is no substitute for the builds of those who can.
    std::erase_if(finalists, [&](const Contender& each) { return each.copy || is_yardstick(each.config); });
    const std::vector<Trial> trials = exact_.screen(finalists, patience, is_hurried() ? nullptr : &late_);
    if (trials.empty()) return true;
    if (trials[0].config != finalists[0].config && !has_bye(finalists[0].config) && is_hurried())
      finals_.unbuilt_leader = Trial{finalists[0].config, Outcome::ok, finalists[0].time_us};
    // One with a bye stays in the field, and is waited for there.
    std::erase_if(late_, [&](const Contender& each) { return has_bye(each.config); });
    std::erase_if(field_, [&](const Contender& each) {
      return !each.copy && !has_bye(each.config) && std::ranges::count(trials, each.config, &Trial::config) == 0;
    });
    for (const Config& config : configs_of(field_)) measurer_.audit()->require_exact(config);
    return compare_exact_builds(trials);
  }

  // Returns whether all is as the search found it.
  bool compare_exact_builds(const std::vector<Trial>& trials) {
    const bool had_given_up = measurer_.audit()->disagreement().has_value();
    for (const Trial& trial : trials) {
      if (!trial.is_ok()) finals_.failures.push_back(trial);
      if (trial.is_ok() && trial.identity != trial_in_search(trial.config).identity)
        finals_.exact_screen_us[to_string(trial.config)] = trial.time_us;
      exact_trials_.push_back(trial);
    }
    std::vector<Trial> searched;
    for (const Trial& trial : exact_trials_) searched.push_back(trial_in_search(trial.config));
    exact_.compare(exact_trials_, searched);
    finals_.shortcuts_misled = !had_given_up && measurer_.audit()->disagreement();
    return finals_.failures.empty() && !finals_.shortcuts_misled;
  }

  void confirm_and_rank(std::vector<Contender> standings) {
    finals_.ranking.clear();
    // The first is confirmed at the largest sizes, so it should be the one that a tie will go to.
    const auto variants =
        std::ranges::stable_partition(standings, [](const Contender& each) { return each.copy.has_value(); });
    const auto likely = first_among_tied(variants.begin(), variants.end(),
                                         [&](const Contender& each) { return each.config == entrants_.incumbent; });
    std::vector<Config> configs = configs_of(standings);
    std::rotate(configs.begin(), configs.begin() + (likely - variants.begin()),
                configs.begin() + (likely - variants.begin()) + 1);
    const std::vector<Confirmation> confirmations = measurer_.confirm(configs);
    std::vector<std::optional<std::string>> restrictions;
    for (const Contender& contender : variants) {
      const auto& [trial, restriction, sizes, unwritten] =
          confirmations[std::ranges::find(configs, contender.config) - configs.begin()];
      finals_.unwritten = unwritten;
      if (!trial.is_ok()) finals_.failures.push_back(trial);
      const Finalist finalist{
          contender.config, contender.time_us, spread_percent(contender), !restriction, trial.resources, {}, sizes};
      if (contender.config == entrants_.baseline) finals_.baseline = finalist;
      if (is_yardstick(contender.config)) continue;
      finals_.ranking.push_back(finalist);
      restrictions.push_back(restriction);
    }
    choose_fallbacks();
    finals_.winner_restriction = restrictions[break_tie()];
    finals_.ranking.resize(std::min(finals_.ranking.size(), finals_policy.most_in_final));
    if (const auto& unbuilt = finals_.unbuilt_leader;
        unbuilt && finals_policy.worth_overrunning_ratio * unbuilt->time_us >= finals_.ranking[0].time_us)
      finals_.unbuilt_leader.reset();
    const bool dependent = is_dependent(finals_.ranking[0].config);
    const auto copy = std::ranges::find_if(
        field_, [&](const Contender& each) { return each.copy && each.copy->dependent == dependent; });
    if (copy != field_.end()) finals_.ceiling = {copy->copy->method, copy->time_us, dependent};
  }

  // A header tries them before the baseline, so one that is slower is left out.
  void choose_fallbacks() {
    finals_.fallbacks.clear();
    for (const Config& config : entrants_.fallbacks) {
      const auto found = std::ranges::find(finals_.ranking, config, &Finalist::config);
      if (found != finals_.ranking.end() && (!finals_.baseline || found->time_us <= finals_.baseline->time_us))
        finals_.fallbacks.push_back(*found);
    }
  }

  // Among those tied for first: one that serves other sizes, then the stored winner, then the least config. Moves it to
  // the front, and returns where it was.
  std::size_t break_tie() {
    auto& ranking = finals_.ranking;
    const auto winner = first_among_tied(ranking.begin(), ranking.end(), [&](const Finalist& each) {
      return std::pair(each.valid_at_other_sizes, each.config == entrants_.incumbent);
    });
    std::rotate(ranking.begin(), winner, winner + 1);
    return winner - ranking.begin();
  }

  const Workload& workload_;
  const Entrants& entrants_;
  Measurer& measurer_;
  ExactLeaders& exact_;
  Stopwatch stopwatch_;
  std::optional<Config> ready_leader_;
  std::vector<Contender> field_;
  std::vector<Contender> untimed_;
  std::vector<Contender> late_;  // finalists whose exact builds are still being made
  std::vector<Trial> exact_trials_;
  Finals finals_;
};

}  // namespace

Finals run_finals(const Workload& workload, Entrants entrants, Measurer& measurer, ExactLeaders& exact) {
  std::vector<Trial> failures;
  for (;;) {
    const Stopwatch attempt;
    Finals finals = Tournament(workload, entrants, measurer, exact).run();
    if (finals.shortcuts_misled) return {.shortcuts_misled = true};
    if (finals.failures.empty()) {
      finals.failures = std::move(failures);
      return finals;
    }
    entrants.patience.for_all_s -= attempt.elapsed_s();
    entrants.patience.for_the_best_s -= attempt.elapsed_s();
    // The place of one that failed goes to the next leader.
    for (const Trial& failure : finals.failures) {
      std::erase_if(entrants.leaders, [&](const Trial& leader) { return leader.config == failure.config; });
      if (failure.config == entrants.baseline) entrants.yardstick.reset();
      failures.push_back(failure);
    }
  }
}

double finals_gpu_s(double time_us, std::size_t entrants) {
  const auto stage_us = [&](const Stage& stage) {
    return rounds_of(stage, time_us) * std::max(stage.window_us, time_us);
  };
  const double finalist_us = stage_us(finals_policy.last) + finals_policy.calls_to_confirm * time_us;
  return (static_cast<double>(entrants) * stage_us(finals_policy.heats) +
          static_cast<double>(std::min(entrants, finals_policy.most_in_final)) * finalist_us) /
         1e6;
}

void time_at_length(std::span<Contender> contenders, Measurer& measurer) {
  run_stage(contenders, finals_policy.last, measurer);
}

double spread_percent(const Contender& contender) {
  const auto& samples = contender.samples_us;
  return 50 * (quantile(samples, 0.75) - quantile(samples, 0.25)) / quantile(samples, 0.5);
}

}  // namespace memtune
