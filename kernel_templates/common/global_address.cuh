// `start + index` in global memory, in at most two instructions. Left alone, the compiler takes up to five in a loop.
#pragma once

template <class T>
__device__ __forceinline__ T* global_at(T* start, unsigned index) {
#ifdef __CUDA_ARCH__
  size_t address = __cvta_generic_to_global(start);
  asm volatile("mad.wide.u32 %0, %1, %2, %0;" : "+l"(address) : "r"(index), "n"(sizeof(T)));
  return static_cast<T*>(__cvta_global_to_generic(address));
#else
  return start + index;
#endif
}

template <class T>
__device__ __forceinline__ T* global_at(T* start, unsigned long long index) {
  return start + index;
}
