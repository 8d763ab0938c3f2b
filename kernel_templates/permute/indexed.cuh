// A permutation at any shape: only the order is compiled in. A block fits a tile to the extents, and each thread works
// out once where its elements lie in a tile on either side. Those offsets then serve all the tiles that the block
// takes. It moves single elements, so it is slower than permute_tiled for narrow ones.
#pragma once

#include "../common/dependent_launch.cuh"
#include "../common/global_address.cuh"
#include "../common/lists.cuh"
#include "../common/plain_words.cuh"

template <class Index_, int size_, int items_, int block_, bool dependent_>
struct IndexedPolicy {
  // Holds every place in the array.
  using Index = Index_;
  // Bytes an element.
  static constexpr int size = size_;
  // Elements of a tile that a thread moves. Each costs four registers.
  static constexpr int items = items_;
  // Threads a block.
  static constexpr int block = block_;
  // Programmatic dependent launch, which overlaps this launch with the end of the one before.
  static constexpr bool dependent = dependent_;

  static constexpr unsigned capacity = items * block;
  // A tile is about this long in the input, and the rest of its capacity goes to its length in the output.
  static constexpr unsigned input_run = capacity >= 4096 ? 64 : 32;
};

// It lies in shared memory, so that loops over the axes need not be unrolled. As in permute_tiled, the last tile along
// an axis moves back until it fits.
template <int rank, class Policy>
struct FittedTiles {
  using Index = typename Policy::Index;

  struct Axis {
    Index extent, input_stride, output_stride;
    Index tiles;
    unsigned part;  // the tile's extent
    unsigned reciprocal;
    unsigned tile_stride;  // with the tile's elements in the input's order

    // Takes this axis off a number within the tile, and returns the place along it.
    __device__ __forceinline__ unsigned take(unsigned& number) const {
      static_assert(Policy::capacity <= 4096, "beyond that, the product with a reciprocal is not exact");
      const unsigned whole = number;
      number = __umulhi(whole << 8, reciprocal);
      return whole - number * part;
    }
  };

  Axis axes[rank];  // in the input's order
  int order[rank];
  unsigned volume;
  Index tiles;

  // From the extents and the order.
  __device__ __forceinline__ void fit() {
    unsigned wanted = Policy::input_run;
    Index stride = 1;
    volume = 1;
#pragma unroll 1
    for (int k = rank - 1; k >= 0; --k) {
      Axis& axis = axes[k];
      axis.input_stride = stride;
      stride *= axis.extent;
      axis.part = static_cast<unsigned>(smaller<Index>(axis.extent, wanted));
      wanted = (wanted + axis.part - 1) / axis.part;
      volume *= axis.part;
    }
    stride = tiles = 1;
#pragma unroll 1
    for (int k = rank - 1; k >= 0; --k) {
      Axis& axis = axes[order[k]];
      axis.output_stride = stride;
      stride *= axis.extent;
      const unsigned others = volume / axis.part;
      const unsigned most = Policy::capacity / others;
      axis.tiles = (axis.extent + most - 1) / most;
      axis.part = static_cast<unsigned>((axis.extent + axis.tiles - 1) / axis.tiles);
      axis.reciprocal = (1U << 24) / axis.part + 1;
      volume = others * axis.part;
      tiles *= axis.tiles;
    }
#pragma unroll 1
    for (int k = rank - 1, inner = 1; k >= 0; inner *= axes[k--].part) axes[k].tile_stride = inner;
  }

  // Neighbouring tiles are neighbours in the output, so that the sectors they share are completed in the cache.
  __device__ __forceinline__ void locate(Index tile, Index& input_start, Index& output_start) const {
    input_start = output_start = 0;
#pragma unroll 1
    for (int k = rank - 1; k >= 0; --k) {
      const Axis& axis = axes[order[k]];
      const Index start = smaller<Index>(tile % axis.tiles * axis.part, axis.extent - axis.part);
      tile /= axis.tiles;
      input_start += start * axis.input_stride;
      output_start += start * axis.output_stride;
    }
  }
};

// A spare cell after every 32 spreads even strides over the banks.
__host__ __device__ constexpr unsigned padded_cell(unsigned number) { return number + number / 32; }

template <class Order, class Policy, int... axis>
__global__ void __launch_bounds__(Policy::block, Policy::size <= 8 ? 1024 / Policy::block : 1)
    permute_indexed(Unsigned<Policy::size>* out, const Unsigned<Policy::size>* in, Number<axis>... extents) {
  using Index = typename Policy::Index;
  using Element = Unsigned<Policy::size>;
  using Cell = Unsigned<larger(Policy::size, 4)>;
  constexpr int items = Policy::items;
  __shared__ Cell cells[padded_cell(Policy::capacity)];

  __shared__ FittedTiles<Order::size, Policy> tiles;
  if (threadIdx.x == 0) {
    ((tiles.axes[axis].extent = static_cast<Index>(extents), tiles.order[axis] = Order::at(axis)), ...);
    tiles.fit();
  }
  __syncthreads();
  if (blockIdx.x >= tiles.tiles) return;
  const Index rounds = (tiles.tiles - blockIdx.x + gridDim.x - 1) / gridDim.x;
  const unsigned volume = tiles.volume;

  // A thread has the same numbers in the input's order and in the output's.
  Index from[items] = {}, to[items] = {};
  unsigned cell_of[items] = {};
  unsigned input_numbers[items], output_numbers[items];
#pragma unroll
  for (int k = 0; k < items; ++k)
    input_numbers[k] = output_numbers[k] = smaller(threadIdx.x + k * Policy::block, volume - 1);
#pragma unroll 1
  for (int place = Order::size - 1; place >= 0; --place) {
    const auto input_axis = tiles.axes[place];
    const auto output_axis = tiles.axes[tiles.order[place]];
#pragma unroll
    for (int k = 0; k < items; ++k) {
      from[k] += input_axis.take(input_numbers[k]) * input_axis.input_stride;
      const unsigned along = output_axis.take(output_numbers[k]);
      to[k] += along * output_axis.output_stride;
      cell_of[k] += along * output_axis.tile_stride;
    }
  }
#pragma unroll
  for (unsigned& cell : cell_of) cell = padded_cell(cell);
  await_previous_grid<Policy::dependent>();

  // Each round requests a tile, and writes the one before while that is on its way. A warp's lanes locate 32 at once.
  Index input_starts = 0, output_starts = 0, output_start = 0;
#pragma unroll 1
  for (Index round = 0; round <= rounds; ++round) {
    if (round % 32 == 0) {
      const Index later = smaller<Index>(round + threadIdx.x % 32, rounds - 1);
      tiles.locate(blockIdx.x + later * gridDim.x, input_starts, output_starts);
    }
    const Element* const source = in + __shfl_sync(~0U, input_starts, round % 32);
    Cell held[items] = {};
    if (round < rounds) {
#pragma unroll
      for (int k = 0; k < items; ++k) held[k] = *global_at(source, from[k]);
    }
    if (round > 0) {
      Element* const target = out + output_start;
#pragma unroll
      for (int k = 0; k < items; ++k) {
        if (threadIdx.x + k * Policy::block < volume)
          *global_at(target, to[k]) = static_cast<Element>(cells[cell_of[k]]);
      }
    }
    output_start = __shfl_sync(~0U, output_starts, round % 32);
    __syncthreads();
#pragma unroll
    for (int k = 0; k < items; ++k) cells[padded_cell(threadIdx.x) + padded_cell(k * Policy::block)] = held[k];
    __syncthreads();
  }
}
