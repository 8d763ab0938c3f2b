// Brings one plane's tile into shared memory, with its halo and with the border already applied.
#pragma once

#include "../common/chunk_copy.cuh"
#include "../common/pack.cuh"
#include "problem.cuh"

// Where the point `index` of an axis is read from; for a zero, -1. It must lie less than `extent` outside. Further out,
// where no output needs it, this gives some point inside.
__device__ __forceinline__ int source_of(int index, int extent) {
  if constexpr (border == Border::zero)
    return static_cast<unsigned>(index) < static_cast<unsigned>(extent) ? index : -1;
  if constexpr (border == Border::wrap) index += index < 0 ? extent : index >= extent ? -extent : 0;
  if constexpr (border == Border::mirror) index = min(max(index, -index), 2 * extent - 2 - index);
  if constexpr (border == Border::reflect) index = min(max(index, -1 - index), 2 * extent - 1 - index);
  return min(border == Border::valid ? index : max(index, 0), extent - 1);
}

template <class Shape>
class TileLoader {
  static constexpr int chunk = Shape::chunk;
  static constexpr int chunk_bytes = chunk * sizeof(In);

 public:
  // `top` and `left` are the tile's first output. `width` counts the elements of a row.
  __device__ __forceinline__ TileLoader(const In* in, int planes, int rows, int width, int top, int left)
      : in_(in),
        planes_(planes),
        rows_(rows),
        width_(width),
        top_(top - Shape::rows_before),
        left_(left - Shape::margin) {}

  // The input's row for one of the tile, or null for zeros.
  __device__ __forceinline__ const In* source(int plane, int tile_row) const {
    const int from_plane = source_of(plane - Shape::planes_before, planes_);
    const int from_row = Shape::has_one_row ? 0 : source_of(top_ + tile_row, rows_);
    if (border == Border::zero && (from_plane | from_row) < 0) return nullptr;
    return in_ + 1ULL * static_cast<unsigned>(from_plane * rows_ + from_row) * static_cast<unsigned>(width_);
  }

  // By how many elements a row lies further right in shared memory, so that its chunks are aligned.
  __device__ __forceinline__ int shift_of(const In* row) const {
    return Shape::is_shifted ? (past_boundary<chunk_bytes>(row) + left_) & (chunk - 1) : 0;
  }

  __device__ __forceinline__ void request(In* tile, int plane, int lane, int first_row) const {
    const bool is_inside = left_ >= (Shape::is_shifted ? chunk : 0) && left_ + Shape::chunks * chunk <= width_;
    if (is_inside) return request_chunks<false>(tile, plane, lane, first_row);
    request_chunks<true>(tile, plane, lane, first_row);
    fill_ends(tile, plane);
  }

 private:
  __device__ __forceinline__ bool has_whole_chunk(int col) const { return col >= 0 && col + chunk <= width_; }

  template <bool is_at_an_end>
  __device__ __forceinline__ void request_chunks(In* tile, int plane, int lane, int first_row) const {
#pragma unroll(is_at_an_end ? 2 : 4)
    for (int step = 0; step < Shape::held_rows; step += Shape::thread_rows) {
      const int row = first_row + step;
      if (Shape::held_rows % Shape::thread_rows != 0 && row >= Shape::held_rows) break;
      const In* const from = source(plane, row);
      const int first_col = left_ - shift_of(from) + lane * chunk;
#pragma unroll
      for (int first = 0; first < Shape::chunks; first += Shape::lanes) {
        const bool is_held = first + Shape::lanes <= Shape::chunks || first + lane < Shape::chunks;
        In* const to = shared_at(tile, row * Shape::pitch + (first + lane) * chunk);
        if (border == Border::zero && from == nullptr) {
          if (is_held) *reinterpret_cast<Unsigned<chunk_bytes>*>(to) = {};
        } else {
          const bool is_whole = !is_at_an_end || has_whole_chunk(first_col + first * chunk);
          start_chunk_if<chunk_bytes, Shape::cached>(is_held && is_whole, to, from + first_col + first * chunk);
        }
      }
    }
  }

  // What lies beyond a row's ends, and in the chunks that those cut.
  __device__ __forceinline__ void fill_ends(In* tile, int plane) const {
    constexpr int cut = Shape::is_shifted ? chunk - 1 : 0;
    constexpr int before = Before::at(2) * channels;
    constexpr int after = border == Border::valid ? 0 : (Window::at(2) - 1) * channels - before;
    constexpr int slots = before + 2 * cut + after;
    if constexpr (slots > 0) {
#pragma unroll 2
      for (unsigned item = threadIdx.x; item < Shape::held_rows * slots; item += Shape::block) {
        const int row = item / slots;
        const int slot = item % slots;
        const int col = slot < before + cut ? slot - before : width_ + slot - before - 2 * cut;
        const In* const from = source(plane, row);
        const int place = col - left_ + shift_of(from);
        const bool is_held = place >= 0 && place < Shape::chunks * chunk;
        if (!is_held || (border == Border::zero && from == nullptr) || has_whole_chunk(col - place % chunk)) continue;
        const unsigned from_first = col + before;
        const int point = source_of(static_cast<int>(from_first / channels) - Before::at(2), width_ / channels);
        In* const to = shared_at(tile, row * Shape::pitch + place);
        if (point < 0) {
          *to = {};
        } else if constexpr (sizeof(In) >= 4) {
          start_chunk_if<sizeof(In)>(true, to, from + (point * channels + from_first % channels));
        } else {
          *to = from[point * channels + from_first % channels];
        }
      }
    }
  }

  const In* in_;
  int planes_, rows_, width_;
  int top_, left_;  // of what is held
};
