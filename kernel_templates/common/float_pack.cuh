// Adjacent floats that move as one access. Their address must be a multiple of their size.
#pragma once

#include "plain_words.cuh"

template <int count>
using FloatPack = Words<float, count>;

template <int count>
__device__ __forceinline__ FloatPack<count> load_pack(const float* from) {
  return *reinterpret_cast<const FloatPack<count>*>(from);
}

template <int count>
__device__ __forceinline__ void store_pack(float* to, FloatPack<count> pack) {
  *reinterpret_cast<FloatPack<count>*>(to) = pack;
}

// Stops after `room` floats, at least one, so that a row's last pack leaves the padding alone.
template <int count>
__device__ __forceinline__ void store_pack_within(float* to, FloatPack<count> pack, int room) {
  if (count == 1 || room >= count) {
    store_pack(to, pack);
  } else {
    to[0] = pack.at[0];
#pragma unroll
    for (int i = 1; i < count - 1; ++i) {
      if (i < room) to[i] = pack.at[i];
    }
  }
}
