// The rest of the arithmetic of a space file's expressions: on values that may also be reals or words. As with a Whole,
// an error gives an invalid Number.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>

#include "whole.h"

namespace memtune {
namespace runtime {
namespace detail {

struct Number {
  enum class Kind : unsigned char { invalid, omitted, whole, real, word };
  Kind kind = Kind::invalid;
  unsigned char type_bytes = 0;  // of a word that names an element type
  union {
    long long whole = 0;
    double real;
    const char* word;
  };

  Number() = default;
  Number(int value) : kind(Kind::whole), whole(value) {}
  Number(long long value) : kind(Kind::whole), whole(value) {}
  Number(Whole number) : kind(number.is_valid ? Kind::whole : Kind::invalid), whole(number.value) {}
  Number(const char* text, unsigned char bytes) : kind(Kind::word), type_bytes(bytes), word(text) {}
  Number(double value) : real(value) {
    std::uint64_t bits = 0;  // -ffast-math would remove a call of isfinite
    std::memcpy(&bits, &value, sizeof value);
    if ((bits >> 52 & 0x7ff) != 0x7ff) kind = Kind::real;
  }

  bool is_valid() const { return kind != Kind::invalid; }
  bool is_whole() const { return kind == Kind::whole; }
  bool is_numeric() const { return is_whole() || kind == Kind::real; }
  bool is_true() const { return is_whole() ? whole != 0 : kind == Kind::word ? *word != 0 : is_numeric() && real != 0; }
  double as_real() const { return is_whole() ? static_cast<double>(whole) : real; }
};

inline bool are_whole(Number a, Number b) { return a.is_whole() && b.is_whole(); }

template <typename Function>
Number on_reals(Number a, Number b, Function function) {
  return a.is_numeric() && b.is_numeric() ? Number(function(a.as_real(), b.as_real())) : Number();
}

// Invalid for a real, even one with no fraction.
inline Whole only_whole(Number a) { return {a.is_whole() ? a.whole : 0, a.is_whole()}; }

// Invalid if there is a fraction to lose.
inline Whole as_whole(Number a) {
  if (a.kind != Number::Kind::real) return only_whole(a);
  if (a.real < -0x1p63 || a.real >= 0x1p63) return {};
  const auto truncated = static_cast<long long>(a.real);
  return {truncated, a.real == static_cast<double>(truncated)};
}
inline Whole as_whole(Whole a) { return a; }

template <typename Operation>
Number on_either(Number a, Number b, Operation operation) {
  return are_whole(a, b) ? Number(operation(only_whole(a), only_whole(b))) : on_reals(a, b, operation);
}

inline Number operator+(Number a, Number b) {
  return on_either(a, b, [](auto x, auto y) { return x + y; });
}
inline Number operator-(Number a, Number b) {
  return on_either(a, b, [](auto x, auto y) { return x - y; });
}
inline Number operator*(Number a, Number b) {
  return on_either(a, b, [](auto x, auto y) { return x * y; });
}
inline Number operator/(Number a, Number b) {
  return b.is_true() ? on_reals(a, b, [](double x, double y) { return x / y; }) : Number();
}
inline Number operator-(Number a) { return a * -1; }

inline Number operator%(Number a, Number b) {
  if (are_whole(a, b) || !b.is_true()) return only_whole(a) % only_whole(b);
  return on_reals(a, b, [](double x, double y) { return std::fmod(x, y) + (wraps(std::fmod(x, y), y) ? y : 0); });
}
inline Number floor_div(Number a, Number b) {
  if (are_whole(a, b) || !b.is_true()) return floor_div(only_whole(a), only_whole(b));
  return on_reals(a, b,
                  [](double x, double y) { return std::round((x - std::fmod(x, y)) / y) - wraps(std::fmod(x, y), y); });
}
inline Whole ceil_div(Number a, Number b) { return ceil_div(as_whole(a), as_whole(b)); }
inline Whole round_up(Number a, Number b) { return round_up(as_whole(a), as_whole(b)); }

inline Number pow(Number a, Number b) {
  if (!are_whole(a, b) || b.whole < 0) return on_reals(a, b, [](double x, double y) { return std::pow(x, y); });
  Number result = 1;
  for (long long exponent = b.whole; exponent > 0; exponent /= 2, a = a * a) {
    if (exponent % 2 == 1) result = result * a;
  }
  return result;
}
inline Number gcd(Number a, Number b) {
  const auto magnitude = [](long long x) { return x < 0 ? 0 - std::uint64_t(x) : std::uint64_t(x); };
  if (!are_whole(a, b)) return {};
  std::uint64_t divisor = magnitude(a.whole);
  for (std::uint64_t rest = magnitude(b.whole); rest != 0;) {
    const std::uint64_t next = divisor % rest;
    divisor = rest;
    rest = next;
  }
  return __builtin_add_overflow(divisor, 0, &a.whole) ? Number() : a;
}

inline Whole operator<<(Number a, Number b) { return only_whole(a) << only_whole(b); }
inline Whole operator>>(Number a, Number b) { return only_whole(a) >> only_whole(b); }
inline Whole operator&(Number a, Number b) { return only_whole(a) & only_whole(b); }
inline Whole operator|(Number a, Number b) { return only_whole(a) | only_whole(b); }
inline Whole operator^(Number a, Number b) { return only_whole(a) ^ only_whole(b); }
inline Whole operator~(Number a) { return ~only_whole(a); }

inline Number choose(Number condition, Number yes, Number no) {
  return !condition.is_valid() ? condition : condition.is_true() ? yes : no;
}
inline Whole operator!(Number a) { return {!a.is_true(), a.is_valid()}; }
inline Number operator&&(Number a, Number b) { return choose(a, b, a); }
inline Number operator||(Number a, Number b) { return choose(a, a, b); }

inline Whole operator<(Number a, Number b) {
  const auto exact = [](Number x) { return x.is_whole() ? static_cast<long double>(x.whole) : x.real; };
  if (a.kind == Number::Kind::real && b.kind == a.kind) return a.real < b.real;
  if (a.kind == Number::Kind::word && b.kind == a.kind) return std::strcmp(a.word, b.word) < 0;
  if (are_whole(a, b)) return a.whole < b.whole;
  return a.is_numeric() && b.is_numeric() ? exact(a) < exact(b) : Whole();
}
inline Whole operator>(Number a, Number b) { return b < a; }
inline Whole operator<=(Number a, Number b) { return !(b < a); }
inline Whole operator>=(Number a, Number b) { return !(a < b); }
inline Whole operator!=(Number a, Number b) {
  return a.is_valid() && b.is_valid() && a.is_numeric() != b.is_numeric() ? 1 : a < b || b < a;
}
inline Whole operator==(Number a, Number b) { return !(a != b); }

inline Number min(Number a, Number b) { return choose(b < a, b, a); }
inline Number max(Number a, Number b) { return choose(a < b, b, a); }
inline Number abs(Number a) { return choose(a < 0, -a, a); }
inline Number to_float(Number a) { return a * 1.0; }
inline Number sqrt(Number a) { return a.is_numeric() && a.as_real() >= 0 ? std::sqrt(a.as_real()) : Number(); }
inline Number log2(Number a) { return a.is_numeric() && a.as_real() > 0 ? std::log2(a.as_real()) : Number(); }
inline Whole floor(Number a) { return as_whole(a.kind == Number::Kind::real ? std::floor(a.real) : a); }
inline Whole ceil(Number a) { return as_whole(a.kind == Number::Kind::real ? std::ceil(a.real) : a); }
inline Whole to_int(Number a) { return choose(a < 0, ceil(a), floor(a)); }
inline Whole size_of(Number a) { return {a.type_bytes, a.type_bytes > 0}; }

// The bits of a float of `bytes` with that many bits of fraction, rounded to the nearest. The value must be in its
// range.
inline std::uint64_t narrow_float_bits(double real, int bytes, int fraction) {
  const int bias = (1 << (8 * bytes - 2 - fraction)) - 1;
  const int exponent = real == 0 || std::ilogb(real) < 1 - bias ? 1 - bias : std::ilogb(real);
  const auto significand = static_cast<std::uint64_t>(std::nearbyint(std::ldexp(std::fabs(real), fraction - exponent)));
  // The significand's leading bit carries into the exponent field, which also covers rounding up and subnormals.
  return (std::signbit(real) ? 1U << (8 * bytes - 1) : 0U) |
         ((std::uint64_t(exponent + bias - 1) << fraction) + significand);
}

}  // namespace detail
}  // namespace runtime
}  // namespace memtune
