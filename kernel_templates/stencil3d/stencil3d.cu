// The 7-point stencil: out = centre * in + neighbour * (the six neighbours' sum), where points outside the volume are
// zero. It must move 8 bytes a point, which it does if each point is fetched once and not seven times.
//
// From naive to fast:
//   stencil_cached     A point a thread, with seven loads. Only the caches keep those from reaching memory.
//   stencil_registers  A thread marches up the planes and keeps the last two in registers, so the neighbours below and
//                      above cost no load. With vectors and adjacent rows, it holds most of the others too.
//   stencil_shared     The same march, with the neighbours within a plane taken from shared memory, at the price of two
//                      barriers a step.
//
// A march covers `depth` planes and loads two more, so a long one wastes less, but leaves fewer blocks.
#include "../common/dependent_launch.cuh"
#include "../common/float_pack.cuh"
#include "../common/grid_walk.cuh"

// Every kernel adds in this order, so all give the same bits.
__device__ __forceinline__ float weigh(float centre, float neighbour, float self, float west, float east, float north,
                                       float south, float below, float above) {
  return fmaf(centre, self, neighbour * ((west + east) + (north + south) + (below + above)));
}

template <Walk walk, bool dependent>
__global__ void stencil_cached(float* out, const float* in, long long planes, long long rows, long long cols,
                               long long pitch, float centre, float neighbour) {
  const long long plane_pitch = rows * pitch;
  await_previous_grid<dependent>();
  for_each_point<walk>(planes, rows, cols, [&](long long plane, long long row, long long col) {
    const long long at = plane * plane_pitch + row * pitch + col;
    out[at] = weigh(centre, neighbour, in[at], col > 0 ? in[at - 1] : 0, col + 1 < cols ? in[at + 1] : 0,
                    row > 0 ? in[at - pitch] : 0, row + 1 < rows ? in[at + pitch] : 0,
                    plane > 0 ? in[at - plane_pitch] : 0, plane + 1 < planes ? in[at + plane_pitch] : 0);
  });
}

template <int vec>
__device__ __forceinline__ FloatPack<vec> pack_or_zero(bool inside, const float* from) {
  FloatPack<vec> pack{};
  if (inside) pack = load_pack<vec>(from);
  return pack;
}

// A pack's neighbours in its own plane.
template <int vec>
struct Surround {
  FloatPack<vec> north, south;
  FloatPack<1> west, east;
};

// The row has `room` more floats from the start of the pack; what follows them is padding.
template <int vec>
__device__ __forceinline__ FloatPack<vec> weigh_pack(float centre, float neighbour, FloatPack<vec> below,
                                                     FloatPack<vec> self, FloatPack<vec> above, Surround<vec> around,
                                                     int room) {
  FloatPack<vec> result;
#pragma unroll
  for (int i = 0; i < vec; ++i) {
    const float west = i == 0 ? around.west.at[0] : self.at[(i + vec - 1) % vec];
    const float east = i + 1 == vec ? around.east.at[0] : i + 1 < room ? self.at[(i + 1) % vec] : 0;
    result.at[i] = weigh(centre, neighbour, self.at[i], west, east, around.north.at[i], around.south.at[i], below.at[i],
                         above.at[i]);
  }
  return result;
}

template <int vec_, int items_, bool blocked_, int unroll_, bool loops_, bool flat_, bool dependent_>
struct RegisterMarchPolicy {
  // Floats an access. Wider ones take fewer instructions, and must divide the pitch.
  static constexpr int vec = vec_;
  // Rows a thread. More put more loads in flight, and cost registers.
  static constexpr int items = items_;
  // Whether those rows are adjacent, and so are each other's neighbours. Otherwise they lie blockDim.y apart.
  static constexpr bool blocked = blocked_;
  // Planes that are loaded before any is stored. More hide latency, and cost registers.
  static constexpr int unroll = unroll_;
  // False if a march is one unrolled step. It is then compiled without its loop, which lets all of its loads be in
  // flight at once.
  static constexpr bool loops = loops_;
  // A flat grid numbers its threads along the rows, then the planes, so that short rows and small planes leave no lanes
  // idle. It costs each thread two divisions.
  static constexpr bool flat = flat_;
  // Programmatic dependent launch, which overlaps this launch with the end of the one before.
  static constexpr bool dependent = dependent_;
};

