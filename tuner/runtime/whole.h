// Python's arithmetic on 64-bit integers. What would be an error there, such as an overflow, gives an invalid Whole,
// and so does everything whose value depends on one.
#pragma once

#include <type_traits>

namespace memtune {
namespace runtime {
namespace detail {

struct Whole {
  long long value = 0;
  bool is_valid = false;

  Whole() = default;
  template <typename Integer, typename = std::enable_if_t<std::is_integral_v<Integer>>>
  Whole(Integer number, bool valid = true) : value(number), is_valid(valid) {}

  bool is_true() const { return is_valid && value != 0; }
};

inline Whole result_of(Whole a, Whole b, long long value, bool fails = false) {
  return {value, a.is_valid && b.is_valid && !fails};
}

inline Whole operator+(Whole a, Whole b) {
  const bool overflows = __builtin_add_overflow(a.value, b.value, &a.value);
  return result_of(a, b, a.value, overflows);
}
inline Whole operator-(Whole a, Whole b) {
  const bool overflows = __builtin_sub_overflow(a.value, b.value, &a.value);
  return result_of(a, b, a.value, overflows);
}
inline Whole operator*(Whole a, Whole b) {
  const bool overflows = __builtin_mul_overflow(a.value, b.value, &a.value);
  return result_of(a, b, a.value, overflows);
}
inline Whole operator-(Whole a) { return 0 - a; }

// The remainder has the divisor's sign, and the quotient is rounded down.
template <typename T>
bool wraps(T remainder, T divisor) {
  return remainder != 0 && (remainder < 0) != (divisor < 0);
}
inline Whole operator%(Whole a, Whole b) {
  if (b.value == 0 || b.value == -1) return result_of(a, b, 0, b.value == 0);
  const long long remainder = a.value % b.value;
  return result_of(a, b, wraps(remainder, b.value) ? remainder + b.value : remainder);
}
inline Whole floor_div(Whole a, Whole b) {
  if (b.value == 0 || b.value == -1) return b.value == 0 ? Whole() : a * b;
  return result_of(a, b, a.value / b.value - wraps(a.value % b.value, b.value));
}
inline Whole ceil_div(Whole a, Whole b) { return floor_div(a, b) + (a % b).is_true(); }
inline Whole round_up(Whole a, Whole b) { return ceil_div(a, b) * b; }

inline Whole operator<<(Whole a, Whole b) {
  if (b.value < 0 || (b.value > 63 && a.value != 0)) return {};
  const bool overflows = __builtin_mul_overflow(a.value, 1ULL << (b.value & 63), &a.value);
  return result_of(a, b, a.value, overflows);
}
inline Whole operator>>(Whole a, Whole b) {
  return b.value < 0 ? Whole() : result_of(a, b, a.value >> (b.value > 63 ? 63 : b.value));
}
inline Whole operator&(Whole a, Whole b) { return result_of(a, b, a.value & b.value); }
inline Whole operator|(Whole a, Whole b) { return result_of(a, b, a.value | b.value); }
inline Whole operator^(Whole a, Whole b) { return result_of(a, b, a.value ^ b.value); }
inline Whole operator~(Whole a) { return a ^ -1; }

inline Whole choose(Whole condition, Whole yes, Whole no) {
  return condition.value != 0 ? result_of(condition, yes, yes.value) : result_of(condition, no, no.value);
}
inline Whole operator!(Whole a) { return {a.value == 0, a.is_valid}; }
inline Whole operator&&(Whole a, Whole b) { return choose(a, b, a); }
inline Whole operator||(Whole a, Whole b) { return choose(a, a, b); }

inline Whole operator<(Whole a, Whole b) { return result_of(a, b, a.value < b.value); }
inline Whole operator>(Whole a, Whole b) { return b < a; }
inline Whole operator<=(Whole a, Whole b) { return !(b < a); }
inline Whole operator>=(Whole a, Whole b) { return !(a < b); }
inline Whole operator!=(Whole a, Whole b) { return result_of(a, b, a.value != b.value); }
inline Whole operator==(Whole a, Whole b) { return !(a != b); }

inline Whole min(Whole a, Whole b) { return result_of(a, b, b.value < a.value ? b.value : a.value); }
inline Whole max(Whole a, Whole b) { return result_of(a, b, a.value < b.value ? b.value : a.value); }

}  // namespace detail
}  // namespace runtime
}  // namespace memtune
