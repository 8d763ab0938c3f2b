// A block takes a tile of rows and columns, and marches through some planes. Each plane's tile passes through shared
// memory once. A thread goes down its rows of it, and adds what each holds to the outputs that need it, which wait in
// registers until their last row and plane have come.
#pragma once

#include "../common/dependent_launch.cuh"
#include "../common/spread.cuh"
#include "arithmetic.cuh"
#include "plane_loader.cuh"
#include "row_store.cuh"

template <int vec_, int height_, int spans_, int lanes_, int block_, int stages_, bool has_one_row_, Packing packing,
          bool planned_, int load_bytes, bool cached_, bool aligned_in, bool aligned_out_, bool dependent_>
struct StencilPolicy {
  // Neighbouring outputs of a row that a thread makes. They share the values between them.
  static constexpr int vec = vec_;
  // Rows that a thread makes. More share more passes along a row, and cost code, and registers where there are planes.
  static constexpr int height = height_;
  // Stretches of a row that the block's lanes go through in turn. They share the work of starting a block where there
  // are no rows to do so. With planes it is 1.
  static constexpr int spans = spans_;
  // Threads side by side, and in a block.
  static constexpr int lanes = lanes_;
  static constexpr int block = block_;
  // Planes in shared memory, of which all but one are on their way. With 1, a block has one plane.
  static constexpr int stages = stages_;
  // An image's rows are taken as planes of one row. No row is then passed twice, and the code is short.
  static constexpr bool has_one_row = has_one_row_;
  using Arithmetic = ArithmeticFor<packing>;
  // Whether tiles are brought by a PlaneLoader, and the type that they are then held in.
  static constexpr bool planned = planned_;
  using Held = Either<planned && sizeof(In) < 4, Either<is_real<In> || operation == Operation::sum, float, int>, In>;
  // Whether copies of 16 bytes pass through L1; see start_copy_if.
  static constexpr bool cached = cached_;
  // Elements a copy into shared memory. Rows that are not made of whole chunks are shifted as they are read from there.
  static constexpr int chunk = load_bytes / sizeof(Held);
  static constexpr bool is_shifted = !aligned_in;
  // Whether the output's rows are made of whole vectors. If not, see store_in_row.
  static constexpr bool aligned_out = aligned_out_;
  // Programmatic dependent launch, which overlaps this launch with the end of the one before.
  static constexpr bool dependent = dependent_;

  static constexpr int window_planes = Window::at(has_one_row ? 1 : 0);
  static constexpr int window_rows = has_one_row ? 1 : Window::at(1);
  static constexpr int planes_before = Before::at(has_one_row ? 1 : 0);
  static constexpr int rows_before = has_one_row ? 0 : Before::at(1);

  static constexpr int thread_rows = block / lanes;
  static constexpr int overlap = aligned_out ? 0 : sector_bytes / sizeof(Out);
  static constexpr int span_cols = lanes * vec - lanes / 32 * overlap;
  static constexpr int tile_cols = spans * span_cols;
  static constexpr int held_rows = thread_rows * height + window_rows - 1;
  // Elements that are held to the left of the tile, and how many of those no tap needs.
  static constexpr int margin = (Before::at(2) * channels + chunk - 1) / chunk * chunk;
  static constexpr int unused = margin - Before::at(2) * channels;
  // Elements of a row that a thread needs, and the vectors that it reads for them.
  static constexpr int reach = unused + vec + (Window::at(2) - 1) * channels + (is_shifted ? chunk - 1 : 0);
  static constexpr int reads = (reach + vec - 1) / vec;
  static constexpr int chunks = (tile_cols + overlap - vec + reach + chunk - 1) / chunk;
  static constexpr int grain = larger(chunk, vec);
  static constexpr int pitch = (tile_cols + overlap - vec + reach + grain - 1) / grain * grain;
};

struct StencilGrid {
  long long planes, rows, width;  // of the input; the width counts elements
  long long out_planes, out_rows, out_width;
  Divisor tiles_across;
  Divisor tiles_down;
  long long depth;  // planes that a block makes
};

// What a thread reads of one row.
template <class Policy>
struct Stretch {
  using Element = typename Policy::Held;
  using Vector = Pack<Element, Policy::vec>;
  // A pair that begins in the last word names the word after it, though it never needs it.
  typename Vector::Word words[Policy::reads * Vector::word_count + 1] = {};

  __device__ __forceinline__ Stretch(Element* from, int shift) {
#pragma unroll
    for (int k = 0; k < Policy::reads; ++k) {
      const auto piece = *shared_at(reinterpret_cast<const typename Vector::Piece*>(from), k);
#pragma unroll
      for (int i = 0; i < Vector::word_count; ++i) words[k * Vector::word_count + i] = piece.at[i];
    }
    if constexpr (Policy::is_shifted) {
#pragma unroll
      for (int k = 0; k < Policy::reads * Vector::word_count; ++k)
        words[k] = __funnelshift_r(words[k], words[k + 1], shift * 8 * sizeof(In));
    }
  }

