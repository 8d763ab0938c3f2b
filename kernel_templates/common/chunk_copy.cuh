// Asynchronous copies of 4, 8 or 16 bytes of any element type into shared memory.
#pragma once

#include "async_copy.cuh"

template <int bytes, bool through_l1 = false>
__device__ __forceinline__ void start_chunk_if(bool wanted, void* to, const void* from) {
  start_copy_if<bytes / 4, through_l1>(wanted, SharedPlace(static_cast<float*>(to)), static_cast<const float*>(from));
}
