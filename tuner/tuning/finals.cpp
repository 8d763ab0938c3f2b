#include "tuning/finals.h"

#include <algorithm>
#include <cmath>

namespace memtune {
namespace {

struct Stage {
  int rounds;
  int rounds_if_slow;
  double window_us;
};

// The heats also warm the GPU up for the final.
constexpr Stage heats{3, 1, 600};
constexpr Stage final_stage{7, 3, 1500};
// Some tiny dependent launches slow down only after hundreds of calls, and would take the finalists' places again.
constexpr Stage repeated_heats{heats.rounds, heats.rounds_if_slow, final_stage.window_us};
constexpr double slow_call_us = 5000;

constexpr std::size_t most_in_heats = 20;
constexpr std::size_t most_in_repeated_heats = 48;
constexpr double heats_ratio = 1.08;
constexpr std::size_t most_in_final = 5;
// Closer than this, two times cannot be told apart.
constexpr double tie_ratio = 1.003;

double quantile(std::vector<double> samples, double fraction) {
  std::ranges::sort(samples);
  const double place = fraction * static_cast<double>(samples.size() - 1);
  return std::lerp(samples[static_cast<std::size_t>(place)], samples[static_cast<std::size_t>(std::ceil(place))],
                   place - std::floor(place));
}

void run_stage(std::span<Contender> contenders, const Stage& stage, Measurer& measurer) {
  for (Contender& contender : contenders) contender.samples_us.clear();
  const bool is_slow = std::ranges::min(contenders, {}, &Contender::time_us).time_us > slow_call_us;
  measurer.time(contenders, is_slow ? stage.rounds_if_slow : stage.rounds, stage.window_us);
  for (Contender& contender : contenders) {
    // Digits below a nanosecond are noise.
    if (!contender.failure)
      contender.time_us = std::max(std::round(1000 * quantile(contender.samples_us, 0.5)), 1.0) / 1000;
  }
}

class Tournament {
 public:
  Tournament(const Workload& workload, const Entrants& entrants, Measurer& measurer)
      : workload_(workload), entrants_(entrants), measurer_(measurer) {}

  // It stops at the first stage in which anything fails.
  Finals run() {
    enter_leaders();
    if (field_.empty()) return {};
    if (const auto& trial = entrants_.yardstick) field_.push_back({.config = trial->config, .time_us = trial->time_us});
    enter_copies();
    if (!passes(entrants_.time_to_beat_us > 0 ? repeated_heats : heats)) return finals_;
    keep_finalists();
    if (passes(final_stage)) confirm_and_rank();
    return finals_;
  }

 private:
  bool has_bye(const Config& config) const { return config == entrants_.baseline || config == entrants_.incumbent; }
  bool is_dependent(const Config& config) const {
    return workload_.call(workload_.space().kernel, config).is_dependent();
  }

  void enter_leaders() {
    std::size_t entered = 0;
    double previous_us = 0;
    for (const Trial& trial : entrants_.leaders) {
      // Variants with the same machine code share one measurement, and one place is enough for them.
      const bool is_twin = trial.time_us == std::exchange(previous_us, trial.time_us);
      const std::size_t places = trial.time_us < entrants_.time_to_beat_us                     ? most_in_repeated_heats
                                 : trial.time_us <= heats_ratio * entrants_.leaders[0].time_us ? most_in_heats
                                                                                               : most_in_final;
      const bool qualifies = !is_twin && entered < places;
      if (qualifies) ++entered;
      if (qualifies || has_bye(trial.config)) field_.push_back({.config = trial.config, .time_us = trial.time_us});
    }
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
    for (const Contender& contender : field_) {
      const bool qualifies = kept.size() < most_in_final;
      if (contender.copy || !(qualifies || has_bye(contender.config))) continue;
      kept.push_back(contender);
      kinds.insert(is_dependent(contender.config));
    }
    for (const Contender& contender : field_) {
      if (contender.copy && kinds.erase(contender.copy->dependent) > 0) kept.push_back(contender);
    }
    field_ = std::move(kept);
  }

  void confirm_and_rank() {
    std::vector<Config> configs;
    for (const Contender& contender : field_) {
      if (!contender.copy) configs.push_back(contender.config);
    }
    const std::vector<Confirmation> confirmations = measurer_.confirm(configs);
    auto confirmation = confirmations.begin();
    std::vector<std::optional<std::string>> restrictions;
    for (const Contender& contender : field_) {
      if (contender.copy) continue;
      const auto& [trial, restriction] = *confirmation++;
      if (!trial.is_ok()) finals_.failures.push_back(trial);
      const Finalist finalist{contender.config, contender.time_us, spread_percent(contender), !restriction,
                              trial.resources};
      if (contender.config == entrants_.baseline) finals_.baseline = finalist;
      if (contender.config == entrants_.baseline && entrants_.yardstick) continue;
      finals_.ranking.push_back(finalist);
      restrictions.push_back(restriction);
    }
    finals_.winner_restriction = restrictions[break_tie()];
    finals_.ranking.resize(std::min(finals_.ranking.size(), most_in_final));
    const bool dependent = is_dependent(finals_.ranking[0].config);
    const auto copy = std::ranges::find_if(
        field_, [&](const Contender& each) { return each.copy && each.copy->dependent == dependent; });
    if (copy != field_.end()) finals_.ceiling = {copy->copy->method, copy->time_us, dependent};
  }

  // Among those tied for first: one that serves other sizes, then the stored winner, then the least config. Moves it to
  // the front, and returns where it was.
  std::size_t break_tie() {
    auto& ranking = finals_.ranking;
    const auto tied_end = std::ranges::find_if(
        ranking, [&](const Finalist& each) { return each.time_us > tie_ratio * ranking[0].time_us; });
    const auto winner = std::min_element(ranking.begin(), tied_end, [&](const Finalist& a, const Finalist& b) {
      const auto merit = [&](const Finalist& each) {
        return std::pair(each.valid_at_other_sizes, each.config == entrants_.incumbent);
      };
      return merit(a) != merit(b) ? merit(a) > merit(b) : std::ranges::lexicographical_compare(a.config, b.config);
    });
    std::rotate(ranking.begin(), winner, winner + 1);
    return winner - ranking.begin();
  }

  const Workload& workload_;
  const Entrants& entrants_;
  Measurer& measurer_;
  std::vector<Contender> field_;
  Finals finals_;
};

}  // namespace

Finals run_finals(const Workload& workload, Entrants entrants, Measurer& measurer) {
  std::vector<Trial> failures;
  for (;;) {
    Finals finals = Tournament(workload, entrants, measurer).run();
    if (finals.failures.empty()) {
      finals.failures = std::move(failures);
      return finals;
    }
    // The place of one that failed goes to the next leader.
    for (const Trial& failure : finals.failures) {
      std::erase_if(entrants.leaders, [&](const Trial& leader) { return leader.config == failure.config; });
      if (failure.config == entrants.baseline) entrants.yardstick.reset();
      failures.push_back(failure);
    }
  }
}

void time_at_length(std::span<Contender> contenders, Measurer& measurer) {
  run_stage(contenders, final_stage, measurer);
}

double spread_percent(const Contender& contender) {
  const auto& samples = contender.samples_us;
  return 50 * (quantile(samples, 0.75) - quantile(samples, 0.25)) / quantile(samples, 0.5);
}

}  // namespace memtune