  __device__ __forceinline__ Element at(int i) const {
    return Pack<Element, Vector::per_word>{{words[i / Vector::per_word]}}.at(i % Vector::per_word);
  }
};

// The outputs that a thread has begun. Those in `cells[k]` lie k planes before the window that begins at this plane.
template <class Policy>
struct OpenOutputs {
  using Arithmetic = typename Policy::Arithmetic;
  using Cell = typename Arithmetic::Cell;
  using Taps = WindowLines<Policy::has_one_row>;
  static constexpr int cell_count = Policy::vec / Arithmetic::per_cell;

  Cell cells[Policy::window_planes][Policy::height][cell_count] = {};
  bool is_begun[Policy::height];  // in `cells[0]`; only the compiler keeps this

  __device__ __forceinline__ void begin_plane() {
#pragma unroll
    for (bool& begun : is_begun) begun = false;
#pragma unroll
    for (int plane = Policy::window_planes - 1; plane >= 0; --plane) {
#pragma unroll
      for (int i = 0; i < Policy::height * cell_count; ++i) {
        cells[plane][i / cell_count][i % cell_count] =
            plane > 0 ? cells[larger(plane - 1, 0)][i / cell_count][i % cell_count] : Arithmetic::start();
      }
    }
  }

  // `row` counts from the first that the thread reads. Passes that no output of this thread needs are never compiled.
  __device__ __forceinline__ void add_row(const Stretch<Policy>& stretch, int row) {
    Cell pass[cell_count];
    for_each_constant(Range<Taps::all.count>(), [&](auto number) {
      constexpr int line = decltype(number)::value;
      constexpr bool is_alone = Taps::all.is_alone(line);
      if constexpr (Taps::all.lines[line].begins_kind && !is_alone) pass_along<line, false>(stretch, pass, true);
      constexpr int plane = Taps::all.lines[line].plane;
      constexpr int rows_above = Taps::all.lines[line].row;
      constexpr double scale = Taps::all.lines[line].scale;
      if (row < rows_above || row - rows_above >= Policy::height) return;
      Cell* const open = cells[plane][row - rows_above];
      const bool is_first = plane == 0 && !is_begun[row - rows_above];
      if (plane == 0) is_begun[row - rows_above] = true;
      if constexpr (is_alone) {
        pass_along<line, true>(stretch, open, is_first);
      } else {
#pragma unroll
        for (int i = 0; i < cell_count; ++i)
          open[i] = is_first && scale == 1 ? pass[i] : Arithmetic::with(open[i], scale, pass[i]);
      }
    });
  }

  // This plane has given all that it has to one of the thread's rows.
  __device__ __forceinline__ void end_row(int row) {
    if constexpr (Taps::all.has_like_planes) {
      for_each_constant(Range<Policy::window_planes - 1>(), [&](auto number) {
        constexpr int plane = decltype(number)::value + 1;
        constexpr double scale = Taps::all.plane_scales[plane];
#pragma unroll
        for (int i = 0; i < cell_count; ++i)
          cells[plane][row][i] = Arithmetic::with(cells[plane][row][i], scale, cells[0][row][i]);
      });
    }
  }

  // Adds a line's taps to `totals`, which are not read if `is_first`. Its scale is left out unless `is_scaled`.
  template <int line, bool is_scaled>
  static __device__ __forceinline__ void pass_along(const Stretch<Policy>& stretch, Cell* totals, bool is_first) {
    if constexpr (is_same_type<Arithmetic, DotsOfBytes>) {
      for_each_constant(Range<cell_count>(), [&](auto output) {
        constexpr int i = decltype(output)::value;
        if (is_first) totals[i] = 0;
        for_each_constant(Range<(Policy::reach + 3) / 4>(), [&](auto word) {
          constexpr int first = 4 * decltype(word)::value - Policy::unused - i;
          constexpr unsigned weights = DotsOfBytes::weights_from(Taps::all.lines[line], is_scaled, first);
          if constexpr (weights != 0) totals[i] = __dp4a(stretch.words[decltype(word)::value], weights, totals[i]);
        });
      });
    } else {
      for_each_constant(Range<Lines::width>(), [&](auto number) {
        constexpr int col = decltype(number)::value;
        constexpr double weight = Taps::all.lines[line].weight_at(col, is_scaled);
        if constexpr (weight != 0) {
#pragma unroll
          for (int i = 0; i < cell_count; ++i) {
            const Cell cell = Arithmetic::cell_at(stretch, Policy::unused + col * channels + i * Arithmetic::per_cell);
            const Cell so_far = is_first ? Arithmetic::start() : totals[i];
            totals[i] = is_first && weight == 1 ? cell : Arithmetic::with(so_far, weight, cell);
          }
          is_first = false;
        }
      });
    }
  }
};

