// Copies from global to shared memory that bypass the registers and finish in the background, on sm_80 and later.
// Elsewhere they finish at once.
#pragma once

#include "float_pack.cuh"

// A float's place in shared memory. As pointers, nvcc would compute these in 32 bits and NVRTC in 64, and a header's
// kernel would not be the one that was tuned.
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

  // The same place, with its derivation hidden. Constants added to it then become the instructions' offsets; otherwise
  // the compiler moves each sum out of the caller's loop, into a register of its own.
  __device__ __forceinline__ SharedPlace settled() const {
    SharedPlace same = *this;
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    asm("" : "+r"(same.bits));
#endif
    return same;
  }
};

// A predicate, because a branch would split the caller's loop and keep the compiler from interleaving it.
template <int count>
__device__ __forceinline__ void start_copy_if(bool wanted, SharedPlace to, const float* from) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  if constexpr (count == 4) {
    asm volatile("{ .reg .pred p; setp.ne.b32 p, %0, 0; @p cp.async.cg.shared.global.L2::128B [%1], [%2], 16; }" ::"r"(
                     int{wanted}),
                 "r"(to.bits), "l"(from)
                 : "memory");
  } else {
    asm volatile("{ .reg .pred p; setp.ne.b32 p, %0, 0; @p cp.async.ca.shared.global.L2::128B [%1], [%2], %3; }" ::"r"(
                     int{wanted}),
                 "r"(to.bits), "l"(from), "n"(4 * count)
                 : "memory");
  }
#else
  if (wanted) store_pack(to.pointer(), load_pack<count>(from));
#endif
}

// Makes a group of the copies started since the last call, even if there are none.
__device__ __forceinline__ void end_copy_group() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Waits for all but this thread's latest `pending` groups. Other threads see the data after a barrier.
template <int pending>
__device__ __forceinline__ void await_copy_groups() {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(pending) : "memory");
#endif
}
