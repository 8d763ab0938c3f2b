// out[r][c] = the sum of the bytes in[r .. r + 5)[c .. c + 4), for every window that lies inside the image. It must
// read rows * cols bytes and write (rows - 4) * (cols - 3) 16-bit sums. Both pitches count elements.
//
// From naive to fast:
//   window_sum_direct     A thread to a window: twenty loads of one byte, which the cache serves.
//   window_sum_shared     A block loads a tile once, into shared memory. A thread runs down a column of windows, and
//                         gets each sum from the one above by adding a row and taking one away.
//   window_sum_registers  A thread keeps its bytes in registers, with no barrier, and adds two sums an instruction.
#include "../common/dependent_launch.cuh"
#include "../common/plain_words.cuh"
#include "../common/settled_address.cuh"

constexpr int window_rows = 5;
constexpr int window_cols = 4;

// Grid y stops at 65,535, so rows of blocks continue along z.
__device__ __forceinline__ long long block_row() { return blockIdx.z * static_cast<long long>(gridDim.y) + blockIdx.y; }

template <bool dependent>
__global__ void window_sum_direct(unsigned short* out, const unsigned char* in, long long rows, long long cols,
                                  long long in_pitch, long long out_pitch) {
  const long long row = block_row() * blockDim.y + threadIdx.y;
  const long long col = blockIdx.x * static_cast<long long>(blockDim.x) + threadIdx.x;
  await_previous_grid<dependent>();
  if (row + window_rows > rows || col + window_cols > cols) return;
  unsigned sum = 0;
  for (int r = 0; r < window_rows; ++r) {
    for (int c = 0; c < window_cols; ++c) sum += in[(row + r) * in_pitch + col + c];
  }
  out[row * out_pitch + col] = static_cast<unsigned short>(sum);
}

__device__ __forceinline__ unsigned low_bits(const void* address) {
  return static_cast<unsigned>(reinterpret_cast<unsigned long long>(address));
}

template <int bytes>
__device__ __forceinline__ void copy_aligned(unsigned char* to, const unsigned char* from) {
  if constexpr (bytes == 1) {
    *to = *from;
  } else {
    *reinterpret_cast<Words<unsigned, bytes / 4>*>(to) = *reinterpret_cast<const Words<unsigned, bytes / 4>*>(from);
  }
}

// How a run of items is dealt to a warp. `blocked` gives each lane adjacent items, so that the warp's accesses lie
// apart. `striped` gives adjacent items to adjacent lanes, so that they coalesce.
enum class Layout { blocked, striped };

// The place in the run of this lane's k-th item, where each lane has `count`.
template <Layout layout, int count>
__device__ __forceinline__ int place_in_warp(int k) {
  const int lane = static_cast<int>(threadIdx.x);
  return layout == Layout::blocked ? lane * count + k : k * 32 + lane;
}

template <int load_, int height_, Layout layout_, bool dependent_>
struct SharedWindowsPolicy {
  // Bytes that a thread loads at once. Wider loads take fewer instructions, and need aligned rows.
  static constexpr int load = load_;
  // Rows of sums that a thread makes. Taller threads load fewer rows twice, but there are fewer of them.
  static constexpr int height = height_;
  // How a warp's columns are dealt to its lanes.
  static constexpr Layout layout = layout_;
  // Programmatic dependent launch, which overlaps this launch with the end of the one before.
  static constexpr bool dependent = dependent_;
};

// A block of 32 x 8 threads copies a tile to shared memory, and sums its windows from there.
template <class Policy>
__global__ void __launch_bounds__(256) window_sum_shared(unsigned short* out, const unsigned char* in, long long rows,
                                                         long long cols, long long in_pitch, long long out_pitch) {
  constexpr int load = Policy::load;
  constexpr int height = Policy::height;
  constexpr int warps = 8;
  constexpr int span = load < 8 ? 8 : load;  // columns a thread sums
  constexpr int tile_cols = 32 * span;
  constexpr int tile_rows = warps * height + window_rows - 1;
  __shared__ __align__(16) unsigned char tile[tile_rows][tile_cols + 16];
  const long long first_row = block_row() * (warps * height);
  const long long first_col = blockIdx.x * static_cast<long long>(tile_cols);
  const int rows_here = static_cast<int>(rows - first_row < tile_rows ? rows - first_row : tile_rows);
  const int cols_here = static_cast<int>(cols - first_col < 2 * tile_cols ? cols - first_col : 2 * tile_cols);
  await_previous_grid<Policy::dependent>();

#pragma unroll 2
  for (int row = static_cast<int>(threadIdx.y); row < rows_here; row += warps) {
    const unsigned char* from = in + (first_row + row) * in_pitch + first_col;
#pragma unroll
    for (int k = 0; k < span / load; ++k) {
      const int col = place_in_warp<Policy::layout, span / load>(k) * load;
      if (col < cols_here) copy_aligned<load>(&tile[row][col], from + col);
    }
    const int halo = tile_cols + static_cast<int>(threadIdx.x) * load;
    if (halo < tile_cols + window_cols - 1 && halo < cols_here) copy_aligned<load>(&tile[row][halo], from + halo);
  }
  __syncthreads();

  const int top = static_cast<int>(threadIdx.y) * height;
#pragma unroll 1
  for (int k = 0; k < span; ++k) {
    const int col = place_in_warp<Policy::layout, span>(k);
    if (col + window_cols > cols_here) break;
    unsigned across[height + window_rows - 1];
    unsigned sum = 0;
#pragma unroll
    for (int r = 0; r < height + window_rows - 1; ++r) {
      if (top + r >= rows_here) break;
      const unsigned char* bytes = &tile[top + r][col];
      across[r] = bytes[0] + bytes[1] + bytes[2] + bytes[3];
      sum += across[r];
      if (r < window_rows - 1) continue;
      const int done = r - (window_rows - 1);
      out[(first_row + top + done) * out_pitch + first_col + col] = static_cast<unsigned short>(sum);
      sum -= across[done];
    }
  }
}

