// C = A B in f32, with no tensor cores; A is m x k, B is k x n, and each has a row pitch. It must move
// 4 (m k + k n + m n) bytes for 2 m n k operations, so arithmetic is the limit once each load is used often enough.
//
// From naive to fast:
//   matmul_global     An element of C a thread, with two global loads for each multiplication.
//   matmul_tiled      A block passes tiles of A and B through shared memory, so that its threads share each global
//                     load. A thread keeps a small tile of C in registers, so that each shared load serves many
//                     multiplications. The next tiles are fetched while this one is multiplied.
//   add_partial_sums  Where C has too few tiles to fill the GPU, k is cut into parts, and this adds up their sums.
#include "../common/async_copy.cuh"
#include "../common/dependent_launch.cuh"
#include "../common/float_pack.cuh"
#include "../common/grid_walk.cuh"
#include "../common/settled_address.cuh"

template <Walk walk, bool dependent>
__global__ void matmul_global(float* c, const float* a, const float* b, long long m, long long n, long long k,
                              long long c_pitch, long long a_pitch, long long b_pitch) {
  await_previous_grid<dependent>();
  for_each_point<walk>(1, m, n, [&](long long, long long row, long long col) {
    float sum = 0;
    for (long long i = 0; i < k; ++i) sum = fmaf(a[row * a_pitch + i], b[i * b_pitch + col], sum);
    c[row * c_pitch + col] = sum;
  });
}

// The `count` rows or columns that a thread has of its warp's, which `lanes` threads divide. They come in runs of
// four, so that a run is one shared load and the lanes' runs are adjacent; the last run may be of one or two.
template <int count, int lanes>
struct Fragment {
  static constexpr int whole = count / 4 * 4;
  float at[count];

  static __device__ __forceinline__ int position(int lane, int i) {
    return i / 4 * 4 * lanes + lane * (i < whole ? 4 : count - whole) + i % 4;
  }

  template <int width>
  __device__ __forceinline__ void load_run(SharedPlace line, int offset, int lane, int first) {
    const FloatPack<width> run =
        load_pack<width>(((line + lane * width).settled() + (offset + first * lanes)).pointer());
#pragma unroll
    for (int i = 0; i < width; ++i) at[first + i] = run.at[i];
  }

  __device__ __forceinline__ void load(SharedPlace line, int offset, int lane) {
    if constexpr (whole > 0) {
#pragma unroll
      for (int first = 0; first < whole; first += 4) load_run<4>(line, offset, lane, first);
    }
    if constexpr (whole < count) load_run<count - whole>(line, offset, lane, whole);
  }
};

// sums[i][j] += a[i] * b[j]. Every other line runs backwards, so that each multiplication shares an operand with the
// one before it, which the register reuse cache then supplies.
template <bool by_rows, int rows, int cols>
__device__ __forceinline__ void add_outer_product(float (&sums)[rows][cols], const float (&a)[rows],
                                                  const float (&b)[cols]) {
  constexpr int length = by_rows ? cols : rows;
#pragma unroll
  for (int step = 0; step < rows * cols; ++step) {
    const int line = step / length;
    const int along = line % 2 ? length - 1 - step % length : step % length;
    const int i = by_rows ? line : along;
    const int j = by_rows ? along : line;
    sums[i][j] = fmaf(a[i], b[j], sums[i][j]);
  }
}

// One thread's share in fetching a matrix's tiles of `rows` x `cols`. Threads cover `across` packs of a row at a time.
// What lies past the edge of C is not fetched: the garbage in its place reaches only sums that are never stored.
template <int rows, int cols, int vec, int across, int threads, bool transposes, int shared_pitch>
struct TileFetcher {
  static constexpr int down = threads / across;
  const float* from;
  long long pitch;
  int row, col, rows_left, cols_left;

  __device__ __forceinline__ TileFetcher(const float* corner, long long row_pitch, long long all_rows,
                                         long long all_cols)
      : pitch(row_pitch), row(threadIdx.x / across), col(threadIdx.x % across * vec) {
    from = corner + row * pitch + col;
    rows_left = at_most(rows, all_rows) - row;
    cols_left = at_most(cols, all_cols) - col;
  }

