// Lays a three-dimensional grid of any size over a volume of any size.
#pragma once

// The axis that threadIdx.x walks. Only `cols` is contiguous in memory; the other two are the classic mistake.
enum class Walk { cols, rows, planes };

// The smaller of the two. It turns what is left of a 64-bit extent into a 32-bit count.
__device__ __forceinline__ int at_most(int wanted, long long left) {
  return left < wanted ? static_cast<int>(left) : wanted;
}

// Calls visit(plane, row, col) for this thread's points. The grid's x lies along the walked axis, and the columns take
// that axis's usual place in the grid. A grid's y and z stop at 65,535, so threads stride along those two.
template <Walk walk, typename Visit>
__device__ __forceinline__ void for_each_point(long long planes, long long rows, long long cols, Visit visit) {
  const long long x_end = walk == Walk::cols ? cols : walk == Walk::rows ? rows : planes;
  const long long y_end = walk == Walk::rows ? cols : rows;
  const long long z_end = walk == Walk::planes ? cols : planes;
  const long long x = static_cast<long long>(blockIdx.x) * blockDim.x + threadIdx.x;
  if (x >= x_end) return;
#pragma unroll 1
  for (long long z = blockIdx.z * blockDim.z + threadIdx.z; z < z_end; z += gridDim.z * blockDim.z) {
#pragma unroll 1
    for (long long y = blockIdx.y * blockDim.y + threadIdx.y; y < y_end; y += gridDim.y * blockDim.y) {
      visit(walk == Walk::planes ? x : z, walk == Walk::rows ? x : y,
            walk == Walk::cols   ? x
            : walk == Walk::rows ? y
                                 : z);
    }
  }
}
