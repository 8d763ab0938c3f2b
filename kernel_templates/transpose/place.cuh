// Where a block's tile lies in the two buffers, for the methods that cut a plane into tiles.
#pragma once

#include "words.cuh"

// `top` and `left` are the tile's first row and column in the plane, and the functions' `row` and `col` count from
// there. With a seam, the first tile starts above the plane: its `top` is negative, and wraps around as an unsigned.
struct TilePlace {
  unsigned thread;
  unsigned rows;
  unsigned cols;
  unsigned plane;
  unsigned top;
  unsigned left;

  template <class Element>
  __device__ __forceinline__ const Element* source(const void* in, unsigned row, unsigned col) const {
    const long long line = static_cast<long long>(1ULL * plane * rows) + static_cast<int>(top + row);
    return static_cast<const Element*>(in) + (line * cols + (left + col));
  }
  template <class Element>
  __device__ __forceinline__ Element* target(void* out, unsigned col) const {
    const long long line = static_cast<long long>(1ULL * plane * cols + (left + col));
    return static_cast<Element*>(out) + (line * rows + static_cast<int>(top));
  }

  // An output row that starts or ends inside an aligned vector owns only a part of it. Such parts are written here, an
  // element at a time.
  template <class Policy, class Tile>
  __device__ __forceinline__ void write_straddling(Tile& tile, void* out) const {
    constexpr int size = Policy::size;
    constexpr int vec = Policy::vec;
    constexpr int tile_rows = Policy::tile_rows;
#pragma unroll 1
    for (unsigned side = 0; side < 2; ++side) {
      const unsigned end = side * rows - top;
      if (end >= tile_rows) continue;
#pragma unroll 1
      for (unsigned i = thread; i < Policy::tile_cols * vec; i += Policy::block) {
        Unsigned<size>* const line = target<Unsigned<size>>(out, i / vec);
        const unsigned before = past_boundary<vec * size>(line + end);
        const unsigned row = end - before + i % vec;
        const bool is_owned = row - until_boundary<Policy::seam>(line) < tile_rows - Policy::overlap;
        if (before > 0 && is_owned && top + row < rows && left + i / vec < cols) line[row] = tile.element(row, i / vec);
      }
    }
  }
};

// Consecutive blocks walk down the input if `down`, else across it in bands of 2^band_shift tiles. Each tile shares its
// first `overlap` rows with the one above.
template <class Policy>
__device__ __forceinline__ TilePlace tile_place(long long rows, long long cols, unsigned flat_x, unsigned flat_y,
                                                int down, int band_shift) {
  constexpr int tile_rows = Policy::tile_rows;
  constexpr int tile_cols = Policy::tile_cols;
  constexpr int overlap = Policy::overlap;
  const uint3 place = block_place(flat_x, flat_y);
  const unsigned tile_row = down != 0 ? place.x : (place.y << band_shift) + (place.x & ((1U << band_shift) - 1));
  const unsigned tile_col = down != 0 ? place.y : place.x >> band_shift;
  const unsigned thread = threadIdx.y * Policy::block_x + threadIdx.x;
  __builtin_assume(thread < Policy::block);
  return {thread,  settled(static_cast<unsigned>(rows)),       settled(static_cast<unsigned>(cols)),
          place.z, tile_row * (tile_rows - overlap) - overlap, tile_col * tile_cols};
}
