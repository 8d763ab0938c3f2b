#include "header/plans.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/names.h"
#include "header/cpp_expression.h"
#include "header/cpp_text.h"
#include "space/problem.h"

namespace memtune {
namespace {

std::string number_of(const Argument& argument) { return "Arg::" + cpp_identifier(argument.name.str()); }

bool is_never_true(const Expression& condition) {
  if (condition.op() == Op::literal) return !is_true(condition.literal());
  if (condition.op() == Op::logical_and) return std::ranges::any_of(condition.operands(), is_never_true);
  return condition.op() == Op::logical_or && std::ranges::all_of(condition.operands(), is_never_true);
}

class PlanWriter {
 public:
  PlanWriter(const Space& space, const Interface& interface, Bindings fixed)
      : fixed_(std::move(fixed)), body_(interface.inputs()) {
    for (const auto& [name, meaning] : space.derived) body_.suggest_name(name, known(meaning));
  }

  Expression known(const Expression& expression) const { return substitute(expression, fixed_); }

  void line(const std::string& pattern, std::vector<Expression> values = {}) {
    for (Expression& value : values) value = known(value);
    body_.add_line(pattern, values);
  }

  void buffer(const Argument& argument) {
    std::vector<Expression> values(3 - argument.shape.size(), Expression(std::int64_t{1}));
    values.insert(values.end(), argument.shape.begin(), argument.shape.end());
    values.push_back(argument.pitch.value_or(values.back()));
    line(fmt::format("plan.buffer({}, Role::{}, {}, $, $, $, $);", number_of(argument), name_of(argument.role),
                     size_of(to_type(evaluate(argument.type, fixed_)))),
         values);
  }

  std::string text() { return body_.text(); }

 private:
  Bindings fixed_;
  CppBody body_;
};

class VariantWriter {
 public:
  VariantWriter(const Workload& workload, const Config& config, const Interface& interface, DeviceCode& code)
      : space_(workload.space()),
        scope_(workload.scope(config)),
        build_(workload.build(space_.kernel, config)),
        kind_(interface.kind_of(workload.problem())),
        code_(code),
        out_(space_, interface, choices_of(space_, workload.problem()).with(config)) {}

  VariantPlan write(const std::vector<Expression>& conditions, Steps steps) {
    for (const Expression& condition : conditions) out_.line("plan.require($);", {condition});
    std::vector<const Step*> possible;
    for (const Step& step : space_.kernel.steps) {
      const bool runs_here = is_true(evaluate(step.when, scope_));
      if (runs_here || (steps == Steps::any && !is_never_true(out_.known(step.when)))) possible.push_back(&step);
    }
    for (std::size_t position = 0; position < space_.arguments.size(); ++position) {
      const auto uses_it = [&](const Step* step) {
        return step->zero ? *step->zero == position : std::ranges::count(step->arguments, position) > 0;
      };
      describe(space_.arguments[position], std::ranges::any_of(possible, uses_it));
    }
    for (const Step* step : possible) {
      const bool always = steps == Steps::as_tuned || out_.known(step->when).op() == Op::literal;
      if (!always) out_.line("if (plan.runs($)) {", {step->when});
      add_step(*step);
      if (!always) out_.line("}");
    }
    return {out_.text(), step_count_};
  }

 private:
  ElementType type_of(const Argument& argument) const { return to_type(evaluate(argument.type, scope_)); }

  void describe(const Argument& argument, bool is_used) {
    if (argument.constant) {
      out_.line(fmt::format("plan.add(Action::fill_constant, {}, {{{}}});",
                            code_.add_constant(build_, kind_, argument.name.str()), number_of(argument)));
      ++step_count_;
    } else if (is_pointer(argument) && is_used) {
      if (argument.role == Role::scratch) out_.buffer(argument);
      out_.line(fmt::format("plan.align({}, $);", number_of(argument)),
                {argument.align.value_or(Expression(default_alignment))});
    }
  }

  void compute(const Argument& scalar) {
    if (out_.known(scalar.type).op() != Op::literal) {
      out_.line("plan.require($);", {{Op::equal, {scalar.type, Expression(evaluate(scalar.type, scope_))}}});
    }
    out_.line(fmt::format("plan.set<{}>({}, $);", cpp_name(type_of(scalar)), number_of(scalar)), {*scalar.value});
  }

  void add_step(const Step& step) {
    ++step_count_;
    if (step.zero)
      return out_.line(fmt::format("plan.add(Action::zero, 0, {{{}}});", number_of(space_.arguments[*step.zero])));
    std::vector<std::string> operands;
    std::vector<int> parameter_bytes;
    for (const std::size_t position : step.arguments) {
      const Argument& argument = space_.arguments[position];
      if (!is_passed_on(argument)) compute(argument);
      operands.push_back(number_of(argument));
      parameter_bytes.push_back(argument.is_buffer() ? 8 : size_of(type_of(argument)));
    }
    std::vector<Expression> values;
    for (std::vector<Expression> extent : {step.grid, step.block}) {
      extent.resize(3, Expression(std::int64_t{1}));
      values.insert(values.end(), extent.begin(), extent.end());
    }
    values.insert(values.end(), {step.shared_bytes, step.dependent});
    const int kernel = code_.add_kernel(build_, kind_, spelt_entry(space_, step.entry, scope_), parameter_bytes);
    out_.line(fmt::format("plan.launch({}, {{$, $, $}}, {{$, $, $}}, $, $,\n              {{{}}});", kernel,
                          fmt::join(operands, ", ")),
              values);
  }

  const Space& space_;
  Bindings scope_;
  Build build_;
  int kind_;
  DeviceCode& code_;
  PlanWriter out_;
  std::size_t step_count_ = 0;
};

}  // namespace

std::string place_plan(const Space& space, const Interface& interface, const Bindings& choices) {
  PlanWriter out(space, interface, choices);
  int axis = 0;
  for (const Expression& value : coordinates_of(space)) {
    out.line(fmt::format("place[{}] = coordinate($);", axis++), {value});
  }
  return out.text();
}

std::string buffer_plan(const Space& space, const Interface& interface, const Bindings& choices) {
  PlanWriter out(space, interface, choices);
  for (const Argument& argument : space.arguments) {
    if (is_pointer(argument) && argument.role != Role::scratch) out.buffer(argument);
  }
  return out.text();
}

VariantPlan variant_plan(const Workload& workload, const Config& config, Steps steps, const Interface& interface,
                         DeviceCode& code) {
  return VariantWriter(workload, config, interface, code)
      .write(validity_conditions_on_any_gpu(workload, config, steps), steps);
}

}  // namespace memtune
