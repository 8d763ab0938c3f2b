// Addresses in shared memory, computed in 32 bits. That is all that they need, but NVRTC adds an index to a pointer in
// 64, which costs registers and instructions.
#pragma once

// `start + index`. It spells out the same conversions as SharedPlace below, because moving them into functions that
// both call changes the machine code of transpose_narrow.
template <typename T, typename Index>
__device__ __forceinline__ T* shared_at(T* start, Index index) {
#ifdef __CUDA_ARCH__
  const unsigned bytes = static_cast<unsigned>(index) * static_cast<unsigned>(sizeof(T));
  return static_cast<T*>(__cvta_shared_to_generic(static_cast<unsigned>(__cvta_generic_to_shared(start)) + bytes));
#else
  return start + index;
#endif
}

// A float's place, for code that keeps it across a loop or hands it to an asynchronous copy. It has 32 bits on the GPUs
// that have such copies, and is a plain pointer elsewhere.
struct SharedPlace {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  unsigned bits;

  __device__ __forceinline__ explicit SharedPlace(float* address)
      : bits(static_cast<unsigned>(__cvta_generic_to_shared(address))) {}
  __device__ __forceinline__ float* pointer() const { return static_cast<float*>(__cvta_shared_to_generic(bits)); }
#else
  char* bits;

  __device__ __forceinline__ explicit SharedPlace(float* address) : bits(reinterpret_cast<char*>(address)) {}
  __device__ __forceinline__ float* pointer() const { return reinterpret_cast<float*>(bits); }
#endif

  __device__ __forceinline__ SharedPlace operator+(int floats) const {
    SharedPlace further = *this;
    further.bits += 4 * floats;
    return further;
  }

  // The same place, but the compiler no longer sees how it was computed. Constants that are added to it then become the
  // offsets of loads and stores; otherwise each sum is moved out of the caller's loop, into a register of its own.
  __device__ __forceinline__ SharedPlace settled() const {
    SharedPlace same = *this;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    asm("" : "+r"(same.bits));
#endif
    return same;
  }
};