template <class Policy, int... slot>
__global__ void __launch_bounds__(Policy::block) stencil_tiled(Out* out, const In* in, Number<slot>... numbers) {
  constexpr int vec = Policy::vec;
  constexpr int stages = Policy::stages;
  constexpr int tile_elements = Policy::held_rows * Policy::pitch;
  extern __shared__ __align__(16) unsigned char stencil_memory[];
  auto* const tiles = reinterpret_cast<typename Policy::Held*>(stencil_memory);
  const auto tile_of = [&](int plane) {
    return shared_at(tiles, static_cast<unsigned>(plane) % stages * tile_elements);
  };

  const StencilGrid grid{numbers...};
  unsigned rest = blockIdx.x;
  const int left = take_axis(rest, grid.tiles_across) * Policy::tile_cols;
  const int top = take_axis(rest, grid.tiles_down) * (Policy::thread_rows * Policy::height);
  const int front = rest * static_cast<int>(grid.depth);
  const int depth = min(static_cast<int>(grid.depth), static_cast<int>(grid.out_planes) - front);
  const int planes = stages == 1 ? 1 : depth + Policy::window_planes - 1;
  const int out_rows = static_cast<int>(grid.out_rows);
  const int out_width = static_cast<int>(grid.out_width);
  const int lane = threadIdx.x % Policy::lanes;
  const int thread_row = threadIdx.x / Policy::lanes;
  const int first_row = thread_row * Policy::height;
  Either<Policy::planned, PlaneLoader<Policy>, TileLoader<Policy>> loader(
      in, static_cast<int>(grid.planes), static_cast<int>(grid.rows), static_cast<int>(grid.width), top, left);
  await_previous_grid<Policy::dependent, stages == 1>();

  // Each round requests a plane, and works on the one that was requested `ahead` rounds before.
  constexpr int ahead = stages - 1;
  OpenOutputs<Policy> open;
#pragma unroll 1
  for (int plane = -ahead; plane < planes; ++plane) {
    if constexpr (stages > 1) {
      await_copy_groups<larger(ahead - 1, 0)>();
      __syncthreads();
    }
    if constexpr (Policy::planned) {
      if (plane > -ahead && plane + ahead <= planes) loader.deliver(tile_of(plane + ahead - 1));
    }
    if (plane + ahead < planes) loader.request(tile_of(plane + ahead), front + plane + ahead, lane, thread_row);
    end_copy_group();
    if constexpr (stages == 1) {
      await_copy_groups<0>();
      __syncthreads();
    }
    if (plane < 0) continue;

#pragma unroll 1
    for (int span = 0; span < Policy::spans; ++span) {
      const int col = span * Policy::span_cols + lane * vec - lane / 32 * Policy::overlap;
      // A warp with no outputs only loads.
      const bool is_idle =
          Policy::lanes >= 32 && (top + first_row >= out_rows || left + col - lane % 32 * vec >= out_width);
      if (is_idle) break;

      const unsigned own = static_cast<unsigned>(plane) % stages * tile_elements + first_row * Policy::pitch + col;
      const int out_plane = plane - (Policy::window_planes - 1);
      const unsigned out_row = (front + out_plane) * out_rows + top + first_row;
      // Where rows are whole vectors, this is the thread's own place in its row.
      Out* to = out + (1ULL * out_row * static_cast<unsigned>(out_width) + (Policy::aligned_out ? left + col : 0));
      const bool has_outputs = out_plane >= 0 && (!Policy::aligned_out || left + col < out_width);
      const int rows_left = has_outputs ? out_rows - top - first_row : 0;
      open.begin_plane();
#pragma unroll
      for (int row = 0; row < Policy::height + Policy::window_rows - 1; ++row) {
        int shift = 0;
        if constexpr (Policy::is_shifted) shift = loader.shift_of(loader.source(front + plane, first_row + row));
        open.add_row(Stretch<Policy>(shared_at(tiles, own + row * Policy::pitch), shift), row);
        const int done = row - (Policy::window_rows - 1);
        if (done < 0) continue;
        open.end_row(done);
        const auto pack = Policy::Arithmetic::template outputs<vec>(open.cells[Policy::window_planes - 1][done]);
        if constexpr (Policy::aligned_out) {
          if (done < rows_left) pack.template store<Streaming::none>(to);
        } else if (done < rows_left) {
          store_in_row<Streaming::none>(to, out_width, left + col, pack);
        }
        to = global_at(to, static_cast<unsigned>(out_width));
      }
    }
  }
}
