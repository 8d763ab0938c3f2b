#include "tuning/automatic_stage.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/clock.h"
#include "base/names.h"
#include "compile/toolkit.h"
#include "formats/catalog.h"
#include "freshness/exact_code.h"
#include "tuning/automatic_moves.h"
#include "tuning/finals.h"
#include "tuning/policy.h"
#include "tuning/search_run.h"

namespace memtune {
namespace {

bool differ_in(Symbol name, const Config& a, const Config& b) {
  return a.find(name) == nullptr || b.find(name) == nullptr ? a.find(name) != b.find(name) : a.at(name) != b.at(name);
}

class AutomaticStage {
 public:
  AutomaticStage(const Workload& workload, const AutomaticEntrants& entrants, Measurer& measurer, Result& result)
      : workload_(workload), entrants_(entrants), measurer_(measurer), pool_(*measurer.pool()), result_(result) {}

  // Gives the reason if there is no winner.
  std::string run(AutomaticSearch& summary) {
    best_ = {.config = result_.best.config, .time_us = result_.best.time_us, .resources = result_.best.resources};
    std::vector<Config> proposals = openings();
    if (proposals.empty())
      return "none applies, because " + kernels_of(best_.config)[0].survey.obstacles.at(Transformation::resources);
    // A small budget must not lose what an earlier run has found.
    if (!may_go_on() && proposals[0] == entrants_.incumbent) screen({proposals.data(), 1}, summary);
    // A round takes about as long as the last one. Kernels that are slow to assemble need that time once more in the
    // finals, for their watched builds.
    double round_s = 0;
    for (int round = 0; round < policy_.most_rounds && !proposals.empty() && may_go_on(2 * round_s); ++round) {
      const Config before = best_.config;
      const double before_us = best_.time_us;
      const std::size_t first = trials_.size();
      const Stopwatch of_round;
      screen(proposals, summary);
      round_s = of_round.elapsed_s();
      proposals = combinations(before, before_us, std::span(trials_).subspan(first));
      if (round == 0 || best_.config != before) add_neighbours(proposals);
    }
    return hold_finals(summary);
  }

  const std::vector<Trial>& trials() const { return trials_; }

 private:
  const std::vector<KernelProfile>& kernels_of(const Config& config) {
    const Config written = as_written(config);
    auto found = profiles_.find(to_string(written));
    if (found == profiles_.end())
      found = profiles_.emplace(to_string(written), profile_kernels(pool_, workload_, written)).first;
    return found->second;
  }

  // Of the budget, when this stage began.
  double left_s() const { return entrants_.budget.time_s.value_or(INFINITY) - entrants_.spent_s; }

  // The finals take about as long again as the search.
  bool may_go_on(double needed_s = 0) const {
    const double limit_s = std::min(entrants_.is_unhurried ? INFINITY : policy_.search_s, left_s() / 2);
    return stopwatch_.elapsed_s() + needed_s < limit_s &&
           entrants_.spent_evaluations + std::ssize(trials_) < entrants_.budget.evaluations.value_or(INT64_MAX);
  }

  void propose(std::vector<Config>& proposals, const Config& config) {
    std::vector<Config::Entry> sorted(config.begin(), config.end());
    std::ranges::sort(sorted, {}, &Config::Entry::first);
    if (has_automatic(config) && proposed_.insert(std::move(sorted)).second) proposals.push_back(config);
  }

  // The kernels take turns, so that a search that is cut short has tried each one's best moves.
  template <typename Moves>
  void propose_for_each_kernel(std::vector<Config>& proposals, const Moves& moves_of) {
    std::vector<std::vector<Automatic>> moves;
    for (const KernelProfile& kernel : kernels_of(best_.config)) moves.push_back(moves_of(kernel, moves.size()));
    const std::size_t longest = std::ranges::max(moves, {}, &std::vector<Automatic>::size).size();
    for (std::size_t turn = 0; turn < longest; ++turn) {
      for (std::size_t kernel = 0; kernel < moves.size(); ++kernel) {
        if (turn < moves[kernel].size()) propose(proposals, with_automatic(best_.config, kernel, moves[kernel][turn]));
      }
    }
  }