  // A transposed tile is A's, whose columns are the terms of the sum; B's terms are its rows.
  __device__ __forceinline__ void advance(int terms) { from += transposes ? terms : terms * pitch; }
  __device__ __forceinline__ void stop() { (transposes ? rows_left : cols_left) = 0; }

  // A ragged tile has only `terms` terms, and zeros for the others.
  template <bool ragged>
  __device__ __forceinline__ void fetch(SharedPlace tile, int terms) const {
    const SharedPlace corner = (tile + (transposes ? col * shared_pitch + row : row * shared_pitch + col)).settled();
    const float* line = from;
#pragma unroll
    for (int r = 0; r < rows; r += down, line = settled(line + down * pitch)) {
      const bool in_tile = r + down <= rows || row + r < rows;
#pragma unroll
      for (int c = 0; c < cols; c += across * vec) {
        const SharedPlace to = corner + (transposes ? c * shared_pitch + r : r * shared_pitch + c);
        const bool is_term = !ragged || (transposes ? col + c : row + r) < terms;
        if (in_tile && !is_term) store_pack(to.pointer(), FloatPack<vec>{});
        start_copy_if<vec>(is_term && (transposes ? r < rows_left : in_tile && c < cols_left), to, line + c);
      }
    }
  }
};

template <int thread_m_, int thread_n_, int warps_m_, int warps_n_, int tile_k_, int stages_, int pad_, int vec_,
          bool by_rows_, bool stores_lines_, int registers_, int dependent_>
struct MatmulPolicy {
  // The tile of C in a thread's registers. A larger one makes more multiplications of each shared load.
  static constexpr int thread_m = thread_m_;
  static constexpr int thread_n = thread_n_;
  // A block's warps, each of 4 x 8 threads. They set the block's tile, and so how evenly the tiles divide among the
  // multiprocessors.
  static constexpr int warps_m = warps_m_;
  static constexpr int warps_n = warps_n_;
  // Terms between two barriers. More take fewer barriers, and more shared memory.
  static constexpr int tile_k = tile_k_;
  // Tiles in shared memory. All but one are being fetched while that one is multiplied.
  static constexpr int stages = stages_;
  // Floats after each row of A's transposed tile, so that filling it does not land on few banks.
  static constexpr int pad = pad_;
  // Floats in an access to B or C. It must divide their pitches.
  static constexpr int vec = vec_;
  // The order of a thread's multiplications, which decides how often register banks collide.
  static constexpr bool by_rows = by_rows_;
  // Whether C leaves by store_in_lines, which pays where `vec` is 1 and the sums are short.
  static constexpr bool stores_lines = stores_lines_;
  // The most that a thread may use, which sets how many blocks are resident.
  static constexpr int registers = registers_;
  // Programmatic dependent launch, which overlaps this launch with the end of the one before. With 1 the next
  // grid is let in at once, and with 2 only when this one ends.
  static constexpr int dependent = dependent_;

  static constexpr int threads = 32 * warps_m * warps_n;
  static constexpr int resident_blocks = 65536 / (threads * registers);
  static constexpr int tile_m = 4 * thread_m * warps_m;
  static constexpr int tile_n = 8 * thread_n * warps_n;
};

// Stores a warp's tile of C a float a lane. From the threads' own runs of four, each such store would touch a quarter
// of every sector, so four rows at a time pass through `room`, and the lanes then lie side by side in one of them.
template <int thread_m, int thread_n>
__device__ __forceinline__ void store_in_lines(float* c, long long pitch, int rows_left, int cols_left,
                                               const float (&sums)[thread_m][thread_n], int lane_m, int lane_n,
                                               float* room) {
  constexpr int width = 8 * thread_n;
  const int lane = threadIdx.x % 32;
#pragma unroll
  for (int i = 0; i < thread_m; ++i) {
    __syncwarp();
#pragma unroll
    for (int j = 0; j < thread_n; j += 4) {
      const FloatPack<4> run{{sums[i][j], sums[i][j + 1], sums[i][j + 2], sums[i][j + 3]}};
      store_pack(room + lane_m * width + Fragment<thread_n, 8>::position(lane_n, j), run);
    }
    __syncwarp();
#pragma unroll
    for (int line = 0; line < 4; ++line) {
      const int row = Fragment<thread_m, 4>::position(line, i);
#pragma unroll
      for (int first = 0; first < width; first += 32) {
        if (row < rows_left && first + lane < cols_left)
          c[row * pitch + first + lane] = room[line * width + first + lane];
      }
    }
  }
}

