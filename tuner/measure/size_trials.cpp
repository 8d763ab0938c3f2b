#include "measure/size_trials.h"

#include <algorithm>
#include <cmath>

#include "base/names.h"
#include "checks/buffer_rules.h"
#include "formats/catalog.h"
#include "space/larger_sizes.h"
#include "space/other_sizes.h"

namespace memtune {
namespace {

// A size is first doubled, and then grown eightfold at a time, until it is this far past the tuned one and this large.
constexpr std::int64_t growth_step = 8;
constexpr std::int64_t enough_growth = 512;
constexpr std::int64_t enough_size = 65536;
// One call of the reference and of each variant may take this long together. A rung has about a dozen such rounds.
constexpr double affordable_round_us = 10'000;

// The sizes after a round this long take most of a confirmation's time, and a runner-up seldom serves.
constexpr double round_for_runners_up_us = 200;

// What became of one variant at one problem.
struct SizeOutcome {
  enum class Kind { passed, wrong, untried };

  Kind kind = Kind::passed;
  std::string why = {};
  bool is_race = false;
};

SizeOutcome outcome_of(const VariantReport& report, const Problem& problem, bool is_larger) {
  const Trial& trial = report.trial;
  if (trial.is_ok() && !report.why_unwatched) return {};
  if (trial.is_ok())
    return {SizeOutcome::Kind::untried,
            fmt::format("it cannot be watched at {}: {}", to_string(problem), *report.why_unwatched)};
  // A larger problem may simply be too much for the GPU or the deadline.
  const bool is_untried = is_larger && (trial.outcome == Outcome::over_limits || trial.outcome == Outcome::timed_out);
  return {is_untried ? SizeOutcome::Kind::untried : SizeOutcome::Kind::wrong,
          fmt::format("at {} it is {}: {}", to_string(problem), name_of(trial.outcome), trial.detail),
          report.cause == VariantReport::Cause::race};
}

// A reference that runs out of a fixed capacity stops writing. Taken for a mask, that would make it right by
// definition.
std::optional<std::string> skipped_work(GpuProblem& home, GpuProblem& elsewhere) {
  const std::vector<Buffer>& buffers = elsewhere.workload().buffers();
  const std::vector<std::int64_t>& at_home = home.buffers().facts.untouched;
  const std::vector<std::int64_t>& here = elsewhere.buffers().facts.untouched;
  for (std::size_t i = 0; i < here.size(); ++i) {
    // In place, a few elements may keep their values by chance, or be a border.
    const bool is_in_place = buffers[i].role == Role::inout;
    const bool was_whole = at_home[i] <= (is_in_place ? checked_elements(home.workload().buffers()[i]) / 100'000 : 0);
    const bool is_whole = here[i] <= (is_in_place ? 8 + checked_elements(buffers[i]) / 1000 : 0);
    if (was_whole && !is_whole) {
      return fmt::format("the {} leaves {} of the {} elements of '{}' alone, unlike at the tuned size",
                         name_of(oracle_of(home.workload().space())), with_commas(here[i]),
                         with_commas(checked_elements(buffers[i])), buffers[i].name);
    }
  }
  return std::nullopt;
}

class SizeTrials {
 public:
  SizeTrials(DeviceLink& link, CompilePool& pool, Examiner& examiner, GpuProblem& home,
             std::span<SizeCandidate> candidates)
      : link_(link),
        pool_(pool),
        examiner_(examiner),
        home_(home),
        workload_(home.workload()),
        is_thorough_(!is_builtin(workload_.space())) {
    for (SizeCandidate& candidate : candidates) {
      if (!candidate.confirmation.trial.is_ok() || candidate.confirmation.restriction) continue;
      entrants_.push_back({&candidate, conditions_of(candidate.confirmation.trial.config)});
      candidate.confirmation.sizes.most = size_measures(workload_);
    }
  }

  void run() {
    try_smaller();
    for (const Symbol size : growth_directions(workload_, is_thorough_)) climb(size);
    for (Entrant& entrant : entrants_) {
      Confirmation& confirmation = entrant.candidate->confirmation;
      // The baseline is trusted until it is found wrong; it is all that a header has where nothing can be tried.
      if (entrant.is_live() && !entrant.was_tried && !entrant.candidate->is_baseline)
        confirmation.restriction = "there is no other size at which it can be tried";
      if (!entrant.is_live()) confirmation.sizes = {};
    }
  }

 private:
  struct Entrant {
    SizeCandidate* candidate;
    std::vector<Expression> conditions;
    bool was_tried = false;

    const Config& config() const { return candidate->confirmation.trial.config; }
    VerifiedSizes& sizes() const { return candidate->confirmation.sizes; }
    bool is_live() const { return candidate->confirmation.trial.is_ok() && !candidate->confirmation.restriction; }
  };

  // Problems in the order in which they were first asked for, each with those that are to be tried there.
  struct Errands {
    std::vector<std::pair<Problem, std::vector<Entrant*>>> all;

    void add(const Problem& problem, Entrant& entrant) {
      auto found = std::ranges::find(all, problem, [](const auto& errand) { return errand.first; });
      if (found == all.end()) found = all.insert(found, {problem, {}});
      if (std::ranges::count(found->second, &entrant) == 0) found->second.push_back(&entrant);
    }
  };

  std::vector<Expression> conditions_of(const Config& config) const {
    std::vector<Expression> conditions = validity_conditions(workload_, config);
    if (oracle_of(workload_.space()) != Oracle::baseline) return conditions;
    for (const Expression& requirement : workload_.space().requirements())
      conditions.push_back(substitute(requirement, device_values(workload_.gpu()).with(*workload_.baseline())));
    return conditions;
  }

  // `round_us` receives the time of one call of the reference and of each variant.
  std::vector<SizeOutcome> visit(const Problem& problem, std::span<Entrant* const> entrants, bool is_larger,
                                 double& round_us) {
    std::vector<Config> configs;
    for (const Entrant* entrant : entrants) configs.push_back(entrant->config());
    GpuProblemSettings settings = home_.settings_elsewhere();
    settings.inheritance->is_larger = is_larger;
    ExaminationPlan plan{is_larger ? Watching::bounds : Watching::bounds_and_races, {Dataset::first}};
    if (!is_larger || std::ranges::count(*settings.exact_outputs, true) > 0) plan.datasets.push_back(Dataset::second);
    if (is_larger) plan.datasets.push_back(Dataset::upper_half);
    std::vector<SizeOutcome> outcomes;
    try {
      GpuProblem elsewhere(link_, pool_, workload_.at(problem), settings);
      if (const auto skipped = skipped_work(home_, elsewhere)) throw job_error("{}", *skipped);
      round_us = 1e6 * elsewhere.buffers().reference_s;
      for (const VariantReport& report : examiner_.examine(elsewhere, configs, plan)) {
        round_us += report.trial.time_us;
        outcomes.push_back(outcome_of(report, problem, is_larger));
      }
    } catch (const MemoryTaken&) {
      throw;
    } catch (const Error& error) {
      if (error.code() == ExitCode::no_gpu) throw;
      // A problem that is too large is bad input. A failure is the reference's, which may be the baseline itself.
      const bool blames_baseline = error.code() == ExitCode::failed && oracle_of(workload_.space()) == Oracle::baseline;
      outcomes.clear();
      for (const Entrant* entrant : entrants) {
        const bool is_wrong = blames_baseline && entrant->candidate->is_baseline;
        outcomes.push_back({is_wrong ? SizeOutcome::Kind::wrong : SizeOutcome::Kind::untried,
                            fmt::format("{} at {}: {}", is_wrong ? "it fails" : "it cannot be tried",
                                        to_string(problem), error.what())});
      }
    }
    return outcomes;
  }

  void try_smaller() {
    Errands errands;
    for (Entrant& entrant : entrants_) {
      for (const Problem& problem :
           is_thorough_ ? smaller_sizes(workload_, entrant.conditions) : other_sizes(workload_, entrant.conditions)) {
        // A header checks the limits itself.
        if (!reason_unrunnable(workload_.at(problem), entrant.config())) errands.add(problem, entrant);
      }
    }
    for (auto& [problem, entrants] : errands.all) {
      std::erase_if(entrants, [](const Entrant* entrant) { return !entrant->is_live(); });
      if (entrants.empty()) continue;
      double round_us = 0;
      const std::vector<SizeOutcome> outcomes = visit(problem, entrants, false, round_us);
      for (std::size_t i = 0; i < entrants.size(); ++i) note_smaller(*entrants[i], outcomes[i]);
    }
  }

  static void note_smaller(Entrant& entrant, const SizeOutcome& outcome) {
    SizeCandidate& candidate = *entrant.candidate;
    if (outcome.kind == SizeOutcome::Kind::passed) {
      entrant.was_tried = true;
    } else if (outcome.is_race && candidate.was_watched_in_part) {
      // The same race may lie in the part that was not watched at the tuned size.
      candidate.confirmation.trial = {entrant.config(), Outcome::wrong, 0, outcome.why};
    } else if (outcome.kind == SizeOutcome::Kind::wrong || !candidate.is_baseline) {
      candidate.confirmation.restriction = outcome.why;
    }
  }

  // Those that are given get as far as they can on one rung. Returns the longest round.
  double try_rung(Symbol size, std::int64_t factor, std::vector<Entrant*>& climbers) {
    Errands errands;
    std::map<const Entrant*, std::vector<Bindings>> passed;
    for (Entrant* entrant : climbers) {
      Bindings ceilings;
      for (const auto& [name, why] : entrant->sizes().wrong_above) ceilings.set(name, entrant->sizes().most.at(name));
      for (const bool is_ragged : {true, false}) {
        const auto problem = larger_problem(workload_, entrant->conditions, {size, factor, is_ragged, ceilings});
        if (problem && (is_ragged || is_thorough_) && !reason_unrunnable(workload_.at(*problem), entrant->config()))
          errands.add(*problem, *entrant);
      }
    }
    double longest_us = 0;
    for (auto& [problem, entrants] : errands.all) {
      std::erase_if(entrants, [&](Entrant* entrant) { return std::ranges::count(climbers, entrant) == 0; });
      if (entrants.empty()) continue;
      double round_us = 0;
      const std::vector<SizeOutcome> outcomes = visit(problem, entrants, true, round_us);
      longest_us = std::max(longest_us, round_us);
      for (std::size_t i = 0; i < entrants.size(); ++i) {
        if (outcomes[i].kind == SizeOutcome::Kind::wrong)
          entrants[i]->sizes().wrong_above[size.str()] = outcomes[i].why;
        if (outcomes[i].kind == SizeOutcome::Kind::passed) {
          passed[entrants[i]].push_back(size_measures(workload_.at(problem)));
        } else {
          std::erase(climbers, entrants[i]);
        }
      }
    }
    std::erase_if(climbers, [&](const Entrant* entrant) { return !passed.contains(entrant); });
    for (Entrant* entrant : climbers) {
      entrant->was_tried = true;
      for (const Bindings& measures : passed.at(entrant)) raise(entrant->sizes(), size, measures);
    }
    return longest_us;
  }

  // With the other sizes small, a problem says nothing of the total, unless there are no others.
  void raise(VerifiedSizes& sizes, Symbol size, const Bindings& measures) const {
    const auto raise_one = [&](Symbol name) {
      sizes.most.set(name, std::max(to_integer(sizes.most.at(name)), to_integer(measures.at(name))));
    };
    raise_one(size);
    if (!is_thorough_ || std::ranges::count(growth_directions(workload_, true), Symbol(buffer_elements)) == 0)
      raise_one(buffer_elements);
  }

  // The first goes on, and the baseline. The others serve as far as they have come.
  static void leave_runners_up_behind(std::vector<Entrant*>& climbers) {
    const Entrant* first = climbers.empty() ? nullptr : climbers[0];
    std::erase_if(climbers, [&](const Entrant* each) { return each != first && !each->candidate->is_baseline; });
  }

  void climb(Symbol size) {
    std::vector<Entrant*> climbers;
    for (Entrant& entrant : entrants_) {
      if (entrant.is_live() && entrant.candidate->tries_larger) climbers.push_back(&entrant);
    }
    // A built-in's own tests cover its sizes, so one look is enough.
    if (!is_thorough_) {
      try_rung(size, affordable_factor(workload_, size, 1, growth_step), climbers);
      return;
    }
    const std::int64_t tuned = std::max<std::int64_t>(to_integer(size_measures(workload_).at(size)), 1);
    double earlier_us = 0;
    for (std::int64_t earlier = 1, factor = 2; factor > earlier && !climbers.empty();) {
      const double round_us = try_rung(size, factor, climbers);
      if (factor >= enough_growth && factor * tuned >= enough_size) return;
      if (round_us > round_for_runners_up_us) leave_runners_up_behind(climbers);
      // Work may grow faster than the data, as a matrix product's does. Until that has been seen, a square is assumed.
      const double step = static_cast<double>(factor) / static_cast<double>(earlier);
      const double power = earlier_us > 0 ? std::clamp(std::log(round_us / earlier_us) / std::log(step), 1.0, 3.0) : 2;
      std::int64_t next_step = growth_step;
      while (next_step > 1 && round_us * std::pow(next_step, power) > affordable_round_us) next_step /= 2;
      earlier = factor;
      earlier_us = round_us;
      factor = affordable_factor(workload_, size, earlier, earlier * next_step);
    }
  }

  DeviceLink& link_;
  CompilePool& pool_;
  Examiner& examiner_;
  GpuProblem& home_;
  const Workload& workload_;
  bool is_thorough_;
  std::vector<Entrant> entrants_;
};

}  // namespace

void try_other_sizes(DeviceLink& link, CompilePool& pool, Examiner& examiner, GpuProblem& home,
                     std::span<SizeCandidate> candidates) {
  SizeTrials(link, pool, examiner, home, candidates).run();
}

}  // namespace memtune