  std::vector<Config> openings() {
    std::vector<Config> proposals;
    if (const auto& incumbent = entrants_.incumbent;
        incumbent && std::ranges::count(entrants_.leaders, as_written(*incumbent), &Trial::config) > 0)
      propose(proposals, *incumbent);
    propose_for_each_kernel(proposals,
                            [](const KernelProfile& kernel, std::size_t /*number*/) { return opening_moves(kernel); });
    return proposals;
  }

  // With the parameters that `changed` has, kernel by kernel. Nothing if they do not suit one.
  std::optional<Config> made_complete(const Config& changed) {
    Config config = as_written(changed);
    const std::vector<KernelProfile>& kernels = kernels_of(config);
    for (std::size_t i = 0; i < kernels.size(); ++i) {
      try {
        const Automatic wanted = automatic_of(changed, i);
        if (transformations_in(wanted).empty()) continue;
        const auto complete = completed(kernels[i], wanted);
        if (!complete) return std::nullopt;
        config = with_automatic(config, i, *complete);
      } catch (const Error&) {
        return std::nullopt;  // Together they merge too many threads.
      }
    }
    return config;
  }

  // Changes that each gained by themselves are added up, the best first, unless they set the same parameter.
  std::vector<Config> combinations(const Config& before, double before_us, std::span<const Trial> round) {
    std::vector<Config> proposals;
    Config combined = best_.config;
    std::vector<Trial> gains = ranked(round);
    std::erase_if(gains, [&](const Trial& trial) { return trial.time_us * policy_.least_step >= before_us; });
    for (const Trial& gain : gains) {
      Config next;
      bool is_clash = as_written(gain.config) != as_written(before);
      for (const auto& [name, value] : before.with(combined).with(gain.config)) {
        const bool is_changed = differ_in(name, gain.config, before);
        is_clash = is_clash || (is_changed && differ_in(name, combined, before));
        if (const Value* kept = (is_changed ? gain.config : combined).find(name)) next.set(name, *kept);
      }
      if (const auto complete = is_clash ? std::nullopt : made_complete(next)) propose(proposals, combined = *complete);
    }
    return proposals;
  }

  void add_neighbours(std::vector<Config>& proposals) {
    add_other_blocks(proposals);
    const bool knows_registers = kernels_of(best_.config).size() == 1;
    propose_for_each_kernel(proposals, [&](const KernelProfile& kernel, std::size_t number) {
      return moves_from(kernel, automatic_of(best_.config, number), knows_registers ? best_.resources.registers : 0);
    });
  }

  // The best block as written need not be the best once its threads are merged. Only variants whose exact builds are
  // at hand are tried, since one more takes longer than this whole stage.
  void add_other_blocks(std::vector<Config>& proposals) {
    const Space& space = workload_.space();
    const auto block_of = [&](const Config& config) {
      std::vector<Extent> blocks;
      for (const Launch& launch : workload_.call(space.kernel, config).launches) blocks.push_back(launch.block);
      return blocks;
    };
    std::set<std::vector<Extent>> seen{block_of(as_written(best_.config))};
    for (const Trial& leader :
         std::span(entrants_.leaders).first(std::min(entrants_.leaders.size(), policy_.most_leaders))) {
      Build build = workload_.build(space.kernel, leader.config);
      build.compiler = exact_compiler(space);
      if (seen.size() > policy_.most_other_blocks || !is_built(build) || !seen.insert(block_of(leader.config)).second)
        continue;
      if (const auto config = made_complete(leader.config.with(automatic_part(best_.config))))
        propose(proposals, *config);
    }
  }

  bool is_built(const Build& build) {
    const std::string architecture = workload_.gpu().architecture();
    if (pool_.count_uncompiled({&build, 1}, architecture) > 0) return false;
    const CompilePool::Future compiled = pool_.submit(build, architecture, Urgency::background);
    const bool is_at_hand = compiled.is_ready() && compiled.get().is_ok();
    pool_.abandon(compiled);
    return is_at_hand;
  }

