// A tile of 1- or 2-byte elements whose rows start anywhere. Aligned 16-byte chunks are copied to shared memory as they
// are, in the background, and each output vector is gathered from there by elements. Nothing is shifted or turned in
// registers, and none are held while the loads are in flight.
#pragma once

#include "../common/async_copy.cuh"
#include "../common/dependent_launch.cuh"
#include "place.cuh"

template <int size_, int vec_, int stages_, int tile_cols_, int block_, int seam_, Streaming streaming_,
          bool dependent_>
struct StagedPolicy {
  // Bytes an element.
  static constexpr int size = size_;
  // Elements a store: one word or two. A stage is the 32 * vec rows that a warp stores at once.
  static constexpr int vec = vec_;
  // Stages in a tile, one below the other. All are requested at the start, and each is written when it has arrived.
  // More keep more loads in flight, and cost shared memory.
  static constexpr int stages = stages_;
  // Columns of the input in a tile. A wider one wastes less on the extra chunk of each row.
  static constexpr int tile_cols = tile_cols_;
  // Threads a block.
  static constexpr int block = block_;
  // As in TiledPolicy, but the overlap comes on top of the stages.
  static constexpr int seam = seam_;
  // Which accesses mark their lines as the first to leave the cache.
  static constexpr Streaming streaming = streaming_;
  // Programmatic dependent launch, which overlaps this launch with the end of the one before.
  static constexpr bool dependent = dependent_;

  static constexpr int overlap = seam / size;
  static constexpr int stage_rows = 32 * vec;
  static constexpr int tile_rows = stages * stage_rows + overlap;
  static constexpr int block_x = 32;
};

// The pitch equals the input's modulo 16, so every row keeps its alignment and an element's address is still linear.
// If `cols` is odd, the lanes that gather a column are an odd number of words apart, each on a bank of its own.
template <int size, int tile_cols>
struct UnshiftedTile {
  static constexpr unsigned chunk_elements = 16 / size;
  static constexpr unsigned row_chunks = tile_cols / chunk_elements + 1;
  using Element = Unsigned<size>;

  Element* corner;
  unsigned pitch;

  __device__ __forceinline__ UnshiftedTile(unsigned char* memory, const Element* source, unsigned cols)
      : corner(reinterpret_cast<Element*>(memory) + past_boundary<16>(source)),
        pitch(row_chunks * chunk_elements + cols % chunk_elements) {}

  __device__ __forceinline__ Element& element(unsigned row, unsigned col) const { return corner[row * pitch + col]; }
};

// The work of one thread.
template <class Policy>
struct StageMover : TilePlace {
  static constexpr int size = Policy::size;
  static constexpr int vec = Policy::vec;
  static constexpr int tile_rows = Policy::tile_rows;
  static constexpr int tile_cols = Policy::tile_cols;
  static constexpr int stage_rows = Policy::stage_rows;
  static constexpr int overlap = Policy::overlap;
  using Tile = UnshiftedTile<size, tile_cols>;
  using Element = Unsigned<size>;
  static constexpr int period = Tile::chunk_elements;  // rows this far apart are aligned alike
  static_assert(period * Tile::row_chunks <= Policy::block && overlap % period == 0);

  // A thread's chunk in each of the rows `row`, `row + period` and so on.
  struct Chunks {
    unsigned row;
    bool wanted;
    const Element* from;
    Element* to;
  };

  __device__ __forceinline__ Chunks own_chunks(const Tile& tile, const void* in) const {
    const unsigned row = thread / Tile::row_chunks;
    const unsigned col = thread % Tile::row_chunks * Tile::chunk_elements;
    const Element* const from = source<Element>(in, row, col);
    const unsigned skipped = past_boundary<16>(from);
    const bool wanted = row < period && col < smaller<unsigned>(tile_cols, cols - left) + skipped;
    return {row, settled(unsigned{wanted}) != 0, boundary_below<16>(from),
            reinterpret_cast<Element*>(settled_shared(&tile.element(row, col) - skipped))};
  }

  // Starts a group of copies for each stage.
  __device__ __forceinline__ void request(const Tile& tile, Chunks own) const {
    if (!own.wanted) return;
    const unsigned first_row = settled(top + own.row - 1);
    const unsigned inner_rows = larger(rows, 2U) - 2;
#pragma unroll
    for (int row = 0; row < tile_rows; row += period) {
      start_copy_if<4>(first_row + row < inner_rows, SharedPlace(reinterpret_cast<float*>(own.to)),
                       reinterpret_cast<const float*>(own.from));
      own.from = settled(own.from + 1ULL * period * cols);
      own.to += period * tile.pitch;
      if (row >= overlap && (row + period - overlap) % stage_rows == 0) end_copy_group();
    }
  }

