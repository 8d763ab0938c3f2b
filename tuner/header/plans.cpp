#include "header/plans.h"

#include <algorithm>

#include "base/error.h"
#include "runtime/plan.h"
#include "space/problem.h"

namespace memtune {
namespace {

using runtime::detail::Scalar;
using runtime::detail::Statement;

template <typename Number>
Expression whole(Number number) {
  return Expression(static_cast<std::int64_t>(number));
}

bool is_never_true(const Expression& condition) {
  if (condition.op() == Op::literal) return !is_true(condition.literal());
  if (condition.op() == Op::logical_and) return std::ranges::any_of(condition.operands(), is_never_true);
  return condition.op() == Op::logical_or && std::ranges::all_of(condition.operands(), is_never_true);
}

Scalar scalar_kind(const Argument& argument, ElementType type) {
  if (type == ElementType::boolean) return Scalar::boolean;
  if (!is_float(type)) return is_signed(type) ? Scalar::signed_integer : Scalar::unsigned_integer;
  if (size_of(type) > 1) return type == ElementType::bf16 ? Scalar::brain_float : Scalar::real;
  throw input_error("{}: a header cannot compute '{}' as {}; give it a constant value, which the caller then passes",
                    argument.origin, argument.name.str(), name_of(type));
}

// In the order of the runtime's gpu_inputs, after the sizes.
std::vector<Symbol> input_names(const Interface& interface) {
  std::vector<Symbol> names;
  for (const ProblemEntry* size : interface.sizes()) names.push_back(size->name);
  names.insert(names.end(), {"device.compute_capability", "device.multiprocessors", "device.l2_bytes",
                             "device.shared_bytes_per_block", "device.shared_bytes_per_multiprocessor",
                             "device.max_threads_per_multiprocessor"});
  return names;
}

// Those that are not 0 for a blank GPU are the same on all.
Bindings with_device_constants(Bindings values) {
  for (const auto& [name, value] : device_values({})) {
    if (is_true(value)) values.set(name, value);
  }
  return values;
}

}  // namespace

class Plans::Writer {
 public:
  Writer(Plans& plans, const Bindings& fixed)
      : interface_(plans.interface_),
        fixed_(with_device_constants(fixed)),
        program_(input_names(interface_), plans.words_) {}

  Expression known(const Expression& expression) const { return substitute(expression, fixed_); }

  Expression number_of(const Argument& argument) const {
    return whole(std::ranges::find(interface_.numbered_arguments(), &argument) -
                 interface_.numbered_arguments().begin());
  }

  void add(Statement statement, std::vector<Expression> operands, const Expression& when = whole(1)) {
    operands.insert(operands.begin(), when);
    for (Expression& operand : operands) operand = known(operand);
    program_.add_statement(static_cast<unsigned>(statement), operands);
  }

  // Each part of a conjunction is a statement, so that the first that fails ends the program.
  void require(const Expression& condition) {
    if (condition.op() == Op::logical_and) {
      for (const Expression& part : condition.operands()) require(part.from(condition.origin()));
    } else if (condition.op() != Op::literal || !is_true(condition.literal())) {
      add(Statement::require, {}, condition);
    }
  }

  void add_buffer(const Argument& argument) {
    static_assert(static_cast<int>(Role::scratch) == static_cast<int>(runtime::detail::Role::scratch));
    std::vector operands{number_of(argument), whole(argument.role),
                         whole(size_of(to_type(evaluate(argument.type, fixed_))))};
    operands.insert(operands.end(), 3 - argument.shape.size(), whole(1));
    operands.insert(operands.end(), argument.shape.begin(), argument.shape.end());
    operands.push_back(argument.pitch.value_or(operands.back()));
    add(Statement::buffer, operands);
  }

  void add_scalar(const Argument& scalar, ElementType type, const Expression& when) {
    if (known(scalar.type).op() != Op::literal) {
      require(
          {Op::logical_or, {{Op::logical_not, {when}}, {Op::equal, {scalar.type, Expression(Symbol(name_of(type)))}}}});
    }
    add(Statement::set, {number_of(scalar), whole(scalar_kind(scalar, type)), whole(size_of(type)), *scalar.value},
        when);
  }

