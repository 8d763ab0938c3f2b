// Types that one instruction can move, and the least and greatest of two values.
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

// Adjacent values that move as one access. Their address must be a multiple of their size.
template <class Word, int count>
struct alignas(sizeof(Word) * count) Words {
  Word at[count];
};

template <class T>
__host__ __device__ constexpr T smaller(T a, T b) {
  return a < b ? a : b;
}
template <class T>
__host__ __device__ constexpr T larger(T a, T b) {
  return a < b ? b : a;
}
