// The support kernels' rules for one element, compiled for the host.
#pragma once

#include <bit>
#include <cmath>
#include <string>

#include "expression/element_type.h"

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): CUDA's names
#undef __device__
#undef __noinline__
#define __device__
#define __noinline__

namespace memtune {

inline unsigned __float_as_uint(float value) { return std::bit_cast<unsigned>(value); }
inline float __uint_as_float(unsigned bits) { return std::bit_cast<float>(bits); }
inline long long __double_as_longlong(double value) { return std::bit_cast<long long>(value); }
inline double __longlong_as_double(long long bits) { return std::bit_cast<double>(bits); }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return static_cast<__uint128_t>(a) * b >> 64;
}
inline unsigned short half_bits(float value) { return encode(ElementType::f16, double{value}); }
inline float half_value(unsigned short bits) { return std::stof(describe_element(ElementType::f16, bits)); }

}  // namespace memtune
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

#include "checks/element_rules.cuh"

#undef __device__
#undef __noinline__
