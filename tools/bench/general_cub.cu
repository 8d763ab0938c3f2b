// CUB's way to compute a general problem, which general_kernels.py builds for each one that has such a way. It defines
// OUT and IN, and either EXPRESSION and PARAMETERS for a map of dense inputs, or OPERATION for a reduction of rows.
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/iterator/transform_output_iterator.h>

#include <type_traits>

#include "problem.h"

// The 16-bit floats are computed with as float.
template <class T>
using Wide = std::conditional_t<std::is_arithmetic_v<T>, T, float>;

#ifdef EXPRESSION
#include <cub/device/device_transform.cuh>

template <class T>
__device__ T square(T x) {
  return x * x;
}
template <class T>
__device__ T relu(T x) {
  return x < 0 ? 0 : x;
}
__device__ float silu(float x) { return __fdividef(x, 1 + __expf(-x)); }

struct Formula {
  static __device__ OUT of(PARAMETERS) { return static_cast<OUT>(EXPRESSION); }
  template <class... Input>
  __device__ OUT operator()(Input... inputs) const {
    return of(static_cast<Wide<Input>>(inputs)...);
  }
};

template <class... Input>
int transform(void** p, long long points, cudaStream_t stream) {
  void** input = p + 1;
  const cuda::std::tuple inputs{static_cast<const Input*>(*input++)...};
  return cub::DeviceTransform::Transform(inputs, static_cast<OUT*>(p[0]), static_cast<int>(points), Formula(), stream);
}

extern "C" int run(void** p, const long long* s, void* /*scratch*/, std::size_t /*bytes*/, cudaStream_t stream) {
  return transform<IN>(p, s[0], stream);
}

#else
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_segmented_reduce.cuh>

enum class Operation { sum, mean, min, max, argmin, argmax };

struct RowStart {
  int cols;
  __host__ __device__ int operator()(int row) const { return row * cols; }
};

template <Operation operation>
struct Combine {
  template <class A, class B>
  __host__ __device__ Wide<OUT> operator()(A a, B b) const {
    const auto x = static_cast<Wide<OUT>>(a), y = static_cast<Wide<OUT>>(b);
    return operation == Operation::min ? (y < x ? y : x) : operation == Operation::max ? (y > x ? y : x) : x + y;
  }
};

struct Finish {
  int divisor;
  __device__ OUT operator()(Wide<OUT> total) const { return static_cast<OUT>(divisor == 1 ? total : total / divisor); }
};

template <Operation operation, class Input>
int reduce(OUT* out, const Input* in, int rows, int cols, void* scratch, std::size_t bytes, cudaStream_t stream) {
  const auto starts = thrust::make_transform_iterator(thrust::counting_iterator<int>(0), RowStart{cols});
  if constexpr (operation == Operation::argmin || operation == Operation::argmax) {
    // CUB gives pairs of a position and a value. The caller reads the positions off those.
    auto* const to = reinterpret_cast<cub::KeyValuePair<int, Input>*>(out);
    if constexpr (operation == Operation::argmin) {
      return cub::DeviceSegmentedReduce::ArgMin(scratch, bytes, in, to, rows, starts, starts + 1, stream);
    } else {
      return cub::DeviceSegmentedReduce::ArgMax(scratch, bytes, in, to, rows, starts, starts + 1, stream);
    }
  } else {
    using Limits = std::numeric_limits<Wide<OUT>>;
    const Wide<OUT> start = operation == Operation::min   ? Limits::max()
                            : operation == Operation::max ? Limits::lowest()
                                                          : 0;
    const auto to = thrust::make_transform_output_iterator(out, Finish{operation == Operation::mean ? cols : 1});
    const Combine<operation> combine;
    if (rows == 1) return cub::DeviceReduce::Reduce(scratch, bytes, in, to, cols, combine, start, stream);
    return cub::DeviceSegmentedReduce::Reduce(scratch, bytes, in, to, rows, starts, starts + 1, combine, start, stream);
  }
}

// `p` holds the output and the input, and `s` the rows and their length.
extern "C" int run(void** p, const long long* s, void* scratch, std::size_t bytes, cudaStream_t stream) {
  return reduce<Operation::OPERATION>(static_cast<OUT*>(p[0]), static_cast<const IN*>(p[1]), static_cast<int>(s[0]),
                                      static_cast<int>(s[1]), scratch, bytes, stream);
}
#endif
