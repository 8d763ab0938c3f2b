// What each Op computes from single values. The tuner's evaluator and a header's programs both go through apply().
#pragma once

#include "number.h"
#include "op.h"

namespace memtune {
namespace runtime {
namespace detail {

// Nearly all of a plan is made of these, so they are inlined where they are called.
[[gnu::always_inline]] inline Whole apply_to_wholes(Op op, Whole a, Whole b, bool& is_done) {
  is_done = true;
  switch (op) {
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::floor_divide: return floor_div(a, b);
    case Op::modulo: return a % b;
    case Op::ceil_div: return ceil_div(a, b);
    case Op::shift_left: return a << b;
    case Op::less: return a < b;
    case Op::less_equal: return a <= b;
    case Op::greater: return a > b;
    case Op::greater_equal: return a >= b;
    case Op::equal: return a == b;
    case Op::logical_and: return a && b;
    case Op::logical_or: return a || b;
    case Op::min: return min(a, b);
    case Op::max: return max(a, b);
    default: is_done = false; return {};
  }
}

// An operation on one value takes no notice of `b`.
[[gnu::cold]] inline Number apply_to_any(Op op, Number a, Number b) {
  switch (op) {
    case Op::negate: return -a;
    case Op::bit_not: return ~a;
    case Op::logical_not: return !a;
    case Op::add: return a + b;
    case Op::subtract: return a - b;
    case Op::multiply: return a * b;
    case Op::divide: return a / b;
    case Op::floor_divide: return floor_div(a, b);
    case Op::modulo: return a % b;
    case Op::power: return pow(a, b);
    case Op::shift_left: return a << b;
    case Op::shift_right: return a >> b;
    case Op::bit_and: return a & b;
    case Op::bit_or: return a | b;
    case Op::bit_xor: return a ^ b;
    case Op::less: return a < b;
    case Op::less_equal: return a <= b;
    case Op::greater: return a > b;
    case Op::greater_equal: return a >= b;
    case Op::equal: return a == b;
    case Op::not_equal: return a != b;
    case Op::logical_and: return a && b;
    case Op::logical_or: return a || b;
    case Op::min: return min(a, b);
    case Op::max: return max(a, b);
    case Op::abs: return abs(a);
    case Op::to_int: return to_int(a);
    case Op::to_float: return to_float(a);
    case Op::ceil: return ceil(a);
    case Op::floor: return floor(a);
    case Op::sqrt: return sqrt(a);
    case Op::log2: return log2(a);
    case Op::gcd: return gcd(a, b);
    case Op::ceil_div: return ceil_div(a, b);
    case Op::round_up: return round_up(a, b);
    case Op::size_of: return size_of(a);
    default: return {};
  }
}

[[gnu::always_inline]] inline Number apply(Op op, Number a, Number b) {
  bool is_done = false;
  const Whole result = are_whole(a, b) ? apply_to_wholes(op, a.whole, b.whole, is_done) : Whole();
  return is_done ? Number(result) : apply_to_any(op, a, b);
}

}  // namespace detail
}  // namespace runtime
}  // namespace memtune
