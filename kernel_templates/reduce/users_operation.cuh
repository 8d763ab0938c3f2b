// The operations that reduce knows, and the user's own. The texts of `--combine` and `--identity` take the places of
// the two included files.
#pragma once

#include "../operands/expression.cuh"

enum class Operation { sum, mean, min, max, argmin, argmax, custom };

template <class T>
__device__ __forceinline__ T users_combination(const T x, const T y) {
  return static_cast<T>(
#include "combine.inc"
  );
}

template <class T>
__device__ __forceinline__ T users_identity() {
  [[maybe_unused]] const float infinity = __uint_as_float(0x7f800000U);
  return converted<T>(
#include "identity.inc"
  );
}
