#include "formats/rule_reader.h"

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "formats/expression_reader.h"

namespace memtune {
namespace {

Expression either(const Expression& a, const Expression& b) { return {Op::logical_or, {a, b}}; }
Expression implies(const Expression& a, const Expression& b) { return either({Op::logical_not, {a}}, b); }

// The constants among a parameter's values, in the order of writing, whichever problems they are offered at.
void add_written_values(const Expression& values, std::vector<Value>& written) {
  const auto operands = values.operands();
  if (names_in(values).empty()) {
    for (const Value& value : evaluate_list(values)) written.push_back(value);
  } else if (values.op() == Op::list || (values.op() == Op::add && is_list(values))) {
    for (const Expression& part : operands) add_written_values(part, written);
  } else if (values.op() == Op::conditional) {
    for (const Expression& branch : operands.subspan(1)) add_written_values(branch, written);
  } else if (values.op() == Op::comprehension && operands[0].op() == Op::name &&
             operands[0].symbol() == values.symbol()) {
    add_written_values(operands[1], written);
  }
}

class RuleReader {
 public:
  explicit RuleReader(Space& space) : space_(space), reader_(space) {}

  void read(const Node& document) {
    const std::vector<Node> cases = document.section("cases").list();
    for (const Node& one_case : cases) read_parameters_of(one_case);
    const auto declarations = document.section("parameters").fields();
    for (std::size_t i = 0; i < declarations.size(); ++i)
      hold_where_idle(space_.parameters[i], *declarations[i].second);
    add_rules(document, cases, "constraints", "a constraint");
    const std::size_t required = space_.constraints.size();
    add_rules(document, cases, "worth_trying", "a rule of 'worth_trying'");
    space_.speed_rule_count = space_.constraints.size() - required;
  }

 private:
  void read_parameters_of(const Node& one_case) {
    const Expression when = read_case_condition(one_case, space_);
    for (const Node& name : one_case.section("parameters").list()) {
      if (name.is_map()) throw name.error("a case lists the names of its parameters; give their values at the top");
      Parameter& parameter = space_.parameters[find_parameter(name, space_, "a case")];
      if (names_in(when).contains(parameter.name))
        throw name.error("'{}' decides whether this case holds, so it cannot belong to it", parameter.name.str());
      parameter.applies = parameter.applies ? either(*parameter.applies, when) : when;
    }
  }

  // Where a parameter does not apply, all its values would give the same variant, so it is held at one.
  void hold_where_idle(Parameter& parameter, const Node& declaration) {
    const Node* otherwise = declaration.is_map() ? declaration.find("otherwise") : nullptr;
    if (!parameter.applies) {
      if (otherwise == nullptr) return;
      throw otherwise->error("'{}' always applies; list it under the 'parameters' of a case, or remove 'otherwise'",
                             parameter.name.str());
    }
    std::vector<Value> written;
    declaration.placing_errors([&] {
      for (const Expression& values : parameter.values) add_written_values(values, written);
    });
    if (otherwise == nullptr && written.empty()) {
      throw declaration.error("'{}' needs a value for where it does not apply: write {{values: ..., otherwise: 0}}",
                              parameter.name.str());
    }
    const Expression idle =
        otherwise != nullptr ? reader_.read_value(*otherwise, Sees::parameters, "'otherwise'") : Expression(written[0]);
    if (otherwise != nullptr && is_list(idle)) throw otherwise->error("'otherwise' takes one value");

    const Expression is_idle(Op::equal, {Expression::named(parameter.name), idle});
    space_.constraints.push_back(either(*parameter.applies, is_idle).from(declaration.origin));
    if (!names_in(idle).empty()) return;
    parameter.idle_value = evaluate(idle);
    parameter.idle_is_placeholder =
        std::ranges::none_of(written, [&](const Value& value) { return same_value(value, *parameter.idle_value); });
    if (!parameter.idle_is_placeholder) return;
    const Expression is_chosen(Op::not_equal, {Expression::named(parameter.name), idle});
    space_.constraints.push_back(implies(*parameter.applies, is_chosen).from(declaration.origin));
  }

  void add_rules(const Node& document, const std::vector<Node>& cases, std::string_view key, std::string_view what) {
    for (const Node& item : document.section(key).list())
      space_.constraints.push_back(reader_.read_condition(item, what));
    for (const Node& one_case : cases) {
      const Expression when = read_case_condition(one_case, space_);
      for (const Node& item : one_case.section(key).list())
        space_.constraints.push_back(implies(when, reader_.read_condition(item, what)).from(item.origin));
    }
  }

  Space& space_;
  ExpressionReader reader_;
};

}  // namespace

void read_rules(const Node& document, Space& space) { RuleReader(space).read(document); }

Expression read_case_condition(const Node& one_case, const Space& space) {
  one_case.allow_only({"when", "parameters", "constraints", "worth_trying", "steps"});
  return ExpressionReader(space).read_condition(one_case.at("when"), "the 'when' of a case");
}

}  // namespace memtune
