#include "expression/tuples.h"

#include <algorithm>

namespace memtune {
namespace {

Expression truth(bool value) { return Expression(std::int64_t{value}); }

// As a balanced tree, so that a long list stays within the limit on depth.
Expression joined(Op op, std::span<const Expression> terms) {
  if (terms.empty()) return truth(op == Op::logical_and);
  if (terms.size() == 1) return terms[0];
  return {op, {joined(op, terms.first(terms.size() / 2)), joined(op, terms.subspan(terms.size() / 2))}};
}

Expression comparison_of(Op op, const Expression& left, const Expression& right) {
  const Expression written(op, {left, right});
  return without_tuples(written).value_or(written);
}

Expression equality_of(std::span<const Expression> left, std::span<const Expression> right) {
  if (left.size() != right.size()) return truth(false);
  std::vector<Expression> terms;
  for (std::size_t i = 0; i < left.size(); ++i) terms.push_back(comparison_of(Op::equal, left[i], right[i]));
  return joined(Op::logical_and, terms);
}

// The first items that differ decide, and then the lengths.
Expression order_of(Op op, std::span<const Expression> left, std::span<const Expression> right) {
  const std::size_t common = std::min(left.size(), right.size());
  Expression order(op, {Expression(std::ssize(left)), Expression(std::ssize(right))});
  for (std::size_t i = common; i-- > 0;)
    order = {Op::conditional,
             {comparison_of(Op::equal, left[i], right[i]), order, comparison_of(op, left[i], right[i])}};
  return order;
}

std::optional<Expression> membership_of(const Expression& tuple, const Expression& list) {
  const auto parts = list.operands();
  const auto is_in = [&](const Expression& part) { return comparison_of(Op::contains, tuple, part); };
  switch (list.op()) {
    case Op::list: {
      std::vector<Expression> terms;
      for (const Expression& item : parts) terms.push_back(comparison_of(Op::equal, tuple, item));
      return joined(Op::logical_or, terms);
    }
    case Op::to_list: return is_in(parts[0]);
    case Op::add: return Expression(Op::logical_or, {is_in(parts[0]), is_in(parts[1])});
    case Op::conditional: return Expression(Op::conditional, {parts[0], is_in(parts[1]), is_in(parts[2])});
    case Op::comprehension: {
      // The tuple moves inside, where the variable must not hide any of its names.
      Symbol variable = list.symbol();
      const std::set<Symbol> taken = names_in(Expression(Op::list, {tuple, list}));
      while (taken.contains(variable)) variable = variable.str() + "_";
      const auto renamed = [&](const Expression& part) {
        return substitute(part,
                          [&](Symbol name) { return Expression::named(name == list.symbol() ? variable : name); });
      };
      const Expression matches(Op::comprehension,
                               {comparison_of(Op::equal, tuple, renamed(parts[0])), parts[1], renamed(parts[2])},
                               variable);
      return Expression(Op::contains, {truth(true), matches});
    }
    default: return std::nullopt;
  }
}

}  // namespace

std::optional<Expression> without_tuples(const Expression& expression) {
  const auto sides = expression.operands();
  if (sides.size() != 2 || sides[0].op() != Op::list) return std::nullopt;
  if (expression.op() == Op::contains) return membership_of(sides[0], sides[1]);
  if (sides[1].op() != Op::list) return std::nullopt;
  switch (expression.op()) {
    case Op::equal: return equality_of(sides[0].operands(), sides[1].operands());
    case Op::not_equal: return Expression(Op::logical_not, {equality_of(sides[0].operands(), sides[1].operands())});
    case Op::less:
    case Op::less_equal:
    case Op::greater:
    case Op::greater_equal: return order_of(expression.op(), sides[0].operands(), sides[1].operands());
    default: return std::nullopt;
  }
}

}  // namespace memtune
