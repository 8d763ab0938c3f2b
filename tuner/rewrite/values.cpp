#include "rewrite/values.h"

#include <algorithm>
#include <bit>
#include <cmath>

namespace memtune {
namespace {

// Index arithmetic stays far below these. A hash function would otherwise multiply out to millions of terms.
constexpr std::size_t most_terms = 32;
constexpr std::size_t most_factors = 5;
// More zeros are of no use, and with fewer than a 16-bit number has, a remainder never reaches the sign.
constexpr int most_useful_zeros = 12;
// A double holds whole numbers exactly up to here.
constexpr double largest_exact = 0x1p52;

std::uint64_t wrapped_to(std::uint64_t number, int bits) { return bits == 64 ? number : number & ((1ULL << bits) - 1); }

int zeros_of(std::uint64_t number, int bits) { return std::min(std::countr_zero(number), bits); }

bool fits_signed(double least, double most, int bits) {
  const double limit = std::min(std::ldexp(1, bits - 1), largest_exact);
  return least >= -limit && most < limit;
}

ValueFacts with_common_zeros(const ValueFacts& a, const ValueFacts& b) {
  return {.zeros = std::min(a.zeros, b.zeros), .likely_zeros = std::min(a.likely_zeros, b.likely_zeros)};
}

}  // namespace

std::int64_t as_signed(std::uint64_t number, int bits) {
  return static_cast<std::int64_t>(number << (64 - bits)) >> (64 - bits);
}

ValueId Values::keep(Formula formula) {
  std::vector<ValueId> parts = formula.operands;
  if (formula.op != ValueOp::leaf && formula.op != ValueOp::source) {
    std::vector<std::uint64_t> key{static_cast<std::uint64_t>(formula.op), static_cast<std::uint64_t>(formula.bits),
                                   formula.constant};
    key.insert(key.end(), formula.operands.begin(), formula.operands.end());
    for (const auto& [factors, coefficient] : formula.terms) {
      key.insert(key.end(), {coefficient, factors.size()});
      key.insert(key.end(), factors.begin(), factors.end());
      parts.insert(parts.end(), factors.begin(), factors.end());
    }
    const auto [place, is_new] = known_.try_emplace(std::move(key), next_id());
    if (!is_new) return place->second;
  }
  if (formula.op == ValueOp::sum) formula.facts = facts_of_sum(formula);
  ValueFacts& facts = formula.facts;
  if (!fits_signed(facts.least, facts.most, formula.bits)) {
    facts.least = -std::ldexp(1, formula.bits - 1);
    facts.most = std::ldexp(1, formula.bits - 1) - 1;
  }
  facts.zeros = std::clamp(facts.zeros, 0, formula.bits);
  facts.likely_zeros = std::clamp(facts.likely_zeros, facts.zeros, formula.bits);
  if (formula.op == ValueOp::leaf) formula.latest_leaf = next_id();
  for (const ValueId part : parts) {
    formula.latest_leaf = std::max(formula.latest_leaf, formulas_[part].latest_leaf);
    facts.follows_thread = facts.follows_thread || formulas_[part].facts.follows_thread;
  }
  formulas_.push_back(std::move(formula));
  return next_id() - 1;
}

ValueFacts Values::facts_of_sum(const Formula& sum) const {
  const auto number = static_cast<double>(as_signed(sum.constant, sum.bits));
  ValueFacts total{zeros_of(sum.constant, sum.bits), zeros_of(sum.constant, sum.bits), number, number};
  bool is_exact = std::fabs(number) < largest_exact;
  for (const auto& [factors, coefficient] : sum.terms) {
    const auto scale = static_cast<double>(as_signed(coefficient, sum.bits));
    ValueFacts term{zeros_of(coefficient, sum.bits), zeros_of(coefficient, sum.bits), scale, scale};
    for (const ValueId factor : factors) {
      const ValueFacts& facts = formulas_[factor].facts;
      const auto [least, most] = std::minmax(
          {term.least * facts.least, term.least * facts.most, term.most * facts.least, term.most * facts.most});
      term = {term.zeros + facts.zeros, term.likely_zeros + facts.likely_zeros, least, most};
    }
    total = {std::min(total.zeros, term.zeros), std::min(total.likely_zeros, term.likely_zeros),
             total.least + term.least, total.most + term.most};
    is_exact = is_exact && fits_signed(term.least, term.most, 64) && fits_signed(total.least, total.most, 64);
  }
  return is_exact ? total : with_common_zeros(total, total);
}

ValueId Values::operation(ValueOp op, int bits, std::vector<ValueId> operands, ValueFacts facts) {
  if (bits > 1 && facts.least == facts.most) return constant(bits, static_cast<std::int64_t>(facts.least));
  return keep({.op = op, .bits = bits, .operands = std::move(operands), .facts = facts});
}

ValueId Values::constant(int bits, std::uint64_t number) { return sum(bits, {}, number); }

ValueId Values::leaf(int bits, std::string name, ValueFacts facts) {
  return keep({.op = ValueOp::leaf, .bits = bits, .text = std::move(name), .facts = facts});
}

ValueId Values::source(int bits, const std::string& instruction, ValueFacts facts) {
  if (facts.least == facts.most) return constant(bits, static_cast<std::int64_t>(facts.least));
  // One load of a parameter can fill registers of different widths.
  const std::string key = std::to_string(bits) + ' ' + std::to_string(facts.zeros) + instruction;
  const auto [place, is_new] = sources_.try_emplace(key, next_id());
  if (is_new) keep({.op = ValueOp::source, .bits = bits, .text = instruction, .facts = facts});
  return place->second;
}

ValueId Values::sum(int bits, Formula::Terms terms, std::uint64_t number) {
  for (auto term = terms.begin(); term != terms.end();) {
    term->second = wrapped_to(term->second, bits);
    term = term->second == 0 ? terms.erase(term) : std::next(term);
  }
  number = wrapped_to(number, bits);
  if (number == 0 && terms.size() == 1 && terms.begin()->first.size() == 1 && terms.begin()->second == 1)
    return terms.begin()->first[0];
  return keep({.bits = bits, .terms = std::move(terms), .constant = number});
}

Formula::Terms Values::terms_of(ValueId value) const {
  return formulas_[value].op == ValueOp::sum ? formulas_[value].terms : Formula::Terms{{{value}, 1}};
}

std::uint64_t Values::constant_of(ValueId value) const { return formulas_[value].constant; }

std::optional<std::int64_t> Values::as_constant(ValueId value) const {
  const Formula& formula = formulas_[value];
  if (formula.op != ValueOp::sum || !formula.terms.empty()) return std::nullopt;
  return as_signed(formula.constant, formula.bits);
}

Values::Parts Values::without_constant(ValueId value) {
  const Formula& formula = formulas_[value];
  if (formula.constant == 0) return {value, 0};
  return {sum(formula.bits, formula.terms, 0), as_signed(formula.constant, formula.bits)};
}

Values::Parts Values::rounded_down(ValueId value, int zeros) {
  const Formula& formula = formulas_[value];
  const std::uint64_t low = wrapped_to(formula.constant, std::min(zeros, most_useful_zeros));
  if (low == 0) return {value, 0};
  return {sum(formula.bits, formula.terms, formula.constant - low), static_cast<std::int64_t>(low)};
}

ValueId Values::add(ValueId a, ValueId b) {
  Formula::Terms terms = terms_of(a);
  for (const auto& [factors, coefficient] : terms_of(b)) terms[factors] += coefficient;
  // A factor may itself be a sum, which is then not multiplied out.
  if (terms.size() > most_terms && !as_constant(a) && !as_constant(b)) {
    terms = {{{without_constant(a).rest}, 1}};
    ++terms[{without_constant(b).rest}];
  }
  return sum(formulas_[a].bits, std::move(terms), constant_of(a) + constant_of(b));
}

ValueId Values::multiply(ValueId a, ValueId b) {
  const int bits = formulas_[a].bits;
  Formula::Terms left = terms_of(a);
  Formula::Terms right = terms_of(b);
  left[{}] = constant_of(a);
  right[{}] = constant_of(b);
  Formula::Terms terms;
  bool is_too_large = false;
  for (const auto& [left_factors, left_coefficient] : left) {
    for (const auto& [right_factors, right_coefficient] : right) {
      if (left_coefficient == 0 || right_coefficient == 0) continue;
      std::vector<ValueId> factors;
      std::ranges::merge(left_factors, right_factors, std::back_inserter(factors));
      is_too_large = is_too_large || factors.size() > most_factors;
      terms[factors] += left_coefficient * right_coefficient;
    }
  }
  terms.erase(std::vector<ValueId>());
  if ((is_too_large || terms.size() > most_terms) && !as_constant(a) && !as_constant(b))
    return sum(bits, {{{std::min(a, b), std::max(a, b)}, 1}}, 0);
  return sum(bits, std::move(terms), constant_of(a) * constant_of(b));
}

ValueId Values::extend(ValueId value, int bits, bool is_signed) {
  const Formula& formula = formulas_[value];
  if (formula.op == ValueOp::zero_extend || (formula.op == ValueOp::sign_extend && is_signed))
    return extend(formula.operands[0], bits, formula.op == ValueOp::sign_extend);
  ValueFacts facts = formula.facts;
  if (is_signed || facts.least >= 0) return operation(ValueOp::sign_extend, bits, {value}, facts);
  facts.least = 0;
  facts.most = std::ldexp(1, formula.bits) - 1;
  return operation(ValueOp::zero_extend, bits, {value}, facts);
}

ValueId Values::resize(ValueId value, int bits, bool is_signed) {
  const int from = formulas_[value].bits;
  if (bits == from) return value;
  if (const auto number = as_constant(value)) return constant(bits, is_signed ? *number : constant_of(value));
  const auto [rest, number] = without_constant(value);
  const Formula& formula = formulas_[rest];
  if (bits < from) {
    const bool was_extended = formula.op == ValueOp::sign_extend || formula.op == ValueOp::zero_extend;
    return plus(was_extended ? resize(formula.operands[0], bits, formula.op == ValueOp::sign_extend)
                             : operation(ValueOp::truncate, bits, {rest}, formula.facts),
                number);
  }
  // The constant may be added afterwards if adding it cannot overflow: by the range, or because it carries nothing.
  const double least = formula.facts.least + static_cast<double>(number);
  if (fits_signed(least, formula.facts.most + static_cast<double>(number), from) && (is_signed || least >= 0))
    return plus(extend(rest, bits, true), number);
  const auto [round, low] = rounded_down(value, formula.facts.zeros);
  return plus(extend(round, bits, is_signed), low);
}

ValueId Values::shift_right(ValueId value, int count, bool is_signed) {
  const int bits = formulas_[value].bits;
  if (count == 0) return value;
  if (const auto number = as_constant(value))
    return constant(bits, is_signed ? static_cast<std::uint64_t>(*number >> count) : constant_of(value) >> count);
  const auto [round, low] = rounded_down(value, zeros_without_constant(value));
  ValueFacts facts = formulas_[round].facts;
  is_signed = is_signed && facts.least < 0;
  const bool keeps_range = (is_signed || facts.least >= 0) && fits_signed(facts.least, facts.most, bits);
  facts = {facts.zeros - count, facts.likely_zeros - count,
           keeps_range ? std::floor(std::ldexp(facts.least, -count))
           : is_signed ? -std::ldexp(1, bits - 1 - count)
                       : 0,
           keeps_range ? std::floor(std::ldexp(facts.most, -count)) : std::ldexp(1, bits - count) - 1};
  return plus(
      operation(is_signed ? ValueOp::shift_signed : ValueOp::shift_unsigned, bits, {round, constant(32, count)}, facts),
      low >> count);
}

ValueId Values::bitwise(ValueOp op, ValueId a, ValueId b) {
  const int bits = formulas_[a].bits;
  const auto apply = [&](std::uint64_t x, std::uint64_t y) {
    return op == ValueOp::bit_and ? x & y : op == ValueOp::bit_or ? x | y : x ^ y;
  };
  if (as_constant(a) && as_constant(b)) return constant(bits, apply(constant_of(a), constant_of(b)));
  if (as_constant(a)) std::swap(a, b);
  // The low bits of both are constants, and the others are combined once for all the copies.
  const int zeros = std::min(zeros_without_constant(a), zeros_without_constant(b));
  const auto [left, left_low] = rounded_down(a, zeros);
  const auto [right, right_low] = rounded_down(b, zeros);
  const auto low = static_cast<std::int64_t>(apply(left_low, right_low));
  if (as_constant(right) == 0) return plus(op == ValueOp::bit_and ? right : left, low);
  const ValueFacts& x = formulas_[left].facts;
  const ValueFacts& y = formulas_[right].facts;
  ValueFacts facts = with_common_zeros(x, y);
  if (op == ValueOp::bit_and) {
    facts = {std::max(x.zeros, y.zeros), std::max(x.likely_zeros, y.likely_zeros)};
    if (x.least >= 0 || y.least >= 0) facts.least = 0;
    for (const ValueFacts* each : {&x, &y})
      facts.most = each->least >= 0 ? std::min(facts.most, each->most) : facts.most;
  }
  return plus(operation(op, bits, {std::min(left, right), std::max(left, right)}, facts), low);
}

ValueId Values::extreme(ValueOp op, ValueId a, ValueId b) {
  const bool is_signed = op == ValueOp::min_signed || op == ValueOp::max_signed;
  const bool is_min = op == ValueOp::min_signed || op == ValueOp::min_unsigned;
  if (as_constant(less(a, b, is_signed)) == 0) return is_min ? b : a;
  if (as_constant(less(b, a, is_signed)) == 0) return is_min ? a : b;
  const ValueFacts& x = formulas_[a].facts;
  const ValueFacts& y = formulas_[b].facts;
  ValueFacts facts = with_common_zeros(x, y);
  if (is_signed) {
    facts.least = is_min ? std::min(x.least, y.least) : std::max(x.least, y.least);
    facts.most = is_min ? std::min(x.most, y.most) : std::max(x.most, y.most);
  }
  return operation(op, formulas_[a].bits, {std::min(a, b), std::max(a, b)}, facts);
}

ValueId Values::select(ValueId condition, ValueId a, ValueId b) {
  if (const auto known = as_constant(condition); known || a == b) return known == 0 ? b : a;
  if (formulas_[a].bits == 1) return any({all({condition, a}), all({negate(condition), b})});
  if (formulas_[condition].op == ValueOp::negation) return select(negate(condition), b, a);
  const ValueFacts& x = formulas_[a].facts;
  const ValueFacts& y = formulas_[b].facts;
  ValueFacts facts = with_common_zeros(x, y);
  facts.least = std::min(x.least, y.least);
  facts.most = std::max(x.most, y.most);
  return operation(ValueOp::select, formulas_[a].bits, {condition, a, b}, facts);
}

ValueId Values::less_exactly(ValueId a, ValueId b, bool is_signed) {
  if (as_constant(a) && as_constant(b))
    return truth(is_signed ? *as_constant(a) < *as_constant(b) : constant_of(a) < constant_of(b));
  if (a == b) return truth(false);
  const ValueFacts& x = formulas_[a].facts;
  const ValueFacts& y = formulas_[b].facts;
  const bool knows_ranges = fits_signed(x.least, x.most, 64) && fits_signed(y.least, y.most, 64);
  if (knows_ranges && (is_signed || (x.least >= 0 && y.least >= 0))) {
    if (x.most < y.least) return truth(true);
    if (x.least >= y.most) return truth(false);
  }
  const ValueOp op = is_signed ? ValueOp::less_signed : ValueOp::less_unsigned;
  // Where b < n is assumed, n - 1 is not less than b; and if both are multiples of eight, nor is n - 8.
  for (const ValueId assumed : assumed_) {
    const Formula& known = formulas_[assumed];
    if (known.op != op || known.operands[0] != b) continue;
    const int zeros = std::min({y.zeros, formulas_[known.operands[1]].facts.zeros, most_useful_zeros});
    const std::int64_t gap = as_constant(subtract(known.operands[1], a)).value_or(-1);
    if (gap >= 0 && gap <= 1 << zeros) return truth(false);
  }
  return as_assumed(operation(op, 1, {a, b}));
}

ValueId Values::as_assumed(ValueId predicate) {
  if (std::ranges::count(assumed_, predicate) > 0) return truth(true);
  return std::ranges::count(assumed_, negate(predicate)) > 0 ? truth(false) : predicate;
}

// Of two multiples of eight, each with a little added, the multiples decide unless they are equal. So eight copies'
// tests against a round size become one.
ValueId Values::less(ValueId a, ValueId b, bool is_signed) {
  const int zeros = std::min(zeros_without_constant(a), zeros_without_constant(b));
  const auto [left, left_low] = rounded_down(a, zeros);
  const auto [right, right_low] = rounded_down(b, zeros);
  return left_low < right_low ? negate(less_exactly(right, left, is_signed)) : less_exactly(left, right, is_signed);
}

ValueId Values::equal(ValueId a, ValueId b) {
  const int zeros = std::min(zeros_without_constant(a), zeros_without_constant(b));
  const auto [left, left_low] = rounded_down(a, zeros);
  const auto [right, right_low] = rounded_down(b, zeros);
  if (left_low != right_low) return truth(false);
  if (const auto difference = as_constant(subtract(left, right))) return truth(difference == 0);
  return as_assumed(operation(ValueOp::equal, 1, {std::min(left, right), std::max(left, right)}));
}

ValueId Values::negate(ValueId predicate) {
  if (const auto known = as_constant(predicate)) return truth(*known == 0);
  if (formulas_[predicate].op == ValueOp::negation) return formulas_[predicate].operands[0];
  return operation(ValueOp::negation, 1, {predicate});
}

ValueId Values::all(const std::vector<ValueId>& predicates) {
  std::vector<ValueId> parts;
  for (const ValueId predicate : predicates) {
    const Formula& formula = formulas_[predicate];
    if (as_constant(predicate) == 0) return predicate;
    if (formula.op == ValueOp::all) parts.insert(parts.end(), formula.operands.begin(), formula.operands.end());
    if (formula.op != ValueOp::all && formula.op != ValueOp::sum) parts.push_back(predicate);
  }
  std::ranges::sort(parts);
  parts.erase(std::unique(parts.begin(), parts.end()), parts.end());
  const auto is_part = [&](ValueId predicate) { return std::ranges::binary_search(parts, predicate); };
  for (const ValueId part : parts) {
    if (formulas_[part].op != ValueOp::negation) continue;
    const ValueId denied = formulas_[part].operands[0];
    if (is_part(denied) ||
        (formulas_[denied].op == ValueOp::all && std::ranges::all_of(formulas_[denied].operands, is_part)))
      return truth(false);
  }
  return parts.empty() ? truth(true) : parts.size() == 1 ? parts[0] : operation(ValueOp::all, 1, parts);
}

ValueId Values::any(std::vector<ValueId> predicates) {
  for (ValueId& predicate : predicates) predicate = negate(predicate);
  return negate(all(predicates));
}

}  // namespace memtune