  void screen(std::span<const Config> proposals, AutomaticSearch& summary) {
    const double to_beat_us = best_.time_us / policy_.least_step;
    measurer_.screen(proposals, [&](Trial trial) {
      ++summary.evaluations;
      if (trial.outcome == Outcome::wrong || trial.outcome == Outcome::crashed) ++summary.rejected;
      if (trial.is_ok() && trial.time_us < std::min(to_beat_us, best_.time_us)) best_ = trial;
      trial.elapsed_s = stopwatch_.elapsed_s();
      trials_.push_back(std::move(trial));
      return may_go_on();
    });
  }

  bool is_dependent(const Config& config) const {
    return workload_.call(workload_.space().kernel, config).is_dependent();
  }

  // The fastest few, and the fastest without dependent launch, which can be slow only in long runs of calls.
  std::vector<Contender> finalists() const {
    std::vector<Contender> field;
    std::set<std::string> identities;
    bool has_ordinary = false;
    for (const Trial& trial : ranked(trials_)) {
      if (trial.time_us >= result_.best.time_us || !identities.insert(trial.identity).second) continue;
      const bool is_first_ordinary = !is_dependent(trial.config) && !std::exchange(has_ordinary, true);
      const bool is_affordable = field.empty() || finals_gpu_s(trial.time_us, field.size() + 2) < policy_.finals_s;
      if (is_affordable &&
          (field.size() < policy_.most_finalists || is_first_ordinary || trial.config == entrants_.incumbent))
        field.push_back({.config = trial.config, .time_us = trial.time_us});
    }
    return field;
  }

  // The assembler is free to fuse a multiplication with an addition, and may choose otherwise in rewritten code.
  bool gives_same_bits(const Config& config) {
    if (std::ranges::any_of(kernels_of(config), [](const KernelProfile& kernel) { return kernel.survey.has_atomics; }))
      return true;
    const AnswerDigest* inputs = result_.answer ? &*result_.answer : nullptr;
    const Config written = as_written(config);
    const auto expected =
        written == result_.best.config && inputs != nullptr ? result_.answer : measurer_.digest_answer(written, inputs);
    return measurer_.digest_answer(config, inputs).value().bits_hash == expected.value().bits_hash;
  }

  std::string hold_finals(AutomaticSearch& summary) {
    std::vector<Contender> field = finalists();
    std::string why_none = trials_.empty() ? "the budget was spent" : "none was faster";
    if (field.empty()) return why_none;
    const bool dependent = is_dependent(field[0].config);
    if (result_.ceiling && result_.ceiling->dependent != dependent) field.push_back(measurer_.copies(dependent).at(0));
    field.push_back({.config = result_.best.config, .time_us = result_.best.time_us});
    time_at_length(field, measurer_);
    if (!measurer_.take_disturbances().empty()) time_at_length(field, measurer_);
    disturbances_ = measurer_.take_disturbances();
    const double to_beat_us = std::min(field.back().time_us, result_.best.time_us) / policy_.least_gain;
    std::erase_if(field, [](const Contender& each) { return each.failure.has_value(); });
    // Of those that cannot be told apart: the stored one, and then the one with the fewest parameters.
    const auto merit = [&](const Contender& each) {
      const int ties =
          static_cast<int>(automatic_part(each.config).size()) - (each.config == entrants_.incumbent ? 2 : 0);
      return each.time_us * std::pow(tuning_policy.finals.tie_ratio, ties);
    };
    std::ranges::stable_sort(field, {}, merit);

    for (const Contender& contender : field) {
      if (contender.copy || contender.time_us > to_beat_us || !has_automatic(contender.config)) continue;
      const auto flaw = confirm(contender);
      if (!flaw) {
        const auto copy = std::ranges::find_if(field, [](const Contender& each) { return each.copy.has_value(); });
        if (copy != field.end() && is_dependent(contender.config) == dependent)
          result_.automatic_ceiling = {copy->copy->method, copy->time_us, dependent};
        disturbances_.insert(result_.flags.begin(), result_.flags.end());
        result_.flags.assign(disturbances_.begin(), disturbances_.end());
        return "";
      }
      ++summary.rejected;
      why_none = fmt::format("{} {}", to_string(automatic_part(contender.config)), *flaw);
      if (stopwatch_.elapsed_s() > std::min(policy_.search_s + policy_.finals_s, left_s()) && !entrants_.is_unhurried)
        break;
    }
    return why_none;
  }

