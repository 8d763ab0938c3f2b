// The user's expression, and the functions that it may call besides CUDA's own. The space defines TYPES, the operands'
// types, and PARAMETERS, which names them; the text of `--expression` takes the place of expression.inc.
#pragma once

#include "../common/elements.cuh"

template <class T>
__device__ __forceinline__ auto square(T x) {
  return x * x;
}
template <class T>
__device__ __forceinline__ T relu(T x) {
  return x < T{0} ? T{0} : x;
}
template <class T, class Low, class High>
__device__ __forceinline__ auto clamp(T x, Low low, High high) -> decltype(x + low + high) {
  return x < low ? low : x > high ? high : x;
}
__device__ __forceinline__ float sigmoid(float x) { return __fdividef(1, 1 + expf(-x)); }
__device__ __forceinline__ double sigmoid(double x) { return 1 / (1 + exp(-x)); }
__device__ __forceinline__ float silu(float x) { return __fdividef(x, 1 + expf(-x)); }
__device__ __forceinline__ double silu(double x) { return x / (1 + exp(-x)); }
__device__ __forceinline__ float gelu(float x) { return 0.5F * x * (1 + erff(x * 0.70710678F)); }
__device__ __forceinline__ double gelu(double x) { return 0.5 * x * (1 + erf(x * 0.7071067811865476)); }

// Only the sizes of their results are used.
__device__ char kind_of_result(double);
__device__ long long kind_of_result(...);

struct UsersExpression {
  using Stored = Types<TYPES>;
  template <int operand>
  using Value = Computed<Stored::At<operand>>;

  // CUDA's own are ambiguous for a float and an int, as in max(a, 0).
  template <class A, class B>
  static __device__ __forceinline__ auto max(A a, B b) {
    return ::max(static_cast<decltype(a + b)>(a), static_cast<decltype(a + b)>(b));
  }
  template <class A, class B>
  static __device__ __forceinline__ auto min(A a, B b) {
    return ::min(static_cast<decltype(a + b)>(a), static_cast<decltype(a + b)>(b));
  }

  static __device__ __forceinline__ auto apply(PARAMETERS) {
    const auto users_result = (
#include "expression.inc"
    );
    static_assert(sizeof(kind_of_result(users_result)) == 1, "--expression must give one number");
    return users_result;
  }
};