// The bytes under a thread's `span` columns of windows. Rows past `last_row` repeat it, and bytes past a row's end are
// whatever lies there: both reach only sums that are not stored.
// If `shifted`, rows may start anywhere: aligned words are loaded, and shifted into place when they are used.
template <int load, int span, int rows, bool shifted>
struct Strip {
  static constexpr int words = span / 4 + (shifted ? 2 : 1);
  unsigned held[rows][words] = {};
  unsigned skew[rows] = {};

  // `cols` columns remain from `first` on, and the image ends at `end`.
  __device__ __forceinline__ Strip(const unsigned char* first, unsigned pitch, int last_row, int cols,
                                   const unsigned char* end) {
    const unsigned char* from[rows];
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      from[r] = first + static_cast<unsigned long long>(static_cast<unsigned>(r < last_row ? r : last_row)) * pitch;
      if constexpr (shifted) skew[r] = low_bits(from[r]) % 4;
      from[r] -= skew[r];
    }
    if (shifted && end - from[rows - 1] < 4 * words) {
      load_up_to(from, end);
      return;
    }
#pragma unroll
    for (int r = 0; r < rows; ++r) load_row(held[r], from[r], cols);
  }

  static __device__ __forceinline__ void load_row(unsigned (&row)[words], const unsigned char* from, int cols) {
    if constexpr (load == 1) {
#pragma unroll
      for (int i = 0; i < span + window_cols - 1; ++i) row[i / 4] |= (i < cols ? from[i] : 0U) << i % 4 * 8;
    } else if constexpr (shifted) {
#pragma unroll
      for (int i = 0; i < words; ++i) row[i] = reinterpret_cast<const unsigned*>(from)[i];
    } else {
      const Words<unsigned, span / 4> own = *reinterpret_cast<const Words<unsigned, span / 4>*>(from);
#pragma unroll
      for (int i = 0; i < span / 4; ++i) row[i] = own.at[i];
      if (span < cols) row[words - 1] = *reinterpret_cast<const unsigned*>(from + span);
    }
  }

  // For the last few threads of an image, which may end inside a word.
  __device__ __forceinline__ void load_up_to(const unsigned char* const (&from)[rows], const unsigned char* end) {
    const int loose = static_cast<int>(low_bits(end) % 4);
    unsigned last_word = 0;
#pragma unroll
    for (int i = 0; i < 3; ++i) last_word |= (i < loose ? end[i - loose] : 0U) << 8 * i;
#pragma unroll
    for (int r = 0; r < rows; ++r) {
      const int room = end - from[r] < 4 * words ? static_cast<int>(end - from[r]) : 4 * words;
#pragma unroll
      for (int i = 0; i < words; ++i) {
        held[r][i] = 4 * i + 4 <= room ? reinterpret_cast<const unsigned*>(from[r])[i] : last_word;
      }
    }
  }

  // Bytes 2 * i and 2 * i + 1 of a row, in the halves of a word.
  __device__ __forceinline__ unsigned pair(int r, int i) const {
    unsigned word = held[r][i / 2];
    if constexpr (shifted) word = __funnelshift_r(word, held[r][i / 2 + 1], skew[r] * 8);
    return __byte_perm(word, 0, i % 2 == 0 ? 0x4140 : 0x4342);
  }
};

// The sums that start `shift` columns further on; the later ones come from the next lane.
template <int count>
__device__ __forceinline__ Words<unsigned, count> shift_sums(const Words<unsigned, count>& own, unsigned shift) {
  unsigned both[2 * count];
#pragma unroll
  for (int i = 0; i < count; ++i) {
    both[i] = own.at[i];
    both[count + i] = __shfl_down_sync(0xffffffffU, own.at[i], 1);
  }
  // The words move by halving steps, since an index that is only known at run time would put the array in local memory.
#pragma unroll
  for (int by = count / 2; by > 0; by /= 2) {
#pragma unroll
    for (int i = 0; i < count + by; ++i) both[i] = shift & 2 * by ? both[i + by] : both[i];
  }
  Words<unsigned, count> shifted;
#pragma unroll
  for (int i = 0; i < count; ++i) shifted.at[i] = __funnelshift_r(both[i], both[i + 1], shift * 16);
  return shifted;
}

