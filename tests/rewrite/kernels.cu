// Kernels of many kinds, to be rewritten. All take the same arguments: `in` and `out` hold `rows` rows of `cols` words.
#define KERNEL(name) extern "C" __global__ void name(unsigned* out, const unsigned* in, int rows, int cols)
#define X (int)(blockIdx.x * blockDim.x + threadIdx.x)
#define Y (int)(blockIdx.y * blockDim.y + threadIdx.y)
using Byte = unsigned char;

// With a thread for each element.

KERNEL(scale) {
  if (X < rows * cols) out[X] = __float_as_uint(__uint_as_float(in[X]) * 3.0f + 1.0f);
}

KERNEL(bytes) {
  const size_t i = blockIdx.x * (size_t)blockDim.x + threadIdx.x;
  if (i < (size_t)rows * cols) ((Byte*)out)[i] = ((const signed char*)in)[i] / 3;
}

KERNEL(halves_in_place) {
  const unsigned i = X;
  if (i < rows * cols) ((short*)out)[i] = ((short*)out)[i] * 5 + ((const short*)in)[i % cols];
}

KERNEL(swap_channels) {
  if (X >= rows * cols) return;
  for (int c = 0; c < 3; ++c) ((Byte*)out)[3 * X + c] = ((const Byte*)in)[3 * X + 2 - c];
}

KERNEL(pairs) {
  if (X >= rows * cols / 2) return;
  const uint2 pair = make_uint2(in[2 * X], in[2 * X + 1]);
  out[2 * X] = pair.y;
  out[2 * X + 1] = pair.x + out[2 * X];
}

KERNEL(every_other) {
  if (X < (rows * cols + 1) / 2) out[X] = in[2 * X];
}

KERNEL(by_data) {
  if (X >= rows * cols) return;
  unsigned value = in[X];
  if (value % 3 == 0) return;
  int steps = 0;
  for (; value % 5 != 0 && steps < 9; ++steps) {
    value = in[value % (rows * cols)] + steps;
    if (value % 7 == 0) {
      out[X] = ~steps;
      return;
    }
  }
  out[X] = value + steps;
}

KERNEL(pick_rows) {
  if (X < rows * cols) out[X] = in[in[X / cols] % rows * cols + X % cols];
}

KERNEL(local_table) {
  if (X >= rows * cols) return;
  unsigned table[8];
  for (int k = 0; k < 8; ++k) table[k] = in[X] * k;
  table[in[X] % 8] = 7;
  out[X] = table[in[X] / 8 % 8];
}

KERNEL(count) {
  if (X < rows * cols) atomicAdd(&out[in[X] % cols], X);
}

KERNEL(written_twice) {
  if (X >= rows * cols) return;
  out[X] = in[X];
  ((Byte*)out)[4 * X + in[X] % 4] = 1;
  out[X] += 2;
}

KERNEL(guarded_assembly) {
  unsigned value = 5;
  asm volatile("{ .reg .pred p; setp.lt.s32 p, %2, %3; @p ld.global.u32 %0, [%1]; @!p mov.u32 %0, 9; }"
               : "+r"(value)
               : "l"(in + X + 1), "r"(X + 1), "r"(rows * cols));
  if (X < rows * cols) out[X] = value;
}

KERNEL(shared_window) {
  __shared__ unsigned tile[1026];
  tile[threadIdx.x + 1] = X < rows * cols ? in[X] : 0;
  if (threadIdx.x == 0) tile[0] = tile[blockDim.x + 1] = gridDim.x;
  __syncthreads();
  if (X < rows * cols) out[X] = tile[threadIdx.x] + 3 * tile[threadIdx.x + 2];
}

KERNEL(shuffles) {
  unsigned value = X < rows * cols ? in[X] : 0;
  value += 3 * __shfl_up_sync(~0u, value, 1) + 5 * __shfl_up_sync(~0u, value, 6, 16);
  value += 7 * __shfl_down_sync(~0u, value, 3, 8) + __shfl_xor_sync(~0u, value, 9);
  __syncwarp();
  value += __shfl_sync(~0u, value, 5) + __shfl_sync(~0u, value, value % 32, 16);
  if (X < rows * cols) out[X] = value;
}

