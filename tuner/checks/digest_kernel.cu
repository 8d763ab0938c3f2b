// Sums one buffer's digest. It is compiled apart from the support kernels, since no search waits for it.

#ifdef __CUDACC_RTC__
__device__ unsigned short half_bits(float value);  // the element rules name it, but nothing here calls it

__device__ inline float half_value(unsigned short bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}
#endif

#include "digest_terms.cuh"

namespace memtune {

__global__ void digest(BufferView view, bool may_round, DigestSums* total) {
  __shared__ DigestSums block;
  if (threadIdx.x == 0) block = {};
  __syncthreads();
  // Unless the buffer is unordered, all of a thread's elements go to one sum, so it adds them up by itself first.
  int sum = 0;
  double part = 0;
  double squares = 0;
  Bits numbers = 0;
  Bits exact_hash = 0;
  const long long threads = static_cast<long long>(gridDim.x) * blockDim.x;
#pragma unroll 1
  for (long long i = static_cast<long long>(blockIdx.x) * blockDim.x + threadIdx.x; i < view.elements; i += threads) {
    const DigestTerm term = digest_term(view, i, may_round);
    exact_hash += term.exact_hash;
    if (term.sum < 0) continue;
    if (term.sum != sum) {
      if (part != 0) atomicAdd(&block.signed_sums[sum], part);
      sum = term.sum;
      part = 0;
    }
    part += term.signed_value;
    squares += term.signed_value * term.signed_value;
    ++numbers;
  }
  if (numbers > 0) {
    atomicAdd(&block.signed_sums[sum], part);
    atomicAdd(&block.squares, squares);
    atomicAdd(&block.numbers, numbers);
  }
  if (exact_hash != 0) atomicAdd(&block.exact_hash, exact_hash);
  __syncthreads();
  if (threadIdx.x < digest_sum_count) atomicAdd(&total->signed_sums[threadIdx.x], block.signed_sums[threadIdx.x]);
  if (threadIdx.x != 0) return;
  atomicAdd(&total->squares, block.squares);
  atomicAdd(&total->numbers, block.numbers);
  atomicAdd(&total->exact_hash, block.exact_hash);
}

}  // namespace memtune
