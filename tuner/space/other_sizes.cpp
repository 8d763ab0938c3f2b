#include "space/other_sizes.h"

#include <algorithm>
#include <iterator>

#include "base/error.h"
#include "space/problem.h"

namespace memtune {
namespace {

constexpr std::int64_t max_trial_bytes = 64 * mebibyte;

std::int64_t buffer_bytes(const Workload& workload) {
  std::int64_t total = 0;
  for (const Buffer& buffer : workload.buffers()) total += buffer.bytes_with_padding();
  return total;
}

// Moves one size at a time from the tuned problem towards a target, always staying where the conditions hold.
class SizeWalk {
 public:
  SizeWalk(const Workload& workload, const std::vector<Expression>& conditions)
      : workload_(workload), conditions_(conditions), byte_limit_(std::max(buffer_bytes(workload), max_trial_bytes)) {
    const Space& space = workload.space();
    const auto is_key = [&](Symbol name) { return workload.problem().find(name) != nullptr; };
    for (const ProblemEntry& entry : space.problem) {
      if (!entry.is_size()) continue;
      const std::set<Symbol> used = names_in(entry.default_value);
      (!used.empty() && std::ranges::all_of(used, is_key) ? followers_ : leaders_).push_back(&entry);
    }
  }

  std::size_t leaders() const { return leaders_.size(); }

  // A follower, such as a pitch, has a default made of other sizes. It goes with them, or just past its default.
  Problem towards(const std::vector<std::int64_t>& targets, bool stretch_followers) const {
    Problem problem = workload_.problem();
    // A second pass finds what the first ruled out, as a size that could not grow until another had shrunk.
    for (int pass = 0; pass < 2; ++pass) {
      for (std::size_t i = 0; i < leaders_.size(); ++i) move(problem, *leaders_[i], targets[i % targets.size()], true);
    }
    for (const ProblemEntry* follower : followers_) {
      if (stretch_followers) move(problem, *follower, to_integer(problem.at(follower->name)) + 1, false);
    }
    return problem;
  }

 private:
  void move(Problem& problem, const ProblemEntry& entry, std::int64_t target, bool reset_followers) const {
    target = std::max(target, entry.least);
    // Every size just past the target, then odd multiples of ever larger powers of two.
    std::vector<std::int64_t> candidates;
    for (std::int64_t size = target; size < target + 34; ++size) candidates.push_back(size);
    for (std::int64_t unit = 32; unit <= 1 << 20; unit *= 2)
      candidates.push_back(((target + unit - 1) / unit | 1) * unit);
    for (const std::int64_t size : candidates) {
      if (size == to_integer(problem.at(entry.name))) return;
      Problem moved = problem;
      moved.set(entry.name, size);
      if ((reset_followers && settle(moved)) || is_valid(moved)) {
        problem = moved;
        return;
      }
    }
  }

  // Gives the followers their defaults or, failing that, the first valid sizes past them.
  bool settle(Problem& problem) const {
    try {
      for (const ProblemEntry* follower : followers_)
        problem.set(follower->name, evaluate(follower->default_value, problem));
    } catch (const Error&) {
      return false;
    }
    if (is_valid(problem)) return true;
    for (const std::int64_t unit : {4, 16, 128}) {
      Problem padded = problem;
      for (const ProblemEntry* follower : followers_) {
        padded.set(follower->name, (to_integer(problem.at(follower->name)) + unit - 1) / unit * unit);
      }
      if (followers_.empty() || !is_valid(padded)) continue;
      problem = padded;
      return true;
    }
    return false;
  }

  bool is_valid(const Problem& problem) const {
    try {
      return all_hold(conditions_, problem) &&
             buffer_bytes(workload_.at(make_problem(workload_.space(), problem))) <= byte_limit_;
    } catch (const Error&) {
      return false;
    }
  }

