// `settled(x)` is x, computed at that point in the code and kept in a register. Left alone, the compiler puts off such
// work until x is used: it adds up an address again under the condition of each access, or moves a load into the branch
// that needs its value. The work then comes after the wait for the previous grid, or cannot overlap with other loads.
#pragma once

// For an address in global memory.
template <typename T>
__device__ __forceinline__ T* settled(T* address) {
#ifdef __CUDA_ARCH__
  size_t global = __cvta_generic_to_global(address);
  asm volatile("" : "+l"(global));
  return static_cast<T*>(__cvta_global_to_generic(global));
#else
  return address;
#endif
}

__device__ __forceinline__ unsigned settled(unsigned value) {
#ifdef __CUDA_ARCH__
  asm volatile("" : "+r"(value));
#endif
  return value;
}

// For an address in shared memory.
__device__ __forceinline__ unsigned char* settled_shared(void* shared) {
#ifdef __CUDA_ARCH__
  shared = __cvta_shared_to_generic(settled(static_cast<unsigned>(__cvta_generic_to_shared(shared))));
#endif
  return static_cast<unsigned char*>(shared);
}