template <class Policy>
__global__ void __launch_bounds__(256)
    stencil_registers(float* out, const float* in, long long planes, long long rows, long long cols, long long pitch,
                      float centre, float neighbour, int depth) {
  constexpr int vec = Policy::vec;
  constexpr int items = Policy::items;
  constexpr int unroll = Policy::unroll;
  constexpr bool blocked = Policy::blocked;
  long long col = (static_cast<long long>(blockIdx.x) * blockDim.x + threadIdx.x) * vec;
  long long row = blockIdx.y * blockDim.y * items + threadIdx.y * (blocked ? items : 1);
  long long plane = blockIdx.z * depth;
  if constexpr (Policy::flat) {
    const unsigned thread = blockIdx.x * blockDim.x + threadIdx.x;
    const unsigned across = static_cast<unsigned>((cols + vec - 1) / vec);
    const unsigned down = static_cast<unsigned>((rows + items - 1) / items);
    col = static_cast<long long>(thread % across) * vec;
    row = static_cast<long long>(thread / across % down) * items;
    plane = static_cast<long long>(thread / across / down) * depth;
  }
  await_previous_grid<Policy::dependent>();
  if (col >= cols || row >= rows || plane >= planes) return;

  const int row_step = blocked ? 1 : blockDim.y;
  const int room = at_most(vec + 1, cols - col);
  const int rows_left = at_most(items * row_step + 1, rows - row);
  const int planes_left = at_most(depth + 1, planes - plane);
  const int steps = min(depth, planes_left);
  const long long plane_pitch = rows * pitch;
  in += plane * plane_pitch + row * pitch + col;
  out += plane * plane_pitch + row * pitch + col;
  const auto offset = [&](int up, int item) { return up * plane_pitch + item * row_step * pitch; };
  const auto has_row = [&](int item) { return item == 0 || item * row_step < rows_left; };

  FloatPack<vec> held[unroll + 2][items];
#pragma unroll
  for (int k = 0; k < items; ++k) {
    held[0][k] = pack_or_zero<vec>(has_row(k) && plane > 0, in + offset(-1, k));
    held[1][k] = pack_or_zero<vec>(has_row(k), in + offset(0, k));
  }
#pragma unroll 1
  for (int step = 0; step < (Policy::loops ? steps : 1);
       step += unroll, in += offset(unroll, 0), out += offset(unroll, 0)) {
    const auto has_pack = [&](int up, int item) { return has_row(item) && (up == 0 || step + up < steps); };
    Surround<vec> around[unroll][items];
#pragma unroll
    for (int u = 0; u < unroll; ++u) {
#pragma unroll
      for (int k = 0; k < items; ++k) {
        const float* const self = in + offset(u, k);
        const bool inside = has_pack(u, k);
        held[u + 2][k] = pack_or_zero<vec>(has_row(k) && step + u + 1 < planes_left, self + plane_pitch);
        around[u][k].west = pack_or_zero<1>(inside && col > 0, self - 1);
        around[u][k].east = pack_or_zero<1>(inside && room > vec, self + vec);
        if (!blocked || k == 0) around[u][k].north = pack_or_zero<vec>(inside && (k > 0 || row > 0), self - pitch);
        if (!blocked || k == items - 1) {
          around[u][k].south = pack_or_zero<vec>(inside && k * row_step + 1 < rows_left, self + pitch);
        }
      }
    }
#pragma unroll
    for (int u = 0; u < unroll; ++u) {
#pragma unroll
      for (int k = 0; k < items; ++k) {
        if (blocked && k > 0) around[u][k].north = held[u + 1][(k + items - 1) % items];
        if (blocked && k < items - 1) around[u][k].south = held[u + 1][(k + 1) % items];
        const auto result =
            weigh_pack(centre, neighbour, held[u][k], held[u + 1][k], held[u + 2][k], around[u][k], room);
        if (has_pack(u, k)) store_pack_within(out + offset(u, k), result, room);
      }
    }
#pragma unroll
    for (int k = 0; k < items; ++k) {
      held[0][k] = held[unroll][k];
      held[1][k] = held[unroll + 1][k];
    }
  }
}

