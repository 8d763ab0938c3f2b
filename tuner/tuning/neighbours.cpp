#include "tuning/neighbours.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "device_link/device_link.h"
#include "measure/shortcut_audit.h"
#include "results/finalists.h"
#include "space/other_sizes.h"
#include "space/problem.h"
#include "tuning/finals.h"
#include "tuning/policy.h"

namespace memtune {
namespace {

constexpr const auto& nearby_policy = tuning_policy.neighbours;

struct Candidate {
  Trial trial;
  double loss = 0;
  std::vector<Expression> conditions;

  bool can_serve(const Workload& workload) const {
    try {
      return all_hold(conditions, workload.problem()) && !reason_unrunnable(workload, trial.config);
    } catch (const Error&) {
      return false;
    }
  }
};

class NeighbourTrials {
 public:
  NeighbourTrials(const Workload& home, CacheMode cache, const Config& winner, std::span<const Trial> leaders,
                  Measurer& measurer)
      : home_(home), cache_(cache), winner_(winner), home_best_us_(leaders[0].time_us), measurer_(measurer) {
    for (const Trial& trial : leaders) {
      const double ratio = trial.time_us / home_best_us_;
      if (trial.config != winner &&
          (ratio > nearby_policy.nearby_ratio || candidates_.size() >= nearby_policy.most_candidates))
        continue;
      candidates_.push_back(
          {trial, nearby_policy.own_weight * std::log(ratio), validity_conditions(home, trial.config)});
    }
  }

  void visit(const Workload& neighbour) {
    if (neighbour.bytes() > std::max(nearby_policy.affordable_bytes, nearby_policy.affordable_growth * home_.bytes()))
      return;
    std::vector<Config> configs;
    for (const Candidate& each : candidates_) {
      if (each.can_serve(neighbour)) configs.push_back(each.trial.config);
    }
    if (configs.empty()) return;
    std::map<std::string, double> times_us;
    double best_us = INFINITY;
    measurer_.begin(neighbour, cache_);
    measurer_.screen(configs, [&](const Trial& trial) {
      if (trial.is_ok()) {
        best_us = std::min(best_us, times_us[to_string(trial.config)] = trial.time_us);
      } else if (trial.outcome != Outcome::over_limits) {
        failed_.push_back(trial.config);
      }
      return true;
    });
    for (Candidate& each : candidates_) {
      const auto time_us = times_us.find(to_string(each.trial.config));
      each.loss += time_us == times_us.end() ? nearby_policy.loss_where_invalid : std::log(time_us->second / best_us);
    }
    std::erase_if(candidates_,
                  [&](const Candidate& each) { return std::ranges::count(failed_, each.trial.config) > 0; });
    std::ranges::stable_sort(candidates_, {}, &Candidate::loss);
    const double most_loss = candidates_.empty() ? 0 : candidates_[0].loss + nearby_policy.hopeless_loss;
    std::erase_if(candidates_, [&](const Candidate& each) { return each.loss > most_loss; });
  }

  NearbyTrials end() { return {confirmed_best(), failed_}; }

 private:
  std::optional<Finalist> confirmed_best() {
    const auto serves_as_well = [&](const Candidate& each) {
      return each.trial.config == winner_ && each.loss < candidates_[0].loss + nearby_policy.least_gain;
    };
    if (candidates_.empty() || std::ranges::any_of(candidates_, serves_as_well)) return std::nullopt;
    Contender best{.config = candidates_[0].trial.config, .time_us = candidates_[0].trial.time_us};
    measurer_.begin(home_, cache_);
    if (ShortcutAudit* audit = measurer_.audit()) audit->require_exact(best.config);
    time_at_length({&best, 1}, measurer_);
    if (best.failure || best.time_us > nearby_policy.nearby_ratio * home_best_us_) return std::nullopt;
    const Confirmation confirmed = measurer_.confirm({&best.config, 1}).at(0);
    if (!confirmed.trial.is_ok() || confirmed.restriction) return std::nullopt;
    return Finalist{best.config, best.time_us,   spread_percent(best), true, confirmed.trial.resources,
                    {},          confirmed.sizes};
  }

  const Workload& home_;
  CacheMode cache_;
  const Config& winner_;
  double home_best_us_;
  Measurer& measurer_;
  std::vector<Candidate> candidates_;
  std::vector<Config> failed_;
};

}  // namespace

NearbyTrials try_at_neighbours(const Workload& workload, CacheMode cache, std::span<const Problem> neighbours,
                               const Config& winner, std::span<const Trial> leaders, Measurer& measurer) {
  NeighbourTrials trials(workload, cache, winner, leaders, measurer);
  for (const Problem& problem : neighbours) {
    try {
      trials.visit(workload.at(problem));
    } catch (const MemoryTaken&) {
      throw;
    } catch (const Error& error) {
      // That problem's own job reports what is wrong with it.
      if (error.code() == ExitCode::no_gpu) throw;
    }
  }
  return trials.end();
}

void note_nearby(Result& result, const NearbyTrials& found) {
  result.nearby = found.nearby;
  for (Finalist* finalist : finalists_of(result)) {
    if (std::ranges::count(found.failed, finalist->config) > 0) finalist->valid_at_other_sizes = false;
  }
}

void keep_earlier_nearby(Result& result, std::optional<Result> earlier) {
  if (!earlier || earlier->awaits_confirmation()) return;
  NearbyTrials found;
  const auto& nearby = earlier->nearby;
  if (nearby && nearby->time_us <= nearby_policy.nearby_ratio * result.best.time_us &&
      nearby->config != result.best.config)
    found.nearby = nearby;
  for (const Finalist* finalist : finalists_of(*earlier)) {
    if (!finalist->valid_at_other_sizes) found.failed.push_back(finalist->config);
  }
  note_nearby(result, found);
}

}  // namespace memtune
