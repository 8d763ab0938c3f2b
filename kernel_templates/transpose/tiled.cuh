// A block reads a tile by rows into shared memory and writes it by columns, so that both its reads and its writes are
// contiguous. The classic form moves an element an access. Padding or a swizzle then removes its bank conflicts,
// vectors cut its instructions, and `shifted` and `seam` keep those vectors where rows are misaligned.
#pragma once

#include "../common/dependent_launch.cuh"
#include "place.cuh"

template <int size_, int vec_, int tile_rows_, int tile_cols_, int block_x_, int block_, Layout layout_, bool shifted_,
          int seam_, Streaming streaming_, bool dependent_>
struct TiledPolicy {
  // Bytes an element.
  static constexpr int size = size_;
  // Elements an access. Vectors of 1- and 2-byte elements are transposed in registers first, 4 or 2 rows at a time, so
  // that shared memory moves whole words.
  static constexpr int vec = vec_;
  // The tile, in elements of the input. A larger one has longer contiguous runs and more loads in flight, but leaves
  // fewer blocks and wastes more at the edges.
  static constexpr int tile_rows = tile_rows_;
  static constexpr int tile_cols = tile_cols_;
  // Threads side by side along a row, which sets how long a warp's contiguous runs are.
  static constexpr int block_x = block_x_;
  // Threads a block.
  static constexpr int block = block_;
  // Of shared memory. `plain` puts a tile's column on one bank. `padded` spreads it over all, but splits a vector's
  // store into words. `swizzled` spreads it and keeps vectors whole, for some arithmetic.
  static constexpr Layout layout = layout_;
  // Input rows may start anywhere: each vector is cut from the two aligned ones around it, for twice the loads.
  static constexpr bool shifted = shifted_;
  // Unless it is 0, output rows may start anywhere: blocks divide each of them at addresses that are multiples of this
  // many bytes, so that stores are aligned and, from 32, no two blocks share a sector. Tiles overlap by as much, and
  // read those rows twice.
  static constexpr int seam = seam_;
  // Which accesses mark their lines as the first to leave the cache.
  static constexpr Streaming streaming = streaming_;
  // Programmatic dependent launch, which overlaps this launch with the end of the one before.
  static constexpr bool dependent = dependent_;

  static constexpr int overlap = seam / size;  // rows that a tile shares with the one above
};

// Deals the vectors of a tile to a block: at each step, a thread takes number `step * block + thread`. All extents are
// powers of two, so line(a + b) is line(a) + line(b) for those two terms, and likewise vector(). The thread's part is
// then computed once, and the step's part is a constant.
template <int lines, int vectors, int block_x>
struct TileWalk {
  static constexpr unsigned abreast = smaller(block_x, vectors);
  __device__ static constexpr unsigned line(unsigned i) { return i / abreast % lines; }
  __device__ static constexpr unsigned vector(unsigned i) { return i / abreast / lines * abreast + i % abreast; }
};

// A word in shared memory holds `stacked` consecutive rows of one column.
template <int size, int vec, int tile_rows, int tile_cols, int block_x, Layout layout>
struct SharedTile {
  static constexpr int stacked = size < 4 && vec > 1 ? 4 / size : 1;
  static constexpr int word_bytes = size * stacked;
  static constexpr int vector_words = vec / stacked;
  static constexpr int word_rows = tile_rows / stacked;
  static constexpr int pitch = tile_cols + (layout == Layout::padded ? larger(1, 4 / word_bytes) : 0);
  using Element = Unsigned<size>;
  using Word = Unsigned<word_bytes>;
  using Vector = Words<Word, vector_words>;
  using Reading = TileWalk<word_rows, tile_cols / vec, block_x>;
  using Writing = TileWalk<tile_cols, tile_rows / vec, block_x>;

  alignas(16) Word words[word_rows * pitch];

  // Where a column lies within a row of words.
  __device__ __forceinline__ static unsigned place(unsigned word_row, unsigned col) {
    // Each thread stores `stacked` vectors of words in a row. The row holds every thread's first vector, then every
    // thread's second, and so on, so that one store of a warp is contiguous.
    if constexpr (stacked > 1) {
      col = (col / vector_words % stacked * (tile_cols / vec) + col / vec) * vector_words + col % vector_words;
    }
    if constexpr (layout == Layout::swizzled) {
      constexpr unsigned slots = smaller(bank_row_bytes / word_bytes, tile_cols) / vector_words;
      col ^= word_row / vector_words * larger(1U, slots / Writing::abreast) % slots * vector_words;
    }
    return col;
  }

  __device__ __forceinline__ Word& word(unsigned word_row, unsigned col) {
    return *shared_at(words, word_row * pitch + place(word_row, col));
  }

  __device__ __forceinline__ Element& element(unsigned row, unsigned col) {
    return *shared_at(reinterpret_cast<Element*>(&word(row / stacked, col)), row % stacked);
  }