  void add_launch(const Space& space, const Step& step, std::size_t kernel, const Bindings& scope,
                  const Expression& when) {
    std::vector operands{whole(kernel)};
    for (std::vector<Expression> extent : {step.grid, step.block}) {
      extent.resize(3, whole(1));
      operands.insert(operands.end(), extent.begin(), extent.end());
    }
    operands.insert(operands.end(), {step.shared_bytes, step.dependent});
    for (const std::size_t position : step.arguments) {
      const Argument& argument = space.arguments[position];
      if (!is_passed_on(argument)) add_scalar(argument, to_type(evaluate(argument.type, scope)), when);
      operands.push_back(number_of(argument));
    }
    add(Statement::launch, operands, when);
  }

  const ProgramWriter& finish() {
    program_.add_statement(static_cast<unsigned>(Statement::end), {});
    return program_;
  }

 private:
  const Interface& interface_;
  Bindings fixed_;
  ProgramWriter program_;
};

std::size_t Plans::keep(Writer& writer) {
  const ProgramWriter& program = writer.finish();
  most_registers_ = std::max(most_registers_, program.registers());
  const auto [start, is_new] = starts_.try_emplace(program.instructions(), code_.size());
  if (is_new) code_ += program.instructions();
  return start->second;
}

std::size_t Plans::add_place(const Bindings& choices) {
  Writer writer(*this, choices);
  int axis = 0;
  for (const Expression& value : coordinates_of(space_)) writer.add(Statement::coordinate, {whole(axis++), value});
  return keep(writer);
}

std::size_t Plans::add_buffers(const Bindings& choices) {
  Writer writer(*this, choices);
  for (const Argument& argument : space_.arguments) {
    if (is_pointer(argument) && argument.role != Role::scratch) writer.add_buffer(argument);
  }
  return keep(writer);
}

Plans::Variant Plans::add_variant(const Workload& workload, const Config& config, Steps steps,
                                  const std::vector<Expression>& conditions) {
  const Bindings scope = workload.scope(config);
  Writer writer(*this, choices_of(space_, workload.problem()).with(config));
  for (const Expression& condition : conditions) writer.require(writer.known(condition));

  Build build = workload.build(space_.kernel, config);
  build.entries.clear();
  std::vector<const Step*> possible;
  for (const Step& step : space_.kernel.steps) {
    const bool runs_here = is_true(evaluate(step.when, scope));
    if (!runs_here && (steps == Steps::as_tuned || is_never_true(writer.known(step.when)))) continue;
    possible.push_back(&step);
    if (!step.zero) build.entries.push_back(spelt_entry(space_, step.entry, scope));
  }
  std::size_t symbol = build.entries.size();
  for (std::size_t position = 0; position < space_.arguments.size(); ++position) {
    const Argument& argument = space_.arguments[position];
    const auto uses_it = [&](const Step* step) {
      return step->zero ? *step->zero == position : std::ranges::count(step->arguments, position) > 0;
    };
    if (argument.constant) {
      writer.add(Statement::fill_constant, {writer.number_of(argument), whole(symbol++)});
    } else if (is_pointer(argument) && std::ranges::any_of(possible, uses_it)) {
      if (argument.role == Role::scratch) writer.add_buffer(argument);
      writer.add(Statement::align, {writer.number_of(argument), argument.align.value_or(whole(default_alignment))});
    }
  }
  std::size_t kernel = 0;
  for (const Step* step : possible) {
    const Expression when = steps == Steps::as_tuned ? whole(1) : step->when;
    if (step->zero) writer.add(Statement::zero, {writer.number_of(space_.arguments[*step->zero])}, when);
    if (!step->zero) writer.add_launch(space_, *step, kernel++, scope, when);
  }
  most_steps_ = std::max(most_steps_, possible.size() + build.constants.size());
  return {keep(writer), std::move(build)};
}

}  // namespace memtune
