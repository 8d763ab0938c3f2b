// out[r] = the sum of in[r][0 .. cols). It must read rows * cols terms and write `rows` sums.
//
// From naive to fast:
//   row_sum_by_thread  A thread to a row. A warp's loads lie a row apart, and few rows leave the GPU idle.
//   row_sum_by_lanes   Several threads share a row, so that their loads coalesce. Each load brings up to 16 bytes and
//                      several are in flight; a few long rows are cut into pieces, so that they fill the GPU.
//   row_sum_staged     Rows too short to share are read as one flat run into shared memory, and summed from there.
//
// Terms are added in an order fixed by the variant, the shape and the input's alignment, so floats repeat bit for bit.
#include "common/dependent_launch.cuh"
#include "common/settled_address.cuh"
#include "common/shared_address.cuh"
#include "common/summing.cuh"

// A thread to a row. Neighbouring threads read a row apart and rely on the cache for the rest of each sector.
template <typename T, bool dependent>
__global__ void row_sum_by_thread(Sum<T>* out, const T* in, long long rows, long long cols) {
  const long long row = blockIdx.x * static_cast<long long>(blockDim.x) + threadIdx.x;
  await_previous_grid<dependent>();
  if (row >= rows) return;
  Sum<T> sum = 0;
  for (long long col = 0; col < cols; ++col) sum += widen(in[row * cols + col]);
  out[row] = sum;
}

// A run of terms, cut into those before the first aligned packet, whole packets, and those after the last.
template <typename T, int vec>
struct AlignedRun {
  int head;
  int packets;
  int tail;
  const T* body;

  __device__ __forceinline__ AlignedRun(const T* first, int terms) {
    const auto position = static_cast<unsigned>(reinterpret_cast<unsigned long long>(first) / sizeof(T));
    head = vec == 1 ? 0 : smaller(static_cast<int>((0U - position) % vec), terms);
    packets = static_cast<int>(static_cast<unsigned>(terms - head) / vec);
    tail = static_cast<int>(static_cast<unsigned>(terms - head) % vec);
    body = settled(first + head);
  }

  // The i-th term of the head or of the tail, or zero past its end.
  __device__ __forceinline__ T head_term(int i) const { return i < head ? body[i - head] : T{}; }
  __device__ __forceinline__ T tail_term(int i) const { return i < tail ? body[packets * vec + i] : T{}; }

  // Packets first, first + step, ..., or zeros past the last.
  template <bool streaming, int items>
  __device__ __forceinline__ void load(Packet<T, vec> (&held)[items], int first, int step) const {
    const T* from = body + first * vec;
#pragma unroll
    for (int k = 0; k < items; ++k, first += step, from += step * vec) {
      held[k] = {};
      if (first < packets) held[k] = Packet<T, vec>::template load<streaming>(from);
    }
  }
};

// The sum over the blockDim.x threads that share a row, in the first of them. blockDim.x is a power of two.
template <typename S>
__device__ __forceinline__ S sum_across_lanes(S sum) {
  const unsigned lanes = blockDim.x;
#pragma unroll
  for (int distance = 1; distance < 32; distance *= 2) {
    if (static_cast<unsigned>(distance) >= lanes) return sum;
    sum += __shfl_xor_sync(0xffffffffU, sum, distance);
  }
  if (lanes == 32) return sum;
  __shared__ S warp_sums[32];
  const unsigned warps = lanes / 32;
  S* own = shared_at(warp_sums, threadIdx.y * warps);
  if (threadIdx.x % 32 == 0) *shared_at(own, threadIdx.x / 32) = sum;
  __syncthreads();
  if (threadIdx.x >= 32) return sum;
  sum = threadIdx.x < warps ? *shared_at(own, threadIdx.x) : 0;
#pragma unroll
  for (int distance = 1; distance < 32; distance *= 2) {
    if (static_cast<unsigned>(distance) >= warps) break;
    sum += __shfl_xor_sync(0xffffffffU, sum, distance);
  }
  return sum;
}

template <int vec_, int items_, bool streaming_, bool dependent_>
struct LanesPolicy {
  // Terms a load. Wider loads take fewer instructions. They are aligned by address, so any row length and any pointer
  // will do.
  static constexpr int vec = vec_;
  // Loads that a thread has in flight. More hide latency, and cost registers.
  static constexpr int items = items_;
  // Marks the input as read once, so that it leaves the cache first.
  static constexpr bool streaming = streaming_;
  // Programmatic dependent launch, which overlaps this launch with the end of the one before.
  static constexpr bool dependent = dependent_;
};