  // Stores a vector from each of `stacked` consecutive rows, regrouped so that each word holds one column.
  __device__ __forceinline__ void put(unsigned word_row, unsigned col, const Vector (&rows)[stacked]) {
    Vector turned[stacked];
#pragma unroll
    for (int k = 0; k < vector_words; ++k) {
      const auto column = [&](int c) -> Word& {
        return turned[(k * stacked + c) / vector_words].at[(k * stacked + c) % vector_words];
      };
      if constexpr (stacked == 4) {
#pragma unroll
        for (int half = 0; half < 2; ++half) {
          const unsigned upper = __byte_perm(rows[0].at[k], rows[1].at[k], half == 0 ? 0x5140 : 0x7362);
          const unsigned lower = __byte_perm(rows[2].at[k], rows[3].at[k], half == 0 ? 0x5140 : 0x7362);
          column(2 * half) = __byte_perm(upper, lower, 0x5410);
          column(2 * half + 1) = __byte_perm(upper, lower, 0x7632);
        }
      } else if constexpr (stacked == 2) {
        column(0) = __byte_perm(rows[0].at[k], rows[1].at[k], 0x5410);
        column(1) = __byte_perm(rows[0].at[k], rows[1].at[k], 0x7632);
      } else {
        column(0) = rows[0].at[k];
      }
    }
#pragma unroll
    for (int part = 0; part < stacked; ++part) {
      Word* const to = &word(word_row, col + part * vector_words);
      if constexpr (layout == Layout::padded) {
#pragma unroll
        for (int k = 0; k < vector_words; ++k) to[k] = turned[part].at[k];
      } else {
        *reinterpret_cast<Vector*>(to) = turned[part];
      }
    }
  }

  // A vector of one column. Unless `anywhere`, `row` is a multiple of vec.
  template <bool anywhere>
  __device__ __forceinline__ Vector get(unsigned row, unsigned col) {
    constexpr int count = vector_words + (anywhere && stacked > 1 ? 1 : 0);
    const unsigned first = row / stacked;
    // The swizzle changes once every vector_words rows.
    const unsigned upper = first * pitch + place(first, col);
    const unsigned lower = first * pitch + place(first + vector_words, col);
    Word column[count];
#pragma unroll
    for (int k = 0; k < count; ++k) {
      column[k] = shared_at(words, anywhere && first % vector_words + k >= vector_words ? lower : upper)[k * pitch];
      if constexpr (word_bytes == 4) column[k] = settled(column[k]);  // keeps the read out of the store's branch
    }
    Vector vector;
#pragma unroll
    for (int k = 0; k < vector_words; ++k) {
      if constexpr (count > vector_words) {
        vector.at[k] = __funnelshift_r(column[k], column[k + 1], row * (8 * size));
      } else {
        vector.at[k] = column[k];
      }
    }
    return vector;
  }
};

// The vector that starts `bytes` into two adjacent ones. Registers cannot be indexed, so words move by halving steps.
template <int size, class Word, int count>
__device__ __forceinline__ Words<Word, count> cut_vector(const Words<Word, count>* pair, unsigned bytes) {
  Word words[2 * count];
#pragma unroll
  for (int k = 0; k < 2 * count; ++k) words[k] = pair[k / count].at[k % count];
#pragma unroll
  for (int by = count / 2; by > 0; by /= 2) {
#pragma unroll
    for (int k = 0; k < count + by; ++k) words[k] = (bytes & (by * sizeof(Word))) != 0 ? words[k + by] : words[k];
  }
  Words<Word, count> vector;
#pragma unroll
  for (int k = 0; k < count; ++k) {
    if constexpr (size < 4) {
      vector.at[k] = __funnelshift_r(words[k], words[k + 1], 8 * bytes);
    } else {
      vector.at[k] = words[k];
    }
  }
  return vector;
}

// The work of one thread.
template <class Policy>
struct TileMover : TilePlace {
  static constexpr int size = Policy::size;
  static constexpr int vec = Policy::vec;
  static constexpr int tile_rows = Policy::tile_rows;
  static constexpr int tile_cols = Policy::tile_cols;
  static constexpr int block = Policy::block;
  static constexpr bool shifted = Policy::shifted;
  static constexpr int seam = Policy::seam;
  using Tile = SharedTile<size, vec, tile_rows, tile_cols, Policy::block_x, Policy::layout>;
  using Element = typename Tile::Element;
  using Vector = typename Tile::Vector;
  using Reading = typename Tile::Reading;
  using Writing = typename Tile::Writing;
  static constexpr int stacked = Tile::stacked;
  static constexpr int vectors = tile_rows * tile_cols / (vec * block);

  __device__ __forceinline__ const Element* own_source(const void* in) const {
    return settled(source<Element>(in, Reading::line(thread) * stacked, Reading::vector(thread) * vec));
  }
  __device__ __forceinline__ Element* own_target(void* out) const {
    return settled(target<Element>(out, Writing::line(thread)));
  }

  // The aligned vectors around a plane's first and last rows may reach outside the buffer, so a shifted tile takes
  // those two rows by elements. `i` counts through both.
  __device__ __forceinline__ unsigned outer_row(unsigned i) const { return (i < tile_cols ? 0 : rows - 1) - top; }
  __device__ __forceinline__ bool has_outer(unsigned i) const {
    return i < 2 * tile_cols && outer_row(i) < tile_rows && left + i % tile_cols < cols;
  }

