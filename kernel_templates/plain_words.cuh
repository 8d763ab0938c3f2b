// An unsigned type of each size that one instruction can move, and the least and greatest of two values.
#pragma once

template <int bytes>
struct UnsignedOf;
template <>
struct UnsignedOf<1> {
  using Type = unsigned char;
};
template <>
struct UnsignedOf<2> {
  using Type = unsigned short;
};
template <>
struct UnsignedOf<4> {
  using Type = unsigned;
};
template <>
struct UnsignedOf<8> {
  using Type = unsigned long long;
};
template <>
struct UnsignedOf<16> {
  using Type = uint4;
};
template <int bytes>
using Unsigned = typename UnsignedOf<bytes>::Type;

template <class T>
__host__ __device__ constexpr T smaller(T a, T b) {
  return a < b ? a : b;
}
template <class T>
__host__ __device__ constexpr T larger(T a, T b) {
  return a < b ? b : a;
}