// blockDim.x threads to a row, from one to the whole block, so that their loads coalesce. A row is cut into gridDim.y
// pieces of `piece` terms, and out[row][p] is the sum of piece p; a second launch sums those where there are several.
template <typename T, class Policy>
__global__ void __launch_bounds__(1024, 1)
    row_sum_by_lanes(Sum<T>* out, const T* in, long long rows, long long cols, int piece) {
  constexpr int vec = Policy::vec;
  constexpr int items = Policy::items;
  const int lane = static_cast<int>(threadIdx.x);
  const int lanes = static_cast<int>(blockDim.x);
  const long long row = blockIdx.x * static_cast<long long>(blockDim.y) + threadIdx.y;
  const long long start = blockIdx.y * static_cast<long long>(piece);
  // Threads past the last row get no terms. They cannot return, since every thread of a warp takes part in a shuffle.
  const int terms = row < rows ? static_cast<int>(smaller<long long>(piece, cols - start)) : 0;
  const AlignedRun<T, vec> run(in + (row * cols + start), terms);
  await_previous_grid<Policy::dependent>();

  const int ends = run.head > run.tail ? run.head : run.tail;
  Sum<T> sum = 0;
#pragma unroll 1
  for (int first = lane, end = lane; first < run.packets || end < ends; first += items * lanes, end += lanes) {
    Packet<T, vec> held[items];
    run.template load<Policy::streaming>(held, first, lanes);
    // The head and the tail are loaded here, while the packets are in flight, so that memory is waited for only once.
    if (vec > 1 && end < ends) sum += widen(run.head_term(end)) + widen(run.tail_term(end));
#pragma unroll
    for (int k = 0; k < items; ++k) sum += held[k].sum();
  }
  sum = sum_across_lanes(sum);
  if (lane == 0 && row < rows) out[row * gridDim.y + blockIdx.y] = sum;
}

template <int block_, int items_, int together_, bool streaming_, bool dependent_>
struct StagedRowsPolicy {
  // Threads a block.
  static constexpr int block = block_;
  // 16-byte loads a thread. With `block` it sets the size of the tile, and so how many blocks are resident.
  static constexpr int items = items_;
  // Rows that a thread sums at once, which spreads the cost of the loop when rows are a few terms long.
  static constexpr int together = together_;
  // Marks the input as read once, so that it leaves the cache first.
  static constexpr bool streaming = streaming_;
  // Programmatic dependent launch, which overlaps this launch with the end of the one before.
  static constexpr bool dependent = dependent_;
};

// For short rows. A block copies `tile_rows` rows to shared memory as one flat run, then each thread sums whole rows.
template <typename T, class Policy>
__global__ void __launch_bounds__(Policy::block)
    row_sum_staged(Sum<T>* out, const T* in, long long rows, long long cols, int tile_rows) {
  constexpr int block = Policy::block;
  constexpr int items = Policy::items;
  constexpr int together = Policy::together;
  constexpr int vec = 16 / sizeof(T);
  // The aligned packets start at the second place, so that the terms before them fit in the first.
  __shared__ Packet<T, vec> packets[1 + block * items];
  T* const body = reinterpret_cast<T*>(shared_at(packets, 1));
  const int thread = static_cast<int>(threadIdx.x);
  const int length = static_cast<int>(cols);
  const long long first_row = blockIdx.x * static_cast<long long>(tile_rows);
  const int height = static_cast<int>(smaller<long long>(tile_rows, rows - first_row));
  const AlignedRun<T, vec> run(in + first_row * length, height * length);
  await_previous_grid<Policy::dependent>();

  Packet<T, vec> held[items];
  run.template load<Policy::streaming>(held, thread, block);
  const T head = run.head_term(thread);
  const T tail = run.tail_term(thread);
#pragma unroll
  for (int k = 0; k < items; ++k) {
    if (thread + k * block < run.packets) shared_at(packets, thread)[1 + k * block] = held[k];
  }
  if (thread < run.head) *shared_at(body, thread - run.head) = head;
  if (thread < run.tail) *shared_at(body, run.packets * vec + thread) = tail;
  __syncthreads();

  // Rows of even length start on the same few banks. Threads that would collide take their terms in different orders:
  // `twist` is less than a power of two that divides the length, so col ^ twist stays inside the row.
  const int twist = thread % 32 * smaller<int>(length & -length, 128 / sizeof(T)) / 32;
#pragma unroll 1
  for (int row = thread; row < height; row += together * block) {
    const T* terms[together];
    Sum<T> sums[together] = {};
#pragma unroll
    for (int k = 0; k < together; ++k)
      terms[k] = shared_at(body, smaller(row + k * block, height - 1) * length - run.head);
#pragma unroll(together == 1 ? 4 : 1)
    for (int col = 0; col < length; ++col) {
#pragma unroll
      for (int k = 0; k < together; ++k) sums[k] += widen(*shared_at(terms[k], col ^ twist));
    }
#pragma unroll
    for (int k = 0; k < together; ++k) {
      if (row + k * block < height) out[first_row + row + k * block] = sums[k];
    }
  }
}
