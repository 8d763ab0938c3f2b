// out[c] = the sum of in[0 .. rows)[c]. It must read rows * cols terms and write `cols` sums.
//
// From naive to fast:
//   column_sum_by_thread  A thread to a column. Its loads coalesce, but it has one in flight, and few columns leave the
//                         GPU idle.
//   column_sum_by_tiles   A thread takes several columns and has several rows in flight. The rows are shared out
//                         within a block, and across blocks where that is needed to fill the GPU.
//
// Terms are added in an order fixed by the variant and the shape, so floats repeat bit for bit.
#include "common/dependent_launch.cuh"
#include "common/settled_address.cuh"
#include "common/shared_address.cuh"
#include "common/summing.cuh"

template <typename T, bool dependent>
__global__ void column_sum_by_thread(Sum<T>* out, const T* in, long long rows, long long cols) {
  const long long col = blockIdx.x * static_cast<long long>(blockDim.x) + threadIdx.x;
  await_previous_grid<dependent>();
  if (col >= cols) return;
  Sum<T> sum = 0;
  for (long long row = 0; row < rows; ++row) sum += widen(in[row * cols + col]);
  out[col] = sum;
}

// Writes the first `wanted` column sums of the block's table of `cells` values, `width` to a row.
template <typename S>
__device__ __forceinline__ void sum_table(S* out, S* table, int cells, int width, int wanted) {
  constexpr int radix = 8;
  const int thread = static_cast<int>(threadIdx.y * blockDim.x + threadIdx.x);
  const int threads = static_cast<int>(blockDim.x * blockDim.y);
  // Each round adds the table's later parts onto its first, which is a power of `radix` rows high.
  int part = width;
  while (part * radix < cells) part *= radix;
  for (;; cells = part, part /= radix) {
    __syncthreads();
    const bool last = part == width;
#pragma unroll 1
    for (int cell = thread; cell < (last ? wanted : part); cell += threads) {
      S sum = *shared_at(table, cell);
#pragma unroll
      for (int k = 1; k < radix; ++k) sum += cell + k * part < cells ? *shared_at(table, cell + k * part) : 0;
      if (last) {
        out[cell] = sum;
      } else {
        *shared_at(table, cell) = sum;
      }
    }
    if (last) return;
  }
}

template <typename S, int count>
__device__ __forceinline__ void store_neighbours(S* to, const S (&sums)[count]) {
  constexpr int bytes = sizeof(sums) < 16 ? sizeof(sums) : 16;
  using Bits = Unsigned<bytes>;
  Bits words[sizeof(sums) / bytes];
  memcpy(words, sums, sizeof(sums));
#pragma unroll
  for (unsigned i = 0; i < sizeof(sums) / bytes; ++i) reinterpret_cast<Bits*>(to)[i] = words[i];
}

template <int vec_, bool packed_, int items_, int block_, bool streaming_, bool dependent_>
struct TilesPolicy {
  // Columns that a thread sums. More take fewer threads, and cost registers and shared memory.
  static constexpr int vec = vec_;
  // Whether they are neighbours that one load brings, which needs an aligned input. Otherwise they lie blockDim.x
  // apart, and take a load each.
  static constexpr bool packed = packed_;
  // Rows that a thread has in flight. More hide latency, and cost registers.
  static constexpr int items = items_;
  // The most threads a block.
  static constexpr int block = block_;
  // Marks the input as read once, so that it leaves the cache first.
  static constexpr bool streaming = streaming_;
  // Programmatic dependent launch, which overlaps this launch with the end of the one before.
  static constexpr bool dependent = dependent_;
};

// The input is read as `total` terms in lines of `width`. A line is one row, or as many as make it a whole number of
// packets, which keeps loads aligned at any row length. A block sums blockDim.x * vec columns over every gridDim.y-th
// group of blockDim.y lines, and writes row blockIdx.y of `out`, which is `out_width` wide: either `width`, or the
// length of a row if the block spans the line. Where that leaves several rows, a second launch sums them.
// `ragged` is the column of the last packet if the input ends inside it, and otherwise negative.
template <typename T, class Policy>
__global__ void __launch_bounds__(Policy::block, 1)
    column_sum_by_tiles(Sum<T>* out, const T* in, long long total, long long width, long long out_width,
                        long long ragged) {
  constexpr int vec = Policy::vec;
  constexpr bool packed = Policy::packed;
  constexpr int items = Policy::items;
  constexpr int per_load = packed ? vec : 1;
  constexpr int loads = vec / per_load;
  using Loaded = Packet<T, per_load>;
  const int lanes = static_cast<int>(blockDim.x);
  const int tile_width = lanes * vec;
  const long long tile_start = blockIdx.x * static_cast<long long>(tile_width);
  const int columns = static_cast<int>(smaller<long long>(tile_width, width - tile_start));
  const int own = static_cast<int>(threadIdx.x) * per_load;
  const unsigned line = blockIdx.y * blockDim.y + threadIdx.y;
  const long long step = gridDim.y * blockDim.y * width;
  const long long start = line * width + tile_start + own;
  const T* from = settled(in + start);
  // How far `from` may advance before a load would pass the end of the input. Negative if there is nothing to load.
  long long left = own < columns ? total - per_load - start : -1;
  await_previous_grid<Policy::dependent>();

  Sum<T> sums[vec] = {};
  if constexpr (per_load > 1) {
    if (line == 0 && tile_start + own == ragged) {
      const int terms = static_cast<int>(total & (vec - 1));
#pragma unroll
      for (int i = 0; i < vec - 1; ++i) sums[i] = widen(i < terms ? in[total - terms + i] : T{});
    }
  }
#pragma unroll 1
  while (left >= 0) {
    Loaded held[items][loads] = {};
#pragma unroll
    for (int k = 0; k < items; ++k, from += step, left -= step) {
#pragma unroll
      for (int j = 0; j < loads; ++j) {
        if (left >= 0 && (j == 0 || own + j * lanes < columns)) {
          held[k][j] = Loaded::template load<Policy::streaming>(from + j * lanes);
        }
      }
    }
#pragma unroll
    for (int k = 0; k < items; ++k) {
#pragma unroll
      for (int i = 0; i < vec; ++i) sums[i] += held[k][i / per_load][i % per_load];
    }
  }

  out += blockIdx.y * out_width + tile_start;
  const bool folded = out_width < width;
  if (blockDim.y == 1 && !folded) {
    if constexpr (packed) {
      if (own < columns) store_neighbours(out + own, sums);
    } else {
#pragma unroll
      for (int i = 0; i < vec; ++i) {
        if (own + i * lanes < columns) out[own + i * lanes] = sums[i];
      }
    }
    return;
  }
  __shared__ __align__(16) Sum<T> table[Policy::block * vec];
  Sum<T>* const cell = shared_at(table, threadIdx.y * tile_width + own);
  if constexpr (packed) {
    store_neighbours(cell, sums);
  } else {
#pragma unroll
    for (int i = 0; i < vec; ++i) *shared_at(cell, i * lanes) = sums[i];
  }
  const int row_length = static_cast<int>(out_width);
  sum_table(out, table, static_cast<int>(blockDim.y) * tile_width, folded ? row_length : tile_width,
            folded ? row_length : columns);
}
