// Brings the same tile of one plane after another into shared memory. The border is the same in every plane, so a
// thread works out once where its few chunks lie, and each then costs an addition and a copy. Elements of 1 and 2 bytes
// are widened on the way, and so are converted once and need no shifts.
#pragma once

#include "../common/global_address.cuh"
#include "tile_loader.cuh"

template <class Shape>
class PlaneLoader {
  using Held = typename Shape::Held;
  static constexpr int chunk = Shape::chunk;
  static constexpr int row_chunks = Shape::pitch / chunk;
  static constexpr int all_chunks = Shape::held_rows * row_chunks;
  static constexpr int count = (all_chunks + Shape::block - 1) / Shape::block;
  static constexpr bool widens = sizeof(Held) > sizeof(In);
  static_assert(chunk == 1 || border == Border::valid || border == Border::zero, "no border may lie within a chunk");

 public:
  // As TileLoader's. A plane has under 2^31 elements.
  __device__ __forceinline__ PlaneLoader(const In* in, int planes, int rows, int width, int top, int left)
      : in_(in), planes_(planes), plane_elements_(rows * width) {
#pragma unroll
    for (int k = 0; k < count; ++k) {
      const unsigned item = threadIdx.x + k * Shape::block;
      const int row = source_of(top - Shape::rows_before + static_cast<int>(item / row_chunks), rows);
      const int col = column_of(left + item % row_chunks * chunk, width);
      offsets_[k] = border == Border::zero && (row | col) < 0 ? -1 : row * width + col;
    }
  }

  __device__ __forceinline__ void request(Held* tile, int plane, int /*lane*/, int /*first_row*/) {
    const int from_plane = source_of(plane - Shape::planes_before, planes_);
    const In* const from = in_ + 1ULL * static_cast<unsigned>(max(from_plane, 0)) * plane_elements_;
#pragma unroll
    for (int k = 0; k < count; ++k) {
      const bool is_zero = border == Border::zero && (from_plane | offsets_[k]) < 0;
      const In* const source = global_at(from, static_cast<unsigned>(offsets_[k]));
      if constexpr (widens) {
        waiting_[k] = is_zero ? 0 : same_bits<Unsigned<sizeof(In)>>(*source);
      } else {
        start_chunk_if<chunk * sizeof(In), Shape::cached>(is_held(k) && !is_zero, place_of(tile, k), source);
        if (is_held(k) && is_zero) *reinterpret_cast<Unsigned<chunk * sizeof(In)>*>(place_of(tile, k)) = {};
      }
    }
  }

  // Ends the latest request, whose elements wait in registers if they are to be widened.
  __device__ __forceinline__ void deliver(Held* tile) const {
    if constexpr (widens) {
#pragma unroll
      for (int k = 0; k < count; ++k) {
        if (is_held(k)) *place_of(tile, k) = computed(same_bits<In>(static_cast<Unsigned<sizeof(In)>>(waiting_[k])));
      }
    }
  }

 private:
  // `place` counts from the first element of the leftmost tile's margin. For a zero, -1.
  static __device__ __forceinline__ int column_of(unsigned place, int width) {
    if constexpr (chunk > 1) {
      return source_of(static_cast<int>(place) - Shape::margin, width - chunk + 1);
    } else {
      const int point = source_of(static_cast<int>(place / channels) - Before::at(2), width / channels);
      return point < 0 ? -1 : point * channels + place % channels;
    }
  }

  static __device__ __forceinline__ bool is_held(int k) {
    return (k + 1) * Shape::block <= all_chunks || threadIdx.x + k * Shape::block < all_chunks;
  }
  static __device__ __forceinline__ Held* place_of(Held* tile, int k) {
    return shared_at(tile, (threadIdx.x + k * Shape::block) * chunk);
  }

  const In* in_;
  int planes_;
  unsigned plane_elements_;
  int offsets_[count];  // within a plane, or -1 for zeros
  unsigned waiting_[count] = {};
};
