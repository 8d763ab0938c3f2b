// Divides each row of half-precision numbers by its root mean square, and multiplies it by a gain. A row has
// block_size_x threads, which add up their squares through cooperative groups. A row is read twice, unless its first
// KEPT packs a thread are kept in registers.
#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cuda_fp16.h>

namespace cg = cooperative_groups;

struct alignas(4 * PAIRS) Pack {
  __half2 pairs[PAIRS];
};

__device__ __forceinline__ float squares_of(Pack pack) {
  float sum = 0;
  for (const __half2 pair : pack.pairs) {
    const float2 values = __half22float2(pair);
    sum += values.x * values.x + values.y * values.y;
  }
  return sum;
}

__device__ __forceinline__ Pack scaled(Pack pack, Pack gain, float scale) {
  for (int i = 0; i < PAIRS; ++i) {
    const float2 values = __half22float2(pack.pairs[i]);
    const float2 gains = __half22float2(gain.pairs[i]);
    pack.pairs[i] = __floats2half2_rn(values.x * scale * gains.x, values.y * scale * gains.y);
  }
  return pack;
}

extern "C" __global__ void __launch_bounds__(block_size_x* block_size_y)
    rms_norm(__half* out, const __half* in, const __half* gain, int rows, int cols) {
  constexpr int groups = block_size_x / GROUP;
  constexpr int unroll = UNROLL;
  __shared__ float sums[block_size_y][groups];
  const cg::thread_block block = cg::this_thread_block();
  const auto group = cg::tiled_partition<GROUP>(block);
  const long long row = blockIdx.x * block_size_y + threadIdx.y;
  const int packs = row < rows ? cols / (2 * PAIRS) : 0;
  const Pack* from = reinterpret_cast<const Pack*>(in) + row * packs;
  const Pack* gains = reinterpret_cast<const Pack*>(gain);
  Pack* to = reinterpret_cast<Pack*>(out) + row * packs;

  float sum = 0;
  Pack kept[KEPT + 1];
#pragma unroll
  for (int k = 0; k < KEPT; ++k) {
    const int i = threadIdx.x + k * block_size_x;
    if (i < packs) sum += squares_of(kept[k] = from[i]);
  }
#pragma unroll unroll
  for (int i = threadIdx.x + KEPT * block_size_x; i < packs; i += block_size_x) sum += squares_of(from[i]);

  sum = cg::reduce(group, sum, cg::plus<float>());
  if (group.thread_rank() == 0) sums[threadIdx.y][threadIdx.x / GROUP] = sum;
  block.sync();
  sum = 0;
  for (int i = group.thread_rank(); i < groups; i += GROUP) sum += sums[threadIdx.y][i];
  const float scale = rsqrtf(cg::reduce(group, sum, cg::plus<float>()) / cols + 1e-5f);

#pragma unroll
  for (int k = 0; k < KEPT; ++k) {
    const int i = threadIdx.x + k * block_size_x;
    if (i < packs) to[i] = scaled(kept[k], gains[i], scale);
  }
#pragma unroll unroll
  for (int i = threadIdx.x + KEPT * block_size_x; i < packs; i += block_size_x)
    to[i] = scaled(from[i], gains[i], scale);
}
