// What row_sum and column_sum share: the type of a sum, and loads of several terms at once.
#pragma once

#include "plain_words.cuh"

// An IEEE half. cuda_fp16.h would slow the compilation of every variant.
struct HalfBits {
  unsigned short bits;
};

template <typename T>
struct SumOf {
  using Type = T;
};
template <>
struct SumOf<int> {
  using Type = long long;
};
template <>
struct SumOf<HalfBits> {
  using Type = float;
};
template <typename T>
using Sum = typename SumOf<T>::Type;

template <typename T>
__device__ __forceinline__ Sum<T> widen(T term) {
  return term;
}

template <>
__device__ __forceinline__ float widen(HalfBits term) {
#ifdef __CUDA_ARCH__
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(term.bits));
  return wide;
#else
  const unsigned magnitude = term.bits & 0x7fffU;
  const float shifted = __uint_as_float(magnitude << 13 | (magnitude >= 0x7c00U ? 0x7f800000U : 0U));
  return shifted * (term.bits & 0x8000U ? -0x1p112F : 0x1p112F);
#endif
}

// `count` neighbouring terms that one instruction loads. They stay packed until they are added, so that nothing waits
// for one load before the next is issued. A packet of zero bits holds terms that are zero.
template <typename T, int count>
struct Packet {
  using Bits = Unsigned<sizeof(T) * count>;
  Bits bits;

  template <bool streaming>
  static __device__ __forceinline__ Packet load(const T* from) {
    const Bits* address = reinterpret_cast<const Bits*>(from);
    if constexpr (streaming) {
      return {__ldcs(address)};
    } else {
      return {*address};
    }
  }

  __device__ __forceinline__ Sum<T> operator[](int i) const {
    T terms[count];
    memcpy(terms, &bits, sizeof(bits));
    return widen(terms[i]);
  }

  __device__ __forceinline__ Sum<T> sum() const {
    Sum<T> total = (*this)[0];
#pragma unroll
    for (int i = 1; i < count; ++i) total += (*this)[i];
    return total;
  }
};
