#include "header/program_writer.h"

#include <algorithm>
#include <bit>

#include "base/error.h"
#include "base/text.h"
#include "expression/element_type.h"
#include "runtime/program.h"

namespace memtune {
namespace {

// They lie on the caller's stack, at 16 bytes each.
constexpr std::size_t max_registers = 16384;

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

char32_t small_operand(std::uint64_t number) { return static_cast<char32_t>(2 * number + 1); }

Instructions instruction(unsigned code, const Instructions& operands) {
  return static_cast<char32_t>(code | operands.size() << runtime::detail::code_bits) + operands;
}

}  // namespace

char32_t ProgramWriter::compute(Op op, const Instructions& operands) {
  const auto [known, is_new] = computed_.try_emplace(instruction(static_cast<unsigned>(op), operands), 2 * registers_);
  if (!is_new) return known->second;
  if (++registers_ > max_registers)
    throw input_error("a header cannot compute over {} values for one variant", with_commas(max_registers));
  instructions_ += known->first;
  return known->second;
}

char32_t ProgramWriter::operand_for(const Value& literal) {
  using Kind = runtime::detail::Number::Kind;
  const auto kind = [](Kind which) { return small_operand(static_cast<unsigned>(which)); };
  if (const auto* word = std::get_if<Symbol>(&literal)) {
    const std::size_t position = std::ranges::find(words_, word->str()) - words_.begin();
    if (position == words_.size()) words_.push_back(word->str());
    const auto type = find_type(word->str());
    return compute(Op::literal, {kind(Kind::word), small_operand(position), small_operand(type ? size_of(*type) : 0)});
  }
  const auto* whole = std::get_if<std::int64_t>(&literal);
  if (whole != nullptr && *whole >= 0 && *whole <= INT32_MAX) return small_operand(*whole);
  const auto bits =
      whole != nullptr ? std::bit_cast<std::uint64_t>(*whole) : std::bit_cast<std::uint64_t>(to_real(literal));
  return compute(Op::literal, {kind(whole != nullptr ? Kind::whole : Kind::real), small_operand(bits >> 48),
                               small_operand(bits >> 24 & 0xffffff), small_operand(bits & 0xffffff)});
}

Instructions ProgramWriter::items_of(const Expression& list) {
  std::vector<GuardedItem> items;
  add_items(list, Expression(std::int64_t{1}), items);
  Instructions operands;
  for (const auto& [condition, item] : items) {
    const bool always = condition.op() == Op::literal;
    operands += always ? operand_for(item) : compute(Op::comprehension, {operand_for(condition), operand_for(item)});
  }
  return operands;
}

char32_t ProgramWriter::operand_for(const Expression& expression) {
  const Op op = expression.op();
  if (op == Op::literal) return operand_for(expression.literal());
  if (op == Op::name) return 2 * (std::ranges::find(inputs_, expression.symbol()) - inputs_.begin());
  if (op == Op::list || op == Op::comprehension || op == Op::range || op == Op::to_list) {
    throw input_error("the list '{}' stands where one value is needed", excerpt(to_string(expression)));
  }
  const auto parts = expression.operands();
  const bool is_extreme = op == Op::min || op == Op::max;
  Instructions on_list{small_operand(static_cast<unsigned>(op))};
  if (op == Op::contains || op == Op::index) {
    on_list += operand_for(parts[op == Op::contains ? 0 : 1]);
    return compute(Op::list, on_list + items_of(parts[op == Op::contains ? 1 : 0]));
  }
  if (op == Op::len || op == Op::sum || (is_extreme && parts.size() == 1))
    return compute(Op::list, on_list + items_of(parts[0]));
  Instructions operands;
  for (const Expression& part : parts) operands += operand_for(part);
  return is_extreme && parts.size() > 2 ? compute(Op::list, on_list + operands) : compute(op, operands);
}

void ProgramWriter::add_statement(unsigned code, const std::vector<Expression>& operands) {
  Instructions words;
  for (const Expression& value : operands) {
    const auto add = [&] { words += operand_for(value); };
    value.origin() == Symbol() ? add() : with_origin(value.origin().str(), add);
  }
  instructions_ += instruction(runtime::detail::first_statement + code, words);
}

}  // namespace memtune
