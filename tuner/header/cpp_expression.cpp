#include "header/cpp_expression.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "expression/element_type.h"
#include "expression/operators.h"
#include "header/cpp_text.h"

namespace memtune {
namespace {

// Coarser than C++'s own levels, so that there are parentheses wherever a compiler would suggest them.
enum CppPrecedence { mixes_with_nothing, cpp_comparison, cpp_sum, cpp_product, cpp_prefix, cpp_atom };

struct GuardedItem {
  Expression condition;
  Expression item;
};

// Every item that a list may have, with the condition under which it has it. Errors count even in what is left out of
// the list, so each value that was only looked at leaves an item whose condition is false or invalid.
void add_items(const Expression& list, const Expression& condition, std::vector<GuardedItem>& items) {
  const auto operands = list.operands();
  const auto both = [](const Expression& a, const Expression& b) {
    return substitute({Op::logical_and, {a, b}}, Bindings());
  };
  const auto add = [&](const Expression& when, const Expression& item) {
    if (when.op() != Op::literal || is_true(when.literal())) items.push_back({when, item});
    if (items.size() > max_list_items) throw input_error("a list has over {} items", with_commas(max_list_items));
  };
  const auto look_at = [&](const Expression& when, const Expression& value) {
    add(both(when, {Op::not_equal, {value, value}}), Expression());
  };
  const Expression invalid(Op::divide, {Expression(), Expression()});
  if (list.op() == Op::list) {
    for (const Expression& item : operands) add(condition, item);
  } else if (list.op() == Op::to_list || list.op() == Op::add) {
    for (const Expression& part : operands) add_items(part, condition, items);
  } else if (list.op() == Op::conditional) {
    look_at(condition, operands[0]);
    add_items(operands[1], both(condition, operands[0]), items);
    add_items(operands[2], both(condition, {Op::logical_not, {operands[0]}}), items);
  } else if (list.op() == Op::comprehension) {
    std::vector<GuardedItem> sources;
    add_items(operands[1], condition, sources);
    for (const GuardedItem& source : sources) {
      const auto meaning = [&](Symbol name) {
        return name == list.symbol() ? std::optional(source.item) : std::nullopt;
      };
      look_at(source.condition, source.item);
      add(both(source.condition, substitute(operands[2], meaning)), substitute(operands[0], meaning));
    }
  } else if (list.op() != Op::range) {
    add(condition, invalid);
  } else if (names_in(list).empty()) {
    for (const Value& value : evaluate_list(list)) add(condition, Expression(value));
  } else {
    throw input_error("a header cannot compute '{}', whose length depends on the call; use a fixed range and a filter",
                      excerpt(to_string(list)));
  }
}

std::string_view function_for(Op op) {
  switch (op) {
    case Op::floor_divide: return "floor_div";
    case Op::power: return "pow";
    case Op::conditional: return "choose";
    case Op::contains: return "contains";
    case Op::index: return "item_at";
    case Op::comprehension: return "only_if";
    case Op::to_int: return "to_int";
    case Op::to_float: return "to_float";
    case Op::size_of: return "size_of";
    default: break;
  }
  const auto* function = std::ranges::find(functions, op, &Function::op);
  return function == functions.end() ? "" : function->spelling;
}

CppPrecedence cpp_precedence_of(const BinaryOperator& binary) {
  if (binary.op == Op::add || binary.op == Op::subtract) return cpp_sum;
  if (binary.op == Op::multiply || binary.op == Op::divide || binary.op == Op::modulo) return cpp_product;
  return binary.precedence == comparison_precedence ? cpp_comparison : mixes_with_nothing;
}

}  // namespace

std::size_t CppBody::intern(const Part& part) {
  const auto [entry, is_new] = numbers_.try_emplace(part, parts_.size());
  if (is_new) parts_.push_back(part);
  return entry->second;
}

// As a Part, a comprehension is one item with its condition.
std::size_t CppBody::intern_list(const Expression& list) {
  std::vector<GuardedItem> items;
  add_items(list, Expression(std::int64_t{1}), items);
  Part part{Op::list};
  for (const auto& [condition, item] : items) {
    const bool always = condition.op() == Op::literal;
    part.operands.push_back(always ? intern(item) : intern({Op::comprehension, {}, {intern(condition), intern(item)}}));
  }
  return intern(part);
}

std::size_t CppBody::intern(const Expression& expression) {
  const Op op = expression.op();
  if (op == Op::literal || op == Op::name) return intern({op, expression.literal()});
  if (op == Op::list || op == Op::comprehension || op == Op::range || op == Op::to_list) {
    throw input_error("the list '{}' stands where one value is needed", excerpt(to_string(expression)));
  }
  const auto operands = expression.operands();
  const bool is_extreme = op == Op::min || op == Op::max;
  if (is_extreme && operands.size() > 2) {
    return intern({op, {}, {intern_list({Op::list, {operands.begin(), operands.end()}})}});
  }
  const bool starts_with_list =
      op == Op::index || op == Op::len || op == Op::sum || (is_extreme && operands.size() == 1);
  Part part{op};
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const bool takes_list = i == 0 ? starts_with_list : op == Op::contains;
    part.operands.push_back(takes_list ? intern_list(operands[i]) : intern(operands[i]));
  }
  return intern(part);
}

