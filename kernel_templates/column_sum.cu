// out[c] = the sum of in[0 .. rows)[c]. Reads rows * cols terms and writes cols sums.
// Terms are added in an order fixed by the variant and the shape, so floats repeat bit for bit.
//   vec        columns a thread sums
//   packed     they are neighbours, and one load brings them; otherwise they lie blockDim.x apart, a load each
//   items      rows a thread has in flight, which hides latency and costs registers
//   streaming  marks the input as read once
//   dependent  programmatic dependent launch
// No __restrict__: it would let the compiler move the loads above the wait.
#include "dependent_launch.cuh"
#include "settled_address.cuh"
#include "shared_address.cuh"
#include "summing.cuh"

// A thread to a column. The loads coalesce, but a matrix of few columns leaves the GPU idle.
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

// The input is read as `total` terms in lines of `width`. A line is one row, or as many as make it a whole number of
// packets, which keeps loads aligned at any row length. A block sums blockDim.x * vec columns over every gridDim.y-th
// group of blockDim.y lines, and writes row blockIdx.y of `out`, which is `out_width` wide: either `width`, or the
// length of a row if the block spans the line. Where that leaves several rows, a second launch sums them.
// `ragged` is the column of the last packet if the input ends inside it, and otherwise negative.
template <typename T, int vec, bool packed, int items, int block, bool streaming, bool dependent>
__global__ void __launch_bounds__(block, 1)
    column_sum_by_tiles(Sum<T>* out, const T* in, long long total, long long width, long long out_width,
                        long long ragged) {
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
  // The terms from here to the last at which a load may start.
  long long left = own < columns ? total - per_load - start : -1;
  await_previous_grid<dependent>();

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
          held[k][j] = Loaded::template load<streaming>(from + j * lanes);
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
  __shared__ __align__(16) Sum<T> table[block * vec];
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
