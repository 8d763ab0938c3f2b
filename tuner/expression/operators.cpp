#include "expression/operators.h"

#include "base/error.h"
#include "expression/element_type.h"
#include "runtime/operations.h"

namespace memtune {
namespace {

using runtime::detail::Number;

[[gnu::always_inline]] inline Number number_of(const Value& value) {
  if (const auto* integer = std::get_if<std::int64_t>(&value)) return static_cast<long long>(*integer);
  if (const auto* real = std::get_if<double>(&value)) return *real;
  return {std::get<Symbol>(value).str().c_str(), 0};
}

// The runtime says only that there is no result. This finds the reason.
[[noreturn]] void throw_reason(Op op, const Value& left, const Value& right) {
  const double a = to_real(left);
  const double b = to_real(right);
  const bool rounds_up = op == Op::ceil_div || op == Op::round_up;
  const bool are_integers = std::holds_alternative<std::int64_t>(left) && std::holds_alternative<std::int64_t>(right);
  const bool shifts = op == Op::shift_left || op == Op::shift_right;
  if (rounds_up) {
    to_integer(left);
    to_integer(right);
  }
  if (b == 0 && (rounds_up || op == Op::divide || op == Op::floor_divide || op == Op::modulo))
    throw input_error("division by zero");
  if (!are_integers &&
      (shifts || op == Op::gcd || op == Op::bit_and || op == Op::bit_or || op == Op::bit_xor || op == Op::bit_not))
    throw input_error("this operation needs integers, and was given {} and {}", a, b);
  if (shifts && b < 0) throw input_error("a shift by a negative count");
  const bool gives_real = op == Op::sqrt || op == Op::log2 || (op == Op::power && b < 0);
  const bool gives_integer =
      rounds_up || op == Op::ceil || op == Op::floor || op == Op::to_int || (are_integers && !gives_real);
  throw input_error("the result {}", gives_integer ? "overflows a 64-bit integer" : "is not a finite number");
}

}  // namespace

Value compute(Op op, const Value& operand) {
  if (op == Op::size_of) return std::int64_t{size_of(to_type(operand))};
  return compute(op, operand, operand);
}

Value compute(Op op, const Value& left, const Value& right) {
  // Words are interned, so this is quicker than the runtime's comparison of their text.
  if (op == Op::equal || op == Op::not_equal) return std::int64_t{same_value(left, right) == (op == Op::equal)};
  const Number result = runtime::detail::apply(op, number_of(left), number_of(right));
  if (result.is_whole()) return std::int64_t{result.whole};
  if (result.is_numeric()) return result.real;
  if (result.is_valid()) return Symbol(result.word);
  throw_reason(op, left, right);
}

}  // namespace memtune