  // The chunks around a plane's first and last rows may reach outside the buffer, so those rows go by elements.
  __device__ __forceinline__ void read(const Tile& tile, const void* in, const Chunks& own) const {
    const unsigned outer_rows[2] = {0 - top, rows - 1 - top};
    const bool has_col = thread < smaller<unsigned>(tile_cols, cols - left);
    Element outer[2] = {};
    if (smaller(outer_rows[0], outer_rows[1]) < tile_rows) {  // a branch, so that inner tiles start their copies sooner
#pragma unroll
      for (int side = 0; side < 2; ++side) {
        if (has_col && outer_rows[side] < tile_rows) outer[side] = *source<Element>(in, outer_rows[side], thread);
      }
    }
    request(tile, own);
#pragma unroll
    for (int side = 0; side < 2; ++side) {
      if (has_col && outer_rows[side] < tile_rows) tile.element(outer_rows[side], thread) = outer[side];
    }
  }

  // The vector that starts at `first` and runs down its column. Of two words, the upper half of a warp reads the
  // second one first, which keeps it off the banks of the lower half.
  __device__ __forceinline__ static auto gather(const Element* first, unsigned pitch) {
    constexpr int packed = 4 / size;
    constexpr int words = vec / packed;
    const unsigned swap = words == 2 ? threadIdx.x / 16 % 2 : 0;
    unsigned gathered[words] = {};
#pragma unroll
    for (int word = 0; word < words; ++word) {
#pragma unroll
      for (int k = packed - 1; k >= 0; --k) {
        gathered[word] = gathered[word] * (1U << 8 * size) + (first + (word ^ swap) * packed * pitch)[k * pitch];
      }
      gathered[word] = settled(gathered[word]);  // keeps the reads out of the store's branch
    }
    Words<unsigned, words> vector;
#pragma unroll
    for (int word = 0; word < words; ++word) vector.at[word] = swap != 0 ? gathered[words - 1 - word] : gathered[word];
    return vector;
  }

  // A warp takes columns whose output rows are aligned alike, so that their addresses differ by constants.
  __device__ __forceinline__ void write(const Tile& tile, void* out, unsigned stage) const {
    constexpr int warps = Policy::block / 32;
    constexpr int apart = larger(warps, overlap);
    static_assert(tile_cols % apart == 0);
    const unsigned vector_rows = larger<unsigned>(rows + 1, vec) - vec;  // rows at which a whole vector fits
#pragma unroll
    for (int turn = 0; turn < apart; turn += warps) {
      const unsigned first_col = turn + threadIdx.y;
      Element* const line = target<Element>(out, first_col);
      const unsigned row = stage * stage_rows + threadIdx.x * vec + until_boundary<larger(Policy::seam, 1)>(line);
      const Element* const from = &tile.element(row, first_col);
      Element* to = settled(line + row);
      const int cols_left = settled(top + row < vector_rows ? cols - left - first_col : 0);
#pragma unroll
      for (int col = 0; col < tile_cols; col += apart) {
        const auto vector = gather(from + col, tile.pitch);
        if (col < cols_left) store_global<Policy::streaming>(to, vector);
        to = settled(to + 1ULL * apart * rows);
      }
    }
  }
};

// A row of the block is a warp. Shared memory holds the tile's rows at their pitch, and a chunk more. Input rows have
// at least 16 bytes.
template <class Policy>
__global__ void __launch_bounds__(Policy::block)
    transpose_staged(void* out, const void* in, long long rows, long long cols, unsigned flat_x, unsigned flat_y,
                     int down) {
  extern __shared__ uint4 staged_memory[];
  using Mover = StageMover<Policy>;
  const Mover mover{tile_place<Policy>(rows, cols, flat_x, flat_y, down, 0)};
  const typename Mover::Tile tile(settled_shared(staged_memory),
                                  mover.template source<typename Mover::Element>(in, 0, 0), mover.cols);
  const auto chunks = mover.own_chunks(tile, in);
  await_previous_grid<Policy::dependent>();
  mover.read(tile, in, chunks);
#pragma unroll 1
  for (unsigned stage = 0; stage < Policy::stages; ++stage) {
    await_copy_groups<Policy::stages - 1>();
    end_copy_group();  // an empty one, so that the same wait covers the next stage
    __syncthreads();
    mover.write(tile, out, stage);
  }
  if constexpr (Policy::seam > 0) mover.template write_straddling<Policy>(tile, out);
}