  // Makes it the winner, or says what is wrong with it.
  std::optional<std::string> confirm(const Contender& contender) {
    if (!gives_same_bits(contender.config)) return "rounds otherwise than the kernel as written";
    // Merged threads can hide a race from the checks, by putting both of its sides into one warp. So the variant as
    // written must pass them too, as the winner already has.
    std::vector configs{contender.config};
    const bool is_of_winner = as_written(contender.config) == result_.best.config;
    if (!is_of_winner) configs.push_back(as_written(contender.config));
    const std::vector<Confirmation> confirmations = measurer_.confirm(configs);
    bool is_valid_at_other_sizes = !is_of_winner || result_.best.valid_at_other_sizes;
    for (const Confirmation& each : confirmations) {
      const std::string subject =
          &each == confirmations.data() ? "" : fmt::format("rewrites {}, which ", to_string(configs[1]));
      if (!each.trial.is_ok())
        return fmt::format("{}is {}: {}", subject, name_of(each.trial.outcome), each.trial.detail);
      is_valid_at_other_sizes = is_valid_at_other_sizes && !each.restriction;
    }
    const Confirmation& found = confirmations.at(0);
    result_.automatic = {contender.config,
                         contender.time_us,
                         spread_percent(contender),
                         is_valid_at_other_sizes,
                         found.trial.resources,
                         exact_code_of(pool_, workload_, contender.config, exact_compiler(workload_.space())),
                         found.sizes};
    return std::nullopt;
  }

  static constexpr const auto& policy_ = tuning_policy.automatic;

  const Workload& workload_;
  const AutomaticEntrants& entrants_;
  Measurer& measurer_;
  CompilePool& pool_;
  Result& result_;
  Stopwatch stopwatch_;
  std::map<std::string, std::vector<KernelProfile>> profiles_;  // by the config as written
  std::set<std::vector<Config::Entry>> proposed_;
  std::vector<Trial> trials_;
  Trial best_;
  std::set<Flag> disturbances_;  // of the finals, also when they were repeated
};

}  // namespace

bool may_search_automatic(const Space& space, Measurer& measurer) {
  return measurer.pool() != nullptr && !is_builtin(space);
}

double time_to_keep_for_automatic_s(const Workload& workload, const Budget& budget, const Trial& best) {
  const auto& policy = tuning_policy.automatic;
  const double whole_s = policy.search_s + policy.finals_s;
  // Where variants are slow to compile, a short budget is better spent on the first stage.
  const bool is_slow_to_compile = best.compile_s > policy.search_s / policy.most_rounds;
  if (is_slow_to_compile && whole_s > policy.small_budget_share * budget.time_s.value_or(0)) return 0;
  const double gb_per_s = static_cast<double>(workload.bytes()) / best.time_us / 1e3;
  if (gb_per_s > policy.slow_share_of_peak * workload.gpu().peak_gb_per_s) return 0;
  return std::min(whole_s, policy.budget_share * budget.time_s.value_or(0));
}

std::vector<Trial> search_automatic(const Workload& workload, const AutomaticEntrants& entrants, Measurer& measurer,
                                    Result& result) {
  const Stopwatch stopwatch;
  AutomaticSearch summary;
  AutomaticStage stage(workload, entrants, measurer, result);
  try {
    if (result.percent_of_ceiling(result.best.time_us) >= tuning_policy.automatic.enough_percent) {
      summary.why_none =
          fmt::format("it is at {:.0f}% of the ceiling or more as written", tuning_policy.automatic.enough_percent);
    } else if (toolkit().nvcc.empty()) {
      summary.why_none = "they need the toolkit's nvcc";
    } else {
      summary.why_none = stage.run(summary);
    }
  } catch (const Error& error) {
    // The winner as written stands, whatever goes wrong here.
    if (error.code() == ExitCode::no_gpu) throw;
    summary.why_none = error.what();
  }
  summary.wall_s = std::round(1000 * stopwatch.elapsed_s()) / 1000;
  result.automatic_search = summary;
  return stage.trials();
}

}  // namespace memtune