void CppBody::suggest_name(Symbol name, const Expression& part) {
  if (part.operands().empty()) return;
  try {
    suggested_.try_emplace(intern(part), cpp_identifier(name.str()));
  } catch (const Error&) {
    return;  // It is an error only where a line uses it.
  }
}

void CppBody::add_line(std::string pattern, const std::vector<Expression>& values) {
  std::vector<std::size_t> numbers;
  for (const Expression& value : values) {
    try {
      numbers.push_back(intern(value));
    } catch (const Error& error) {
      if (value.origin() == Symbol()) throw;
      throw input_error("{}: {}", value.origin().str(), error.what());
    }
    count_use(numbers.back());
  }
  lines_.emplace_back(std::move(pattern), std::move(numbers));
}

void CppBody::count_use(std::size_t number) {
  if (++uses_[number] > 1) return;
  for (const std::size_t operand : parts_[number].operands) count_use(operand);
}

CppBody::Printed CppBody::print_in_place(const Part& part) {
  if (part.op == Op::name) return {inputs_.at(std::get<Symbol>(part.value)), cpp_atom};
  if (part.op == Op::literal) {
    const std::string text = cpp_literal(part.value);
    if (!std::holds_alternative<Symbol>(part.value)) return {text, text[0] == '-' ? cpp_prefix : cpp_atom};
    const auto type = find_type(to_string(part.value));
    return {fmt::format("Number({}, {})", text, type ? size_of(*type) : 0), cpp_atom};
  }
  std::vector<Printed> operands;
  std::vector<std::string> texts;
  texts.reserve(part.operands.size());
  for (const std::size_t operand : part.operands) texts.push_back(operands.emplace_back(print(operand)).text);
  if (part.op == Op::list) return {fmt::format("List{{{}}}", fmt::join(texts, ", ")), cpp_atom};
  // With nothing but literals, C++ would use its own arithmetic.
  if (std::ranges::all_of(part.operands, [&](std::size_t operand) { return parts_[operand].op == Op::literal; })) {
    operands[0] = {texts[0] = "Number(" + texts[0] + ")", cpp_atom};
  }
  if (const std::string_view function = function_for(part.op); !function.empty()) {
    return {fmt::format("{}({})", function, fmt::join(texts, ", ")), cpp_atom};
  }
  const auto operand = [&](std::size_t i, int least) {
    return operands[i].precedence < least ? "(" + texts[i] + ")" : texts[i];
  };
  if (operands.size() == 1) {
    return {(part.op == Op::negate    ? "-"
             : part.op == Op::bit_not ? "~"
                                      : "!") +
                operand(0, cpp_atom),
            part.op == Op::logical_not ? cpp_comparison : cpp_prefix};
  }
  const BinaryOperator& binary = *std::ranges::find(binary_operators, part.op, &BinaryOperator::op);
  const bool is_logical = part.op == Op::logical_and || part.op == Op::logical_or;
  const int precedence = cpp_precedence_of(binary);
  const int least = precedence == mixes_with_nothing && !is_logical ? cpp_prefix : precedence + 1;
  const std::string_view spelling = !is_logical ? binary.spelling : part.op == Op::logical_and ? "&&" : "||";
  return {fmt::format("{} {} {}", operand(0, precedence >= cpp_sum ? precedence : least), spelling, operand(1, least)),
          precedence};
}

CppBody::Printed CppBody::print(std::size_t number) {
  if (declared_.contains(number)) return {declared_.at(number), cpp_atom};
  const Part& part = parts_[number];
  Printed printed = print_in_place(part);
  const bool is_worth_a_name = suggested_.contains(number) || (uses_.at(number) > 1 && printed.text.size() > 16);
  if (part.op == Op::literal || part.op == Op::list || (part.op != Op::name && !is_worth_a_name)) return printed;
  std::string name = part.op == Op::name           ? cpp_identifier(to_string(part.value))
                     : suggested_.contains(number) ? suggested_.at(number)
                                                   : fmt::format("part_{}", declared_.size());
  std::ranges::replace(name, '.', '_');
  while (std::ranges::any_of(declared_, [&](const auto& other) { return other.second == name; })) name += '_';
  declarations_ += fmt::format("  const {} {} = {};\n", part.op == Op::name ? "Whole" : "auto", name, printed.text);
  return {declared_[number] = name, cpp_atom};
}

std::string CppBody::text() {
  std::string statements;
  for (const auto& [pattern, values] : lines_) {
    auto value = values.begin();
    statements += "  ";
    for (const char c : pattern) statements += c == '$' ? print(*value++).text : std::string(1, c);
    statements += '\n';
  }
  return declarations_ + statements;
}

}  // namespace memtune