  const Workload& workload_;
  const std::vector<Expression>& conditions_;
  std::int64_t byte_limit_;
  std::vector<const ProblemEntry*> leaders_;
  std::vector<const ProblemEntry*> followers_;
};

// The speed rules keep a variant from the sizes at which it would be slow. But the baseline is what is left when
// nothing else serves, so it is free of them; and a rule that a variant breaks where it was tuned was waived for it.
std::vector<Expression> binding_speed_rules(const Workload& workload, const Config& config) {
  const auto rules = workload.space().speed_rules();
  if (rules.empty() || workload.baseline() == config) return {};
  const Bindings scope = workload.scope(config);
  std::vector<Expression> met;
  std::ranges::copy_if(rules, std::back_inserter(met), [&](const Expression& rule) {
    const Expression folded = substitute(rule, scope);
    return folded.op() == Op::literal && is_true(folded.literal());
  });
  return met;
}

std::vector<Expression> conditions_given(const Bindings& fixed, const Workload& workload, const Config& config,
                                         Steps steps) {
  const Space& space = workload.space();
  const Bindings scope = workload.scope(config);
  std::vector<Expression> conditions;
  std::set<std::string> seen;
  const auto require = [&](const Expression& condition) {
    const Expression folded = substitute(condition, fixed);
    const bool always = folded.op() == Op::literal && is_true(folded.literal());
    if (!always && seen.insert(to_string(folded)).second) conditions.push_back(folded);
  };
  const auto same = [&](const Expression& value) { return Expression(Op::equal, {value, substitute(value, scope)}); };
  std::ranges::for_each(space.requirements(), require);
  std::ranges::for_each(binding_speed_rules(workload, config), require);
  for (const Symbol macro : space.kernel.macros) require(same(space.meaning_of(macro)));
  require(same(space.max_registers));
  for (const Step& step : space.kernel.steps) {
    const Expression skipped(Op::logical_not, {step.when});
    const bool runs = is_true(evaluate(step.when, scope));
    if (steps == Steps::as_tuned) require(runs ? step.when : skipped);
    if (steps == Steps::as_tuned && !runs) continue;
    for (const Symbol name : template_names(space, step.entry)) {
      const Expression unchanged = same(space.meaning_of(name));
      const bool is_constant = substitute(unchanged, fixed).op() == Op::literal;
      if (!is_constant) require(steps == Steps::any ? Expression(Op::logical_or, {skipped, unchanged}) : unchanged);
    }
  }
  return conditions;
}

}  // namespace

bool all_hold(const std::vector<Expression>& conditions, const Problem& problem) {
  return std::ranges::all_of(conditions,
                             [&](const Expression& condition) { return is_true(evaluate(condition, problem)); });
}

Bindings choices_of(const Space& space, const Problem& problem) {
  Bindings choices;
  for (const ProblemEntry& entry : space.problem) {
    if (entry.is_key && !entry.choices.empty()) choices.set(entry.name, problem.at(entry.name));
  }
  return choices;
}

std::vector<Expression> validity_conditions(const Workload& workload, const Config& config) {
  const Bindings fixed = choices_of(workload.space(), workload.problem()).with(config);
  return conditions_given(fixed.with(device_values(workload.gpu())), workload, config, Steps::as_tuned);
}

std::vector<Expression> validity_conditions_on_any_gpu(const Workload& workload, const Config& config, Steps steps) {
  return conditions_given(choices_of(workload.space(), workload.problem()).with(config), workload, config, steps);
}

std::vector<Problem> other_sizes(const Workload& workload, const std::vector<Expression>& conditions) {
  const auto is_fixed = [](const Buffer& buffer) {
    return buffer.fill.kind == FillKind::file || !buffer.expected_file.empty();
  };
  if (std::ranges::any_of(workload.buffers(), is_fixed)) return {};
  const SizeWalk walk(workload, conditions);
  std::vector<Problem> problems;
  const auto add = [&](const std::vector<std::int64_t>& targets, bool stretch_followers) {
    const Problem problem = walk.towards(targets, stretch_followers);
    if (!(problem == workload.problem()) && std::ranges::count(problems, problem) == 0) problems.push_back(problem);
  };
  add({1}, false);
  add({37, 67, 3}, true);
  add({263, 131, 2}, false);
  // One long size at a time spans many blocks along it, and ends in a partial one.
  for (std::size_t i = 0; i < std::min<std::size_t>(walk.leaders(), 4); ++i) {
    std::vector<std::int64_t> targets(walk.leaders(), 5);
    targets[i] = walk.leaders() == 1 ? 100'003 : 4099;
    add(targets, i % 2 == 0);
  }
  return problems;
}

}  // namespace memtune
