// out = a - b over a volume whose rows may have a pitch. It must move 12 bytes a point.
//
// From naive to fast:
//   subtract_volume        A grid with the volume's three axes. Threads past the edges are wasted.
//   subtract_flat          Points are independent, so a dense volume is one line of floats, with one edge.
//   subtract_flat_pitched  The same for rows with padding, at the cost of a 32-bit division for each access.
//
// Each of them gains from wide accesses, and from several loads before the first store.
#include "../common/dependent_launch.cuh"
#include "../common/float_pack.cuh"
#include "../common/grid_walk.cuh"

template <int vec_, int items_, bool blocked_, bool dependent_>
struct SubtractPolicy {
  // Floats an access. Wider ones take fewer instructions, and need aligned rows.
  static constexpr int vec = vec_;
  // Accesses that a thread makes to each input before it stores. More hide latency, and cost registers.
  static constexpr int items = items_;
  // Whether a thread's items are adjacent, so that a warp's accesses are not. Otherwise they lie a block apart, and
  // coalesce.
  static constexpr bool blocked = blocked_;
  // Programmatic dependent launch, which overlaps this launch with the end of the one before.
  static constexpr bool dependent = dependent_;
};

// Where a pack lies, and how many of its floats are inside the volume. A pack outside it has a `room` of 0 or less.
struct PackPlace {
  long long offset;
  int room;
};

// `first` is the block's first pack, and place_of(pack) says where each one lies.
template <class Policy, typename Index, typename PlaceOf>
__device__ __forceinline__ void subtract_items(float* out, const float* a, const float* b, Index first,
                                               PlaceOf place_of) {
  constexpr int vec = Policy::vec;
  constexpr int items = Policy::items;
  PackPlace places[items];
  FloatPack<vec> left[items];
  FloatPack<vec> right[items];
#pragma unroll
  for (int k = 0; k < items; ++k) {
    places[k] = place_of(first + (Policy::blocked ? threadIdx.x * items + k : threadIdx.x + k * blockDim.x));
    if (places[k].room <= 0) continue;
    left[k] = load_pack<vec>(a + places[k].offset);
    right[k] = load_pack<vec>(b + places[k].offset);
  }
#pragma unroll
  for (int k = 0; k < items; ++k) {
    if (places[k].room <= 0) continue;
#pragma unroll
    for (int i = 0; i < vec; ++i) left[k].at[i] -= right[k].at[i];
    store_pack_within(out + places[k].offset, left[k], places[k].room);
  }
}

// `walk` is the axis that threadIdx.x walks. A thread's items lie along a row.
template <Walk walk, class Policy>
__global__ void subtract_volume(float* out, const float* a, const float* b, long long planes, long long rows,
                                long long cols, long long pitch) {
  constexpr int vec = Policy::vec;
  await_previous_grid<Policy::dependent>();
  for_each_point<walk>(planes, rows, cols, [&](long long plane, long long row, long long x) {
    const long long line = (plane * rows + row) * pitch;
    subtract_items<Policy>(out, a, b, (x - threadIdx.x) * Policy::items, [&](long long pack) {
      return PackPlace{line + pack * vec, pack * vec < cols ? at_most(vec, cols - pack * vec) : 0};
    });
  });
}

template <class Policy>
__global__ void subtract_flat(float* out, const float* a, const float* b, long long points) {
  constexpr int vec = Policy::vec;
  const long long packs = points / vec;
  const long long share = blockDim.x * Policy::items;
  await_previous_grid<Policy::dependent>();
#pragma unroll 1
  for (long long first = blockIdx.x * share; first < packs; first += gridDim.x * share) {
    subtract_items<Policy>(out, a, b, first, [&](long long pack) {
      return PackPlace{pack * vec, pack < packs ? vec : 0};
    });
  }
  const long long last = packs * vec + threadIdx.x;
  if (vec > 1 && blockIdx.x == 0 && last < points) out[last] = a[last] - b[last];
}

// The packs of all rows are numbered as one line.
template <class Policy>
__global__ void subtract_flat_pitched(float* out, const float* a, const float* b, long long planes, long long rows,
                                      long long cols, long long pitch) {
  constexpr int vec = Policy::vec;
  const unsigned row_packs = static_cast<unsigned>((cols + vec - 1) / vec);
  const unsigned packs = static_cast<unsigned>(planes * rows) * row_packs;
  const int last_room = static_cast<int>((cols - 1) % vec) + 1;
  const unsigned share = blockDim.x * Policy::items;
  await_previous_grid<Policy::dependent>();
#pragma unroll 1
  for (unsigned first = blockIdx.x * share; first < packs; first += gridDim.x * share) {
    subtract_items<Policy>(out, a, b, first, [&](unsigned pack) {
      const long long in_row = pack % row_packs;
      return PackPlace{pack / row_packs * pitch + in_row * vec, pack >= packs            ? 0
                                                                : in_row + 1 < row_packs ? vec
                                                                                         : last_room};
    });
  }
}
