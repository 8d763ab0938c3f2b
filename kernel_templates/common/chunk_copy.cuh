// Asynchronous copies of 4, 8 or 16 bytes of any element type into shared memory.
#pragma once

#include "async_copy.cuh"

// A copy of 16 bytes usually passes L1 by. It then fetches each sector twice, unless its two addresses agree modulo 32.
template <int bytes, bool through_l1 = false>
__device__ __forceinline__ void start_chunk_if(bool wanted, void* to, const void* from) {
  const SharedPlace place(static_cast<float*>(to));
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  if constexpr (bytes == 16 && through_l1) {
    asm volatile("{ .reg .pred p; setp.ne.b32 p, %0, 0; @p cp.async.ca.shared.global.L2::128B [%1], [%2], 16; }" ::"r"(
                     int{wanted}),
                 "r"(place.bits), "l"(from)
                 : "memory");
    return;
  }
#endif
  start_copy_if<bytes / 4>(wanted, place, static_cast<const float*>(from));
}
