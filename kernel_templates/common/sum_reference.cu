// The reference for row_sum and column_sum: a block to a line, in double or in 64-bit integers.
#include "summing.cuh"

template <typename T, typename Exact>
__device__ void sum_lines(Sum<T>* out, const T* in, long long lines, long long line_step, long long terms,
                          long long term_step) {
  __shared__ Exact shares[1024];
  // A block holds blockDim.y lines, so that short ones do not leave it idle.
  const long long line = blockIdx.x * static_cast<long long>(blockDim.y) + threadIdx.y;
  Exact* own = shares + threadIdx.y * blockDim.x;
  Exact sum = 0;
  if (line < lines) {
    for (long long i = threadIdx.x; i < terms; i += blockDim.x) sum += widen(in[line * line_step + i * term_step]);
  }
  own[threadIdx.x] = sum;
  __syncthreads();
  if (line >= lines || threadIdx.x != 0) return;
  for (unsigned i = 1; i < blockDim.x; ++i) sum += own[i];
  out[line] = static_cast<Sum<T>>(sum);
}

template <typename T, typename Exact>
__global__ void __launch_bounds__(1024) row_sum_reference(Sum<T>* out, const T* in, long long rows, long long cols) {
  sum_lines<T, Exact>(out, in, rows, cols, cols, 1);
}

template <typename T, typename Exact>
__global__ void __launch_bounds__(1024) column_sum_reference(Sum<T>* out, const T* in, long long rows, long long cols) {
  sum_lines<T, Exact>(out, in, cols, 1, rows, cols);
}