  __device__ __forceinline__ void read(Tile& tile, const void* in, const Element* own) const {
    constexpr int outer_steps = (2 * tile_cols + block - 1) / block;
    const bool has_outer_row = shifted && (outer_row(0) < tile_rows || outer_row(tile_cols) < tile_rows);
    Element outer[outer_steps] = {};
    if (has_outer_row) {
#pragma unroll
      for (int step = 0; step < outer_steps; ++step) {
        const unsigned i = step * block + thread;
        if (has_outer(i)) outer[step] = *source<Element>(in, outer_row(i), i % tile_cols);
      }
    }

    constexpr int steps = vectors / stacked;
    const unsigned first_row = settled(top + Reading::line(thread) * stacked - (shifted ? 1 : 0));
    const unsigned first_col = settled(left + Reading::vector(thread) * vec);
    const unsigned vector_rows = shifted ? larger(rows, 2U) - 2 : rows;
    Vector held[steps][stacked][shifted ? 2 : 1];  // what lies outside the plane stays unset and is never written out
    unsigned skipped[steps][stacked];
#pragma unroll
    for (int step = 0; step < steps; ++step) {
#pragma unroll
      for (int k = 0; k < stacked; ++k) {
        const unsigned row = Reading::line(step * block) * stacked + k;
        const unsigned col = Reading::vector(step * block) * vec;
        const Element* from = own + 1ULL * row * cols;
        if constexpr (shifted) {
          skipped[step][k] = past_boundary<vec * size>(from);
          from = boundary_below<vec * size>(from);
        }
        if (first_row + row < vector_rows && first_col + col < cols) {
          load_global<Policy::streaming>(held[step][k][0], from + col);
          if constexpr (shifted) load_global<Policy::streaming>(held[step][k][1], from + col + vec);
        }
      }
    }

    // The assembler would cut the first vectors before it issues the last loads, and so wait for memory twice. To stop
    // that, every cut uses `after_loads`, which is computed from every load. It is always zero, as cols is below 2^31,
    // but the assembler cannot know that.
    unsigned after_loads = 0;
    if constexpr (shifted) {
#pragma unroll
      for (int i = 0; i < vectors; ++i) after_loads |= static_cast<unsigned>(held[i / stacked][i % stacked][1].at[0]);
      after_loads &= cols >> 31;
    }

#pragma unroll
    for (int step = 0; step < steps; ++step) {
      Vector stack[stacked];
#pragma unroll
      for (int k = 0; k < stacked; ++k) {
        if constexpr (shifted) {
          stack[k] = cut_vector<size>(held[step][k], skipped[step][k] * size | after_loads);
        } else {
          stack[k] = held[step][k][0];
        }
      }
      tile.put(Reading::line(thread) + Reading::line(step * block),
               (Reading::vector(thread) + Reading::vector(step * block)) * vec, stack);
    }

    if (has_outer_row) {
      __syncthreads();
#pragma unroll
      for (int step = 0; step < outer_steps; ++step) {
        const unsigned i = step * block + thread;
        if (has_outer(i)) tile.element(outer_row(i), i % tile_cols) = outer[step];
      }
    }
  }

  __device__ __forceinline__ void write(Tile& tile, Element* own) const {
    constexpr unsigned owned_rows = tile_rows - Policy::overlap;
    // The rows at which a whole vector fits.
    const unsigned vector_rows = seam > 0 ? larger<unsigned>(rows + 1, vec) - vec : rows;
    const unsigned first_col = settled(left + Writing::line(thread));
#pragma unroll
    for (int step = 0; step < vectors; ++step) {
      const unsigned col = Writing::line(step * block);
      const unsigned along = (Writing::vector(thread) + Writing::vector(step * block)) * vec;
      Element* const line = own + 1ULL * col * rows;
      // Threads with nothing to store read a vector too: without a branch, the reads of all steps can overlap.
      const unsigned row = seam > 0 ? smaller(along, owned_rows - vec) + until_boundary<larger(seam, 1)>(line) : along;
      const Vector vector = tile.template get<(seam > 0)>(row, Writing::line(thread) + col);
      if (along < owned_rows && top + row < vector_rows && first_col + col < cols) {
        store_global<Policy::streaming>(line + row, vector);
      }
    }
  }
};

template <class Policy>
__global__ void __launch_bounds__(Policy::block)
    transpose_tiled(void* out, const void* in, long long rows, long long cols, unsigned flat_x, unsigned flat_y,
                    int down, int band_shift) {
  using Mover = TileMover<Policy>;
  using Tile = typename Mover::Tile;
  __shared__ Tile tile;
  const Mover mover{tile_place<Policy>(rows, cols, flat_x, flat_y, down, band_shift)};
  const auto* const source = mover.own_source(in);
  await_previous_grid<Policy::dependent>();
  mover.read(tile, in, source);
  auto* const target = mover.own_target(out);
  __syncthreads();
  mover.write(tile, target);
  if constexpr (Policy::seam > 0 && Policy::vec > 1) mover.template write_straddling<Policy>(tile, out);
}
