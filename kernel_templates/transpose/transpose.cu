// out[p][c][r] = in[p][r][c]. It must move 2 * planes * rows * cols * size bytes, as plain words of `size` bytes.
//
// The naive kernel below moves an element a thread. Either its reads or its writes are strided, so on that side a warp
// touches 32 sectors and uses a small part of each. Five methods keep both sides contiguous:
//   gather.cuh     Writes whole vectors, and leaves the strided reads to the cache. For small problems and tiny planes.
//   tiled.cuh      Reads a tile by rows into shared memory, and writes it by columns. For two long sides.
//   staged.cuh     Copies a tile to shared memory as it lies, and gathers the output from there, which spares shifting
//                  each vector. For misaligned rows of 1- and 2-byte elements.
//   narrow.cuh     Passes whole short rows through shared memory, where tiles would be mostly empty. For a short side.
//   registers.cuh  Permutes whole short rows within a thread, with no shared memory. For a very short side.
// Each has a policy that says what its parameters trade.
#include "../common/dependent_launch.cuh"
#include "gather.cuh"
#include "narrow.cuh"
#include "registers.cuh"
#include "staged.cuh"
#include "tiled.cuh"
#include "words.cuh"

// An element a thread. threadIdx.x walks across the input, so that reads coalesce, or down it, so that writes do.
// The loops repeat only where the grid has reached its limits.
template <int size, bool down, bool dependent>
__global__ void transpose_naive(void* out, const void* in, long long rows, long long cols, long long planes) {
  const long long width = down ? rows : cols;
  const long long height = down ? cols : rows;
  const long long block_x = blockDim.x;
  const long long block_y = blockDim.y;
  await_previous_grid<dependent>();
#pragma unroll 1
  for (long long plane = blockIdx.z; plane < planes; plane += gridDim.z) {
#pragma unroll 1
    for (long long y = blockIdx.y * block_y + threadIdx.y; y < height; y += gridDim.y * block_y) {
#pragma unroll 1
      for (long long x = blockIdx.x * block_x + threadIdx.x; x < width; x += gridDim.x * block_x) {
        const long long r = down ? x : y;
        const long long c = down ? y : x;
        static_cast<Unsigned<size>*>(out)[(plane * cols + c) * rows + r] =
            static_cast<const Unsigned<size>*>(in)[(plane * rows + r) * cols + c];
      }
    }
  }
}

// The reference shares nothing with the methods: it finds each output's source by division and moves it by bytes.
template <int size>
__global__ void transpose_reference(unsigned char* out, const unsigned char* in, long long rows, long long cols,
                                    long long planes) {
  const long long i = blockIdx.x * static_cast<long long>(blockDim.x) + threadIdx.x;
  if (i >= planes * rows * cols) return;
  const long long r = i % rows;
  const long long c = i / rows % cols;
  const long long plane = i / rows / cols;
  for (int k = 0; k < size; ++k) out[i * size + k] = in[((plane * rows + r) * cols + c) * size + k];
}
