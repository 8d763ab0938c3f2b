#include "freshness/exact_code.h"

#include <algorithm>

#include "base/hash.h"
#include "formats/catalog.h"
#include "results/store.h"
#include "space/assembly.h"
#include "space/other_sizes.h"
#include "space/problem.h"
#include "space/reference_config.h"

namespace memtune {
namespace {

// A variant serves other sizes too, so its launches count as expressions of the sizes, and not as numbers.
void add_launches(Hasher& hasher, const Workload& workload, const Program& program, const Config& config) {
  const Space& space = workload.space();
  const Bindings fixed = choices_of(space, workload.problem()).with(config);
  const auto add = [&](const std::vector<Expression>& expressions) {
    for (const Expression& expression : expressions) hasher.add(to_string(substitute(expression, fixed)));
    hasher.add("");
  };
  const auto add_if_any = [&](const std::vector<Expression>& expressions) {
    if (!expressions.empty()) add(expressions);
  };
  for (const Step& step : program.steps) {
    add({step.when});
    if (!is_true(evaluate(step.when, workload.scope(config)))) continue;
    for (const auto& part : {step.grid, step.block, {step.shared_bytes, step.dependent}}) add(part);
    add_if_any(further_expressions(step));
    for (const std::size_t passed : step.zero ? std::vector{*step.zero} : step.arguments) {
      for (const std::size_t position : arguments_behind(space, passed)) {
        const Argument& argument = space.arguments[position];
        hasher.add(std::to_string(position));
        add(argument.shape);
        add({argument.type, argument.value.value_or(Expression()), argument.pitch.value_or(Expression()),
             argument.align.value_or(Expression())});
        add_if_any(further_expressions(argument));
      }
    }
  }
}

CompilePool::Future submit_exact(CompilePool& pool, const Workload& workload, const Program& program,
                                 const Config& config, Compiler compiler) {
  Build build = workload.build(program, config);
  build.compiler = compiler;
  return pool.submit(build, workload.gpu().architecture());
}

// A stored config as a variant of the edited space. A parameter that was renamed in its place keeps its value, and a
// new one takes the baseline's; the machine code then shows whether that was right.
Config adapted(const Workload& workload, const Config& stored) {
  const std::vector<Axis> axes = workload.axes();
  const Config baseline = workload.baseline().value_or(Config());
  Config config;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const Value* value = stored.find(axes[i].name);
    const bool is_renamed =
        value == nullptr && stored.size() == axes.size() && !workload.space().is_parameter(stored.begin()[i].first);
    if (is_renamed) value = &stored.begin()[i].second;
    if (value == nullptr) value = baseline.find(axes[i].name);
    config.set(axes[i].name,
               value != nullptr ? match_value(axes[i].values, *value, axes[i].name.str()) : axes[i].values[0]);
  }
  return config;
}

// Gives the finalist its config in the edited space.
bool still_holds(Finalist& finalist, const Workload& workload, CompilePool& pool) {
  try {
    finalist.config = adapted(workload, as_written(finalist.config)).with(automatic_part(finalist.config));
    return !finalist.code.verified_as.empty() && workload.allows(finalist.config) &&
           exact_code_of(pool, workload, finalist.config, compiler_named(finalist.code.compiler)).verified_as ==
               finalist.code.verified_as;
  } catch (const Error& error) {
    if (error.code() != ExitCode::bad_input) throw;
    return false;
  }
}

// Nothing where the edit leaves no chance.
std::optional<Workload> workload_to_carry_to(const std::shared_ptr<const Space>& space, const Result& result,
                                             CompilePool& pool) {
  const Subject& subject = result.subject;
  if (is_current(subject, *space) || result.best.code.verified_as.empty() || !space->has_data_of(subject.fingerprint))
    return std::nullopt;
  try {
    if (!(make_problem(*space, subject.problem) == subject.problem)) return std::nullopt;
    Workload workload(space, subject.problem, subject.gpu);
    // Begun now, all the results' winners compile side by side.
    submit_exact(pool, workload, space->kernel, adapted(workload, result.best.config),
                 compiler_named(result.best.code.compiler));
    return workload;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

Compiler compiler_named(std::string_view name) { return name.starts_with("nvcc") ? Compiler::nvcc : Compiler::nvrtc; }

ExactCode exact_code_of(CompilePool& pool, const Workload& workload, const Config& config, Compiler compiler) {
  const Space& space = workload.space();
  const CompilePool::Future own = submit_exact(pool, workload, space.kernel, config, compiler);
  Hasher hasher;
  for (const std::optional<Program>* judge : {&space.reference, &space.checker}) {
    if (!*judge) continue;
    const Config of_judge = config_for_reference(workload);
    hasher.add(submit_exact(pool, workload, **judge, of_judge, exact_compiler(space)).get().code_hash());
    add_launches(hasher, workload, **judge, of_judge);
  }
  const Compiled& compiled = own.get();
  if (!compiled.is_ok()) return {};
  hasher.add(compiled.code_hash()).add(space.checks_digest);
  add_launches(hasher, workload, space.kernel, config);
  if (has_automatic(config)) hasher.add(to_string(automatic_part(config)));
  std::set<std::string> conditions;
  for (const Expression& condition : validity_conditions_on_any_gpu(workload, config, Steps::as_tuned))
    conditions.insert(to_string(condition));
  for (const std::string& condition : conditions) hasher.add(condition);
  return {compiled.compiler, compiled.code_hash(), hasher.finish()};
}

void carry_over(const std::shared_ptr<const Space>& space, std::span<Result> results, CompilePool& pool) {
  std::vector<std::optional<Workload>> workloads;
  for (const Result& result : results) workloads.push_back(workload_to_carry_to(space, result, pool));
  for (std::size_t i = 0; i < results.size(); ++i) {
    Result carried = workloads[i] ? results[i] : Result();
    if (!workloads[i] || !still_holds(carried.best, *workloads[i], pool)) continue;
    // A header falls back on the baseline, which may also have been the judge.
    if (carried.baseline &&
        (!still_holds(*carried.baseline, *workloads[i], pool) || carried.baseline->config != workloads[i]->baseline()))
      continue;
    if (carried.nearby && !still_holds(*carried.nearby, *workloads[i], pool)) carried.nearby.reset();
    for (Finalist& fallback : std::exchange(carried.fallbacks, {})) {
      if (still_holds(fallback, *workloads[i], pool)) carried.fallbacks.push_back(std::move(fallback));
    }
    if (carried.automatic && !still_holds(*carried.automatic, *workloads[i], pool)) {
      carried.automatic.reset();
      carried.automatic_ceiling.reset();
    }
    // A runner-up serves only where the winner cannot.
    std::vector<Finalist> runners_up = std::exchange(carried.runners_up, {});
    for (Finalist& runner_up : runners_up) {
      if (!carried.best.valid_at_other_sizes && still_holds(runner_up, *workloads[i], pool))
        carried.runners_up.push_back(runner_up);
    }
    carried.subject.fingerprint = space->fingerprint;
    results[i] = std::move(carried);
  }
}

}  // namespace memtune