KERNEL(votes) {
  const unsigned ballot = __ballot_sync(~0u, X < rows * cols && in[X] % 2 == 0);
  unsigned any = 0;
  asm volatile("{ .reg .pred p; setp.eq.u32 p, %1, 3; vote.sync.any.pred p, p, -1; selp.u32 %0, 1, 0, p; }"
               : "=r"(any)
               : "r"(X));
  if (X < rows * cols) out[X] = ballot + any;
}

// Its loop reads one address again and again, but ends by itself.
KERNEL(reloads_its_bound) {
  if (X >= rows * cols) return;
#pragma unroll 1
  for (unsigned j = 0; j < in[X] % 4; ++j) out[X] += j;
}

KERNEL(parameter_at_two_widths) {
  unsigned long long wide;
  asm("ld.param.u32 %0, [parameter_at_two_widths_param_3];" : "=l"(wide));
  if (X < rows * cols) out[X] = in[X] + (wide * 0x123456789ULL >> 32);
}

// With any grid.

KERNEL(strides) {
  for (int i = X; i < rows * cols; i += gridDim.x * blockDim.x) ((short*)out)[i] = ((const Byte*)in)[i] + i;
}

KERNEL(shared_counts) {
  __shared__ unsigned counts[16];
  if (threadIdx.x < 16) counts[threadIdx.x] = 0;
  __syncthreads();
  for (int i = X; i < rows * cols; i += gridDim.x * blockDim.x) atomicAdd(&counts[((const Byte*)in)[i] % 16], 1);
  __syncthreads();
  if (threadIdx.x < 16) atomicAdd(&out[threadIdx.x % cols], counts[threadIdx.x]);
}

// With a block for each row.

KERNEL(row_tree) {
  extern __shared__ unsigned sums[];
  unsigned sum = 0;
  for (int j = threadIdx.x; j < cols; j += blockDim.x) sum += in[blockIdx.x * cols + j];
  sums[threadIdx.x] = sum;
  for (int half = blockDim.x / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) sums[threadIdx.x] = 3 * sums[threadIdx.x] + sums[threadIdx.x + half];
  }
  __syncthreads();
  for (int j = threadIdx.x; j < cols; j += blockDim.x) out[blockIdx.x * cols + j] = in[blockIdx.x * cols + j] - sums[0];
}

KERNEL(row_shuffles) {
  __shared__ unsigned sums[32];
  if (blockIdx.x % 3 == 2) return;
  unsigned sum = 0;
  for (int j = threadIdx.x; j < cols; j += blockDim.x) sum += in[(size_t)blockIdx.x * cols + j];
  for (int step = warpSize / 2; step > 0; step /= 2) sum = 3 * sum + __shfl_down_sync(~0u, sum, step);
  if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x >= 32) return;
  sum = threadIdx.x < blockDim.x / 32 ? sums[threadIdx.x] : 0;
  for (int step = 16; step > 0; step /= 2) sum = 5 * sum + __shfl_xor_sync(~0u, sum, step);
  if (threadIdx.x < cols) out[blockIdx.x * cols + threadIdx.x] = sum;
}

KERNEL(row_a_warp) {
  const int row = X / 32;
  if (row >= rows) return;
  unsigned sum = 0;
  for (int j = X % 32; j < cols; j += 32) sum += in[row * cols + j];
  for (int step = 16; step > 0; step /= 2) sum = 3 * sum + __shfl_xor_sync(~0u, sum, step);
  if (X % 32 == 0) out[row] = sum;
}

// With a thread for each column and row.

KERNEL(turn) {
  if (X < cols && Y < rows) out[X * rows + Y] = in[Y * cols + X];
}

KERNEL(interior) {
  if (X < 1 || Y < 1 || X >= cols - 1 || Y >= rows - 1) return;
  const int i = Y * cols + X;
  out[i] = in[i] + 3 * in[i - 1] + 5 * in[i + 1] + 7 * in[i - cols] + 9 * in[i + cols];
}

KERNEL(clamped) {
  if (X >= cols || Y >= rows) return;
  int sum = 0;
  for (int dy = -1; dy <= 1; ++dy) {
    for (int dx = -1; dx <= 1; ++dx)
      sum = 3 * sum + ((const Byte*)in)[min(max(Y + dy, 0), rows - 1) * cols + min(max(X + dx, 0), cols - 1)];
  }
  ((Byte*)out)[Y * cols + X] = sum;
}

