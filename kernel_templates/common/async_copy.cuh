// Copies from global to shared memory that bypass the registers and finish in the background, on sm_80 and later.
// Elsewhere they finish at once.
#pragma once

#include "float_pack.cuh"
#include "shared_address.cuh"

// Starts a copy of `count` floats, if `wanted`. The condition is a predicate of the instruction, because a branch would
// split the caller's loop and keep the compiler from mixing the copies in among its other work.
// A copy of 16 bytes usually passes L1 by. It then fetches each sector twice, unless its two addresses agree modulo 32.
template <int count, bool through_l1 = false>
__device__ __forceinline__ void start_copy_if(bool wanted, SharedPlace to, const float* from) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  if constexpr (count == 4 && !through_l1) {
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
