// A 15 x 15 convolution with every loop unrolled, so that a variant takes seconds to compile. A thread computes
// TILE_X x TILE_Y outputs, a block apart from each other.
constexpr int width = 15;
constexpr int tile_cols = block_size_x * TILE_X;
constexpr int tile_rows = block_size_y * TILE_Y;

__constant__ float weights[width * width];

__device__ __forceinline__ float load(const float* address) { return READ_ONLY ? __ldg(address) : *address; }

// `in` is larger than `out` by the filter's border.
extern "C" __global__ void convolution(float* out, const float* in, int n) {
  const int pitch = n + width - 1;
  const int left = blockIdx.x * tile_cols;
  const int top = blockIdx.y * tile_rows;
#if STAGED
  __shared__ float tile[tile_rows + width - 1][tile_cols + width - 1 + PAD];
  for (int y = threadIdx.y; y < tile_rows + width - 1; y += block_size_y) {
    for (int x = threadIdx.x; x < tile_cols + width - 1; x += block_size_x) {
      if (top + y < pitch && left + x < pitch) tile[y][x] = load(&in[(top + y) * pitch + left + x]);
    }
  }
  __syncthreads();
#endif

  float sums[TILE_Y][TILE_X] = {};
#pragma unroll
  for (int i = 0; i < width; ++i) {
#pragma unroll
    for (int j = 0; j < width; ++j) {
#pragma unroll
      for (int row = 0; row < TILE_Y; ++row) {
#pragma unroll
        for (int col = 0; col < TILE_X; ++col) {
          const int y = threadIdx.y + row * block_size_y;
          const int x = threadIdx.x + col * block_size_x;
#if STAGED
          const float value = tile[y + i][x + j];
#else
          const float value = load(&in[(min(top + y, n - 1) + i) * pitch + min(left + x, n - 1) + j]);
#endif
          sums[row][col] += value * weights[i * width + j];
        }
      }
    }
  }

#pragma unroll
  for (int row = 0; row < TILE_Y; ++row) {
#pragma unroll
    for (int col = 0; col < TILE_X; ++col) {
      const int y = top + threadIdx.y + row * block_size_y;
      const int x = left + threadIdx.x + col * block_size_x;
      if (y < n && x < n) out[y * n + x] = sums[row][col];
    }
  }
}
