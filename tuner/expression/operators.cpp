#include "expression/operators.h"

#include <cmath>
#include <numeric>

#include "base/error.h"
#include "expression/element_type.h"

namespace memtune {
namespace {

using Integer = std::int64_t;
__extension__ using WideInteger = __int128;

Error overflow() { return input_error("the result overflows a 64-bit integer"); }
Error division_by_zero() { return input_error("division by zero"); }

Integer narrowed(WideInteger wide) {
  if (wide < INT64_MIN || wide > INT64_MAX) throw overflow();
  return static_cast<Integer>(wide);
}

double finite(double real) {
  if (!std::isfinite(real)) throw input_error("the result is not a finite number");
  return real;
}

// The quotient rounded down and the remainder with the divisor's sign.
std::pair<WideInteger, Integer> divide_down(Integer a, Integer b) {
  if (b == 0) throw division_by_zero();
  if (b == -1) return {-WideInteger{a}, 0};
  const Integer remainder = a % b;
  if (remainder != 0 && (remainder < 0) != (b < 0)) return {a / b - 1, remainder + b};
  return {a / b, remainder};
}

Integer divide_up(Integer a, Integer b) {
  const auto [quotient, remainder] = divide_down(a, b);
  return narrowed(quotient + (remainder != 0 ? 1 : 0));
}

Integer integer_power(Integer base, Integer exponent) {
  Integer result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) result = narrowed(WideInteger{result} * base);
    if (exponent > 1) base = narrowed(WideInteger{base} * base);
  }
  return result;
}

Value compute_reals(Op op, double a, double b) {
  if (op == Op::add) return finite(a + b);
  if (op == Op::subtract) return finite(a - b);
  if (op == Op::multiply) return finite(a * b);
  if (op == Op::power) return finite(std::pow(a, b));
  if (op != Op::divide && op != Op::floor_divide && op != Op::modulo) {
    throw input_error("this operation needs integers, and was given {} and {}", a, b);
  }
  if (b == 0) throw division_by_zero();
  if (op == Op::divide) return finite(a / b);
  const double truncated = std::fmod(a, b);
  const bool wraps = truncated != 0 && (truncated < 0) != (b < 0);
  if (op == Op::modulo) return wraps ? truncated + b : truncated;
  return finite(std::round((a - truncated) / b) - (wraps ? 1 : 0));
}

Value compute_integers(Op op, Integer a, Integer b) {
  if ((op == Op::shift_left || op == Op::shift_right) && b < 0) throw input_error("a shift by a negative count");
  switch (op) {
    case Op::add: return narrowed(WideInteger{a} + b);
    case Op::subtract: return narrowed(WideInteger{a} - b);
    case Op::multiply: return narrowed(WideInteger{a} * b);
    case Op::floor_divide: return narrowed(divide_down(a, b).first);
    case Op::modulo: return divide_down(a, b).second;
    case Op::ceil_div: return divide_up(a, b);
    case Op::round_up: return narrowed(WideInteger{divide_up(a, b)} * b);
    case Op::gcd: return narrowed(std::gcd(a < 0 ? -std::uint64_t(a) : a, b < 0 ? -std::uint64_t(b) : b));
    case Op::shift_left: return narrowed(WideInteger{a} << std::min<Integer>(b, 64));
    case Op::shift_right: return a >> std::min<Integer>(b, 63);
    case Op::bit_and: return a & b;
    case Op::bit_or: return a | b;
    case Op::bit_xor: return a ^ b;
    default: break;
  }
  if (op == Op::power && b >= 0) return integer_power(a, b);
  return compute_reals(op, static_cast<double>(a), static_cast<double>(b));
}

bool is_less(const Value& a, const Value& b) {
  if (a.index() == b.index()) return a < b;
  const auto exact = [](const Value& value) -> long double {
    if (const auto* integer = std::get_if<Integer>(&value)) return *integer;
    return to_real(value);
  };
  return exact(a) < exact(b);
}

}  // namespace

Value compute(Op op, const Value& operand) {
  const auto* integer = std::get_if<Integer>(&operand);
  switch (op) {
    case Op::logical_not: return Integer{!is_true(operand)};
    case Op::size_of: return Integer{size_of(to_type(operand))};
    case Op::negate: return integer != nullptr ? Value(narrowed(-WideInteger{*integer})) : Value(-to_real(operand));
    case Op::abs: return to_real(operand) < 0 ? compute(Op::negate, operand) : operand;
    case Op::bit_not: return compute(Op::bit_xor, operand, Integer{-1});
    case Op::to_float: return to_real(operand);
    case Op::sqrt: return finite(std::sqrt(to_real(operand)));
    case Op::log2: return finite(std::log2(to_real(operand)));
    default: break;
  }
  if (integer != nullptr) return operand;
  const double real = to_real(operand);
  return to_integer(op == Op::ceil ? std::ceil(real) : op == Op::floor ? std::floor(real) : std::trunc(real));
}

Value compute(Op op, const Value& left, const Value& right) {
  switch (op) {
    case Op::equal: return Integer{same_value(left, right)};
    case Op::not_equal: return Integer{!same_value(left, right)};
    case Op::less: return Integer{is_less(left, right)};
    case Op::greater: return Integer{is_less(right, left)};
    case Op::less_equal: return Integer{!is_less(right, left)};
    case Op::greater_equal: return Integer{!is_less(left, right)};
    case Op::min: return is_less(right, left) ? right : left;
    case Op::max: return is_less(left, right) ? right : left;
    default: break;
  }
  const auto* a = std::get_if<Integer>(&left);
  const auto* b = std::get_if<Integer>(&right);
  if (a != nullptr && b != nullptr) return compute_integers(op, *a, *b);
  // A true division such as n / 2 often feeds these, and is meant as the whole number that it is.
  if (op == Op::ceil_div || op == Op::round_up) return compute_integers(op, to_integer(left), to_integer(right));
  return compute_reals(op, to_real(left), to_real(right));
}

}  // namespace memtune