// A block sums `chunk` terms. Where that is less than k, `c` is scratch that takes a matrix for each blockIdx.y.
template <class Policy>
__global__ void __launch_bounds__(Policy::threads, Policy::resident_blocks)
    matmul_tiled(float* c, const float* a, const float* b, long long m, long long n, long long k, long long c_pitch,
                 long long a_pitch, long long b_pitch, long long chunk) {
  constexpr int thread_m = Policy::thread_m;
  constexpr int thread_n = Policy::thread_n;
  constexpr int tile_m = Policy::tile_m;
  constexpr int tile_n = Policy::tile_n;
  constexpr int tile_k = Policy::tile_k;
  constexpr int stages = Policy::stages;
  constexpr int vec = Policy::vec;
  constexpr int threads = Policy::threads;
  constexpr int a_line = tile_m + Policy::pad;
  constexpr int b_start = tile_k * a_line;
  constexpr int stage_size = b_start + tile_k * tile_n;
  using Rows = Fragment<thread_m, 4>;
  using Cols = Fragment<thread_n, 8>;
  extern __shared__ __align__(16) float matmul_stages[];
  const SharedPlace first_stage(matmul_stages);
  const SharedPlace last_stage = first_stage + (stages - 1) * stage_size;

  const unsigned tiles_across = static_cast<unsigned>((n + tile_n - 1) / tile_n);
  const long long first_row = static_cast<long long>(blockIdx.x / tiles_across) * tile_m;
  const long long first_col = static_cast<long long>(blockIdx.x % tiles_across) * tile_n;
  const long long first_term = blockIdx.y * chunk;
  const long long terms = min(chunk, k - first_term);
  // A 16-byte shared load takes two passes and not four when neighbouring lanes, at distance 1 or 2, share an address.
  const int lane_m = (threadIdx.x >> 1 & 1) | (threadIdx.x >> 3 & 2);
  const int lane_n = (threadIdx.x & 1) | (threadIdx.x >> 1 & 6);
  const int warp_row = threadIdx.x / 32 / Policy::warps_n * 4 * thread_m;
  const int warp_col = threadIdx.x / 32 % Policy::warps_n * 8 * thread_n;

  // A is transposed a float at a time, so it needs no alignment. Eight floats are a sector of global memory.
  TileFetcher<tile_m, tile_k, 1, 8, threads, true, a_line> a_tiles(a + first_row * a_pitch + first_term, a_pitch,
                                                                   m - first_row, tile_k);
  constexpr int b_across = tile_n / vec < threads ? tile_n / vec : threads;
  TileFetcher<tile_k, tile_n, vec, b_across, threads, false, tile_n> b_tiles(b + first_term * b_pitch + first_col,
                                                                             b_pitch, tile_k, n - first_col);
  int tiles_left = static_cast<int>((terms + tile_k - 1) / tile_k);
  // Closes a tile's copies. `more` says whether another tile follows it.
  const auto end_tile = [&](int width, bool more) {
    end_copy_group();
    a_tiles.advance(width);
    b_tiles.advance(width);
    if (more) return;
    a_tiles.stop();
    b_tiles.stop();
  };
  const auto fetch = [&](SharedPlace stage) {
    a_tiles.template fetch<false>(stage, tile_k);
    b_tiles.template fetch<false>(stage + b_start, tile_k);
  };
  await_previous_grid<Policy::dependent != 0, Policy::dependent == 1>();

  // If tile_k does not divide the terms, one tile is short. It goes first, so that the main loop meets only whole ones.
  const int head = static_cast<int>((terms - 1) % tile_k) + 1;
  a_tiles.template fetch<true>(first_stage, head);
  b_tiles.template fetch<true>(first_stage + b_start, head);
  end_tile(head, tiles_left > 1);
  constexpr int ahead = stages > 1 ? stages - 1 : 1;
#pragma unroll 1
  for (int stage = 1; stage < ahead; ++stage) {
    fetch(first_stage + stage * stage_size);
    end_tile(tile_k, tiles_left > stage + 1);
  }
  await_copy_groups<ahead - 1>();
  __syncthreads();

  // The fragments of the next term are loaded while this one's are multiplied.
  float sums[thread_m][thread_n] = {};
  Rows of_a[2];
  Cols of_b[2];
  SharedPlace reading = first_stage;
  SharedPlace filling = last_stage;
  const auto load_term = [&](int term) {
    of_a[term % 2].load(reading + warp_row, term * a_line, lane_m);
    of_b[term % 2].load(reading + warp_col, b_start + term * tile_n, lane_n);
  };
  load_term(0);
#pragma unroll 1
  do {
#pragma unroll
    for (int term = 0; term < tile_k; ++term) {
      if (term == tile_k - 1) {
        if constexpr (stages == 1) {
          __syncthreads();
          fetch(filling);
        }
        end_tile(tile_k, tiles_left > ahead + 1);
        await_copy_groups<ahead - 1>();
        __syncthreads();
        filling = reading;
        reading = reading.bits == last_stage.bits ? first_stage : reading + stage_size;
      }
      load_term((term + 1) % tile_k);
      if (stages > 1 && term == 0) fetch(filling);
      add_outer_product<Policy::by_rows>(sums, of_a[term % 2].at, of_b[term % 2].at);
    }
  } while (--tiles_left > 0);

  constexpr int width = vec < thread_n ? vec : thread_n;
  const int rows_left = at_most(tile_m, m - first_row) - warp_row;
  const int cols_left = at_most(tile_n, n - first_col) - warp_col;
  c += (blockIdx.y * m + first_row + warp_row) * c_pitch + first_col + warp_col;
  if constexpr (Policy::stores_lines) {
    __syncthreads();  // the other warps have read their last fragments
    float* const room = matmul_stages + threadIdx.x / 32 * (32 * thread_n);
    return store_in_lines(c, c_pitch, rows_left, cols_left, sums, lane_m, lane_n, room);
  }
#pragma unroll
  for (int i = 0; i < thread_m; ++i) {
    const int row = Rows::position(lane_m, i);
#pragma unroll
    for (int j = 0; j < thread_n; j += width) {
      const int col = Cols::position(lane_n, j);
      FloatPack<width> pack;
#pragma unroll
      for (int w = 0; w < width; ++w) pack.at[w] = sums[i][j + w];
      if (row < rows_left && col < cols_left) store_pack_within(c + row * c_pitch + col, pack, cols_left - col);
    }
  }
}

// A column of the block adds up one element of C. Its threads take the parts in turn, and their sums are added in a
// fixed order.
template <bool dependent>
__global__ void add_partial_sums(float* c, const float* partial, long long m, long long n, long long c_pitch,
                                 long long partial_pitch, int parts) {
  __shared__ float sums[256];
  const long long i = static_cast<long long>(blockIdx.x) * blockDim.x + threadIdx.x;
  const long long row = i / n, col = i % n;
  await_previous_grid<dependent>();
  float sum = 0;
  if (row < m) {
#pragma unroll 4
    for (int part = threadIdx.y; part < parts; part += blockDim.y)
      sum += partial[(part * m + row) * partial_pitch + col];
  }
  sums[threadIdx.y * blockDim.x + threadIdx.x] = sum;
  __syncthreads();
  if (threadIdx.y > 0 || row >= m) return;
  for (unsigned y = 1; y < blockDim.y; ++y) sum += sums[y * blockDim.x + threadIdx.x];
  c[row * c_pitch + col] = sum;
}