template <int vec_, int unroll_, bool dependent_>
struct SharedMarchPolicy {
  // Floats an access. Wider ones take fewer instructions, and must divide the pitch.
  static constexpr int vec = vec_;
  // Planes that are loaded before any is stored. More hide latency and share the barriers, and each takes a tile.
  static constexpr int unroll = unroll_;
  // Programmatic dependent launch, which overlaps this launch with the end of the one before.
  static constexpr bool dependent = dependent_;
};

// A block's threads put their packs in a shared tile, where their neighbours find them. The threads at a tile's edges
// also load the points around it.
template <class Policy>
__global__ void __launch_bounds__(256)
    stencil_shared(float* out, const float* in, long long planes, long long rows, long long cols, long long pitch,
                   float centre, float neighbour, int depth) {
  constexpr int vec = Policy::vec;
  constexpr int unroll = Policy::unroll;
  extern __shared__ __align__(16) float stencil_tiles[];
  const int tile_pitch = (blockDim.x + 2) * vec;
  const int tile_size = (blockDim.y + 2) * tile_pitch;
  float* const mine = stencil_tiles + (threadIdx.y + 1) * tile_pitch + (threadIdx.x + 1) * vec;
  const long long col = (static_cast<long long>(blockIdx.x) * blockDim.x + threadIdx.x) * vec;
  const long long row = blockIdx.y * blockDim.y + threadIdx.y;
  const long long plane = blockIdx.z * depth;
  const bool inside = col < cols && row < rows;
  const bool on_west = threadIdx.x == 0, on_east = threadIdx.x + 1 == blockDim.x;
  const bool on_north = threadIdx.y == 0, on_south = threadIdx.y + 1 == blockDim.y;
  const int room = at_most(vec + 1, cols - col);
  const int planes_left = at_most(depth + 1, planes - plane);
  const int steps = min(depth, planes_left);
  const long long plane_pitch = rows * pitch;
  in += plane * plane_pitch + row * pitch + col;
  out += plane * plane_pitch + row * pitch + col;
  await_previous_grid<Policy::dependent>();

  FloatPack<vec> held[unroll + 2];
  held[0] = pack_or_zero<vec>(inside && plane > 0, in - plane_pitch);
  held[1] = pack_or_zero<vec>(inside, in);
#pragma unroll 1
  for (int step = 0; step < steps; step += unroll, in += unroll * plane_pitch, out += unroll * plane_pitch) {
    // No block is one thread wide or high, so a thread has at most one halo on each axis.
    FloatPack<1> beside[unroll];
    FloatPack<vec> beyond[unroll];
#pragma unroll
    for (int u = 0; u < unroll; ++u) {
      const float* const self = in + u * plane_pitch;
      const bool wanted = inside && step + u < steps;
      held[u + 2] = pack_or_zero<vec>(inside && step + u + 1 < planes_left, self + plane_pitch);
      beside[u] = pack_or_zero<1>(wanted && (on_west ? col > 0 : on_east && room > vec), self + (on_west ? -1 : vec));
      beyond[u] = pack_or_zero<vec>(wanted && (on_north ? row > 0 : on_south && row + 1 < rows),
                                    self + (on_north ? -pitch : pitch));
    }
    __syncthreads();
#pragma unroll
    for (int u = 0; u < unroll; ++u) {
      float* const self = mine + u * tile_size;
      store_pack(self, held[u + 1]);
      if (on_west || on_east) store_pack(self + (on_west ? -1 : vec), beside[u]);
      if (on_north || on_south) store_pack(self + (on_north ? -tile_pitch : tile_pitch), beyond[u]);
    }
    __syncthreads();
#pragma unroll
    for (int u = 0; u < unroll; ++u) {
      const float* const self = mine + u * tile_size;
      const Surround<vec> around{load_pack<vec>(self - tile_pitch), load_pack<vec>(self + tile_pitch),
                                 load_pack<1>(self - 1), load_pack<1>(self + vec)};
      const auto result = weigh_pack(centre, neighbour, held[u], held[u + 1], held[u + 2], around, room);
      if (inside && step + u < steps) store_pack_within(out + u * plane_pitch, result, room);
    }
    held[0] = held[unroll];
    held[1] = held[unroll + 1];
  }
}