// Stores those of the sums for columns `col` onwards that lie in [0, cols).
template <int count>
__device__ __forceinline__ void store_sums(unsigned short* to, int col, int cols, const Words<unsigned, count>& sums) {
  if (col >= 0 && col + 2 * count <= cols) {
    *reinterpret_cast<Words<unsigned, count>*>(to) = sums;
  } else if (col < cols) {
#pragma unroll
    for (int i = 0; i < 2 * count; ++i) {
      if (static_cast<unsigned>(col + i) >= static_cast<unsigned>(cols)) continue;
      to[i] = static_cast<unsigned short>(sums.at[i / 2] >> i % 2 * 16);
    }
  }
}

template <int load_, int height_, bool shift_in_, bool shift_out_, bool dependent_>
struct RegisterWindowsPolicy {
  // Bytes that a thread loads at once. Wider loads take fewer instructions, and need aligned rows.
  static constexpr int load = load_;
  // Rows of sums that a thread makes. Taller threads load fewer rows twice, but there are fewer of them.
  static constexpr int height = height_;
  // Input rows need not be aligned: aligned 4-byte words are loaded, and shifted into place.
  static constexpr bool shift_in = shift_in_;
  // Output rows need not be aligned. Each lane stores the aligned run that starts among its own sums, and takes the
  // rest of that run from the next lane. So the last lane of a warp's row stores nothing, and each row of the image has
  // one more lane, which starts before column 0.
  static constexpr bool shift_out = shift_out_;
  // Programmatic dependent launch, which overlaps this launch with the end of the one before.
  static constexpr bool dependent = dependent_;
};

// A thread loads all the bytes for `height` rows of sums into registers, and adds two 16-bit sums an instruction:
// first down the columns, as a running sum, and then across.
template <class Policy>
__global__ void __launch_bounds__(512, 1)
    window_sum_registers(unsigned short* out, const unsigned char* in, long long rows, long long cols,
                         long long in_pitch, long long out_pitch) {
  constexpr int load = Policy::load;
  constexpr int height = Policy::height;
  constexpr bool shift_out = Policy::shift_out;
  constexpr int span = load < 4 ? 4 : load;  // columns a thread sums
  constexpr int pairs = span / 2;
  constexpr int stored = pairs < 4 ? pairs : 4;  // words a store
  const int out_cols = static_cast<int>(cols) - (window_cols - 1);
  const long long top = (block_row() * blockDim.y + threadIdx.y) * height;
  int place = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
  bool stores = true;
  if constexpr (shift_out) {
    const int group = blockDim.x < 32 ? static_cast<int>(blockDim.x) : 32;
    stores = (place & (group - 1)) != group - 1;
    place -= (place >> __popc(group - 1)) + 1;
  }
  const int col = place * span;
  const bool inside = top + window_rows <= rows && col < cols;
  // Threads outside the image must take part in the shuffles, so they go on, and read the image's first bytes.
  const int first_col = inside && col > 0 ? col : 0;
  const int last_row = inside ? static_cast<int>(rows - top < 64 ? rows - top : 64) - 1 : 0;
  const unsigned char* first = settled(in + ((inside ? top * in_pitch : 0) + first_col));
  unsigned short* to = settled(out + (top * out_pitch + col));
  await_previous_grid<Policy::dependent>();
  if (!shift_out && !(inside && col < out_cols)) return;

  const Strip<load, span, height + window_rows - 1, Policy::shift_in> strip(
      first, static_cast<unsigned>(in_pitch), last_row, static_cast<int>(cols) - first_col, in + rows * in_pitch);
  unsigned down[pairs + 2] = {};
#pragma unroll
  for (int r = 0; r < height + window_rows - 1; ++r) {
#pragma unroll
    for (int i = 0; i < pairs + 2; ++i)
      down[i] += strip.pair(r, i) - (r < window_rows ? 0 : strip.pair(r - window_rows, i));
    if (r < window_rows - 1) continue;
#pragma unroll
    for (int pair = 0; pair < pairs; pair += stored) {
      Words<unsigned, stored> sums;
#pragma unroll
      for (int i = 0; i < stored; ++i) {
        // Columns (0 + 2, 1 + 3) and (2 + 4, 3 + 5) give the windows at 0 and at 1.
        const unsigned left = down[pair + i] + down[pair + i + 1];
        const unsigned right = down[pair + i + 1] + down[pair + i + 2];
        sums.at[i] = left + __byte_perm(left, right, 0x5432);
      }
      int skip = 2 * pair;
      if constexpr (shift_out) {
        skip = static_cast<int>((0U - low_bits(to) / 2) % span);
        sums = shift_sums(sums, skip);
      }
      if (stores && r <= last_row) store_sums(to + skip, col + skip, out_cols, sums);
    }
    to += out_pitch;
  }
}
