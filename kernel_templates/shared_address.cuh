#pragma once

// `start + index` in shared memory. nvcc computes a plain sum in 32 bits and NVRTC in 64, which changes the registers
// and the schedule, so a header's kernel would not be the one that was tuned.
template <typename T, typename Index>
__device__ __forceinline__ T* shared_at(T* start, Index index) {
#ifdef __CUDA_ARCH__
  const unsigned bytes = static_cast<unsigned>(index) * static_cast<unsigned>(sizeof(T));
  return static_cast<T*>(__cvta_shared_to_generic(static_cast<unsigned>(__cvta_generic_to_shared(start)) + bytes));
#else
  return start + index;
#endif
}