KERNEL(window) {
  if (X >= cols || Y >= rows) return;
  const int radius = rows % 3;
  unsigned sum = 0;
  for (int y = Y - radius; y <= Y + radius; ++y) {
    for (int x = X - radius; x <= X + radius; ++x) {
      if (x >= 0 && x < cols && y >= 0 && y < rows) sum = 3 * sum + in[y * cols + x];
    }
  }
  out[Y * cols + X] = sum;
}

KERNEL(turn_tile) {
  __shared__ unsigned tile[16][17];
  if (X < cols && Y < rows) tile[threadIdx.y][threadIdx.x] = in[Y * cols + X];
  __syncthreads();
  const int x = blockIdx.y * 16 + threadIdx.x;
  const int y = blockIdx.x * 16 + threadIdx.y;
  if (x < rows && y < cols) out[y * rows + x] = tile[threadIdx.x][threadIdx.y];
}

// With the rows along z.
KERNEL(planes) {
  const int z = blockIdx.z * blockDim.z + threadIdx.z;
  if (X >= cols || z >= rows) return;
  unsigned sum = in[z * cols + X] + gridDim.z;
  if (z > 0) sum += 3 * in[(z - 1) * cols + X];
  if (X > 0) sum += 5 * in[z * cols + X - 1];
  out[z * cols + X] = sum;
}

// The assembler fuses the first product with its sum, and not the second, which is also stored.
KERNEL(products) {
  const float a = __uint_as_float(in[X]);
  float fused;
  float alone;
  asm("mul.f32 %0, %1, %1; sub.f32 %0, %1, %0;" : "=f"(fused) : "f"(a));
  asm("mul.f32 %0, %1, %2;" : "=f"(alone) : "f"(a), "f"(fused));
  asm("add.f32 %0, %0, %1;" : "+f"(fused) : "f"(alone));
  out[2 * X] = __float_as_uint(fused);
  out[2 * X + 1] = __float_as_uint(alone);
}

// These must be left alone, wholly or in part.

KERNEL(returns_early) {
  __shared__ unsigned tile[1024];
  if (X >= rows * cols) return;
  tile[threadIdx.x] = in[X];
  __syncthreads();
  out[X] = tile[0];
}

KERNEL(shuffles_in_part) {
  if (X < rows * cols) out[X] = __shfl_down_sync(~0u, in[X], 1);
}

KERNEL(waits_by_atomic) {
  if (threadIdx.x == 0) {
    while (atomicAdd(out, 0) != blockIdx.x) {
    }
    atomicAdd(out, 1);
  }
}

KERNEL(waits_by_volatile) {
  while (blockIdx.x > 0 && ((volatile unsigned*)out)[blockIdx.x - 1] == 0) {
  }
  out[blockIdx.x] = 1;
}

KERNEL(waits_by_plain_load) {
  if (threadIdx.x == 0) atomicAdd(out, 1);
  while (out[0] < gridDim.x) __syncthreads();
}

KERNEL(waits_by_assembly) {
  for (int i = X; i < rows * cols; i += gridDim.x * blockDim.x) {
    asm volatile(
        "{ .reg .pred p; .reg .b32 v; L: ld.global.cs.u32 v, [%0]; setp.eq.u32 p, v, 0; @p bra L; }" ::"l"(out + i)
        : "memory");
    atomicExch(out + i + 1, 1);
  }
}

KERNEL(other_precision) {
  float value;
  asm("mov.f32 %0, 0d3FF8000000000000;" : "=f"(value));
  out[X] = __float_as_uint(value);
}

KERNEL(deals_registers) {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 96;");
  out[X] = 1;
}

KERNEL(hands_over) {
  out[X + 1] = in[X];
  asm volatile("red.release.gpu.add.u32 [%0], 1;" ::"l"(out) : "memory");
}

KERNEL(in_step) {
  __shared__ volatile unsigned sums[64];
  sums[threadIdx.x] = in[X];
  out[X] = sums[threadIdx.x ^ 1];
}

KERNEL(writes_anywhere) { ((unsigned* const*)in)[0][X] = in[X + 2]; }

KERNEL(asks_who_is_active) { out[X] = __activemask(); }

__device__ __noinline__ unsigned thread_number() { return X; }
KERNEL(calls) { out[thread_number()] = __ldg(in); }
