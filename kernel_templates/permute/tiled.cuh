// A tile's input rows are copied to shared memory in aligned chunks, in the background, and each word of its output
// rows is gathered from there by elements.
//
// Nothing is shifted on the way in: each stride in shared memory equals the input's modulo a chunk, so every row keeps
// its alignment and an element's place is still a sum over its axes. No tile is partial: the last one along an axis
// moves back until it fits, and writes some of its neighbour's elements again.
#pragma once

#include "../common/chunk_copy.cuh"
#include "../common/dependent_launch.cuh"
#include "../common/pack.cuh"
#include "../common/spread.cuh"
#include "box.cuh"

template <class Index_, int size_, int load_bytes, bool cached_, bool aligned_in_, int store_bytes, bool aligned_out_,
          int overlap_, int block_, Streaming streaming_, bool dependent_>
struct BoxPolicy {
  // Holds every place in the array.
  using Index = Index_;
  // Bytes an element.
  static constexpr int size = size_;
  // Elements a copy into shared memory. Long chunks take few instructions, but leave rows on few different banks.
  static constexpr int chunk = load_bytes / size;
  // Whether chunks of 16 bytes pass through L1; see start_copy_if.
  static constexpr bool cached = cached_;
  // Elements a store.
  static constexpr int vec = store_bytes / size;
  // Whether every row of that side is made of whole chunks, or of whole vectors.
  static constexpr bool aligned_in = aligned_in_;
  static constexpr bool aligned_out = aligned_out_;
  // If not 0, tiles overlap by this much along the output's cut axis, and blocks meet at the start of a sector. Memory
  // is slow to take a sector in two parts.
  static constexpr int overlap = overlap_;
  // Threads a block.
  static constexpr int block = block_;
  // Which accesses mark their lines as the first to leave the cache.
  static constexpr Streaming streaming = streaming_;
  // Programmatic dependent launch, which overlaps this launch with the end of the one before.
  static constexpr bool dependent = dependent_;
};

template <int rank>
struct BoxGrid {
  long long elements;
  struct {
    Divisor tiles;
    long long last_start;
    long long input_stride;
    long long output_stride;
  } axes[rank];
};

// The work of one thread.
template <class Shape, class Policy>
class BoxMover {
  static constexpr int rank = Shape::rank;
  static constexpr unsigned chunk = Policy::chunk;
  static constexpr int vec = Policy::vec;
  static constexpr int size = Policy::size;
  static constexpr int input_length = Shape::nest(Part::input_row).volume;
  static constexpr int input_rows = Shape::nest(Part::input_rows).volume;
  static constexpr int output_length = Shape::nest(Part::output_row).volume;
  static constexpr int output_rows = Shape::nest(Part::output_rows).volume;
  // A row this long or longer is stored in pieces of one cache line, by this many lanes.
  static constexpr int lanes = bank_row_bytes / (vec * size);
  static constexpr int piece = lanes * vec;
  using Element = Unsigned<size>;
  using Index = typename Policy::Index;

 public:
  __device__ __forceinline__ BoxMover(const BoxGrid<rank>& grid, unsigned char* shared)
      : elements_(static_cast<Index>(grid.elements)), tile_(reinterpret_cast<Element*>(settled_shared(shared))) {
#pragma unroll
    for (int axis = 0; axis < rank; ++axis) {
      input_strides_[axis] = static_cast<Index>(grid.axes[axis].input_stride);
      output_strides_[axis] = static_cast<Index>(grid.axes[axis].output_stride);
    }
    find_tile(grid);
    lay_out();
  }

  __device__ __forceinline__ void read(const Element* in) {
    if constexpr (!Policy::aligned_in) {
      corner_ = past_boundary<chunk * size>(in + input_start_);
      // The chunks around the array's first and last elements may reach outside it.
      const Index end = input_start_ + Shape::template place_of<Part::input_rows>(input_strides_, input_rows - 1);
      if (input_start_ < chunk || end + input_length + chunk > elements_) return read_rows<true>(in);
    }
    read_rows<false>(in);
  }

  __device__ __forceinline__ void write(Element* out) const {
    constexpr int pieces = (output_length + piece - 1) / piece;
    // Up to four pieces share the work of finding their row, if there are rows enough to go round.
    constexpr int groups = Policy::block / lanes;
    constexpr int shares = (pieces + 3) / 4 * output_rows >= 4 * groups ? (pieces + 3) / 4 : pieces;
    constexpr int together = (pieces + shares - 1) / shares;
    const int lane = threadIdx.x % lanes;
    const unsigned turn = turn_of(lane);
#pragma unroll(together* vec >= 16 ? 1 : together * vec >= 8 ? 2 : 4)
    for (unsigned step = 0; step < output_rows * shares; step += groups) {
      const unsigned item = step + threadIdx.x / lanes;
      if (output_rows * shares % groups != 0 && item >= output_rows * shares) break;
      const unsigned share = shares == 1 ? 0 : item / output_rows;
      const Row row = row_at(out, item - share * output_rows);
      const int first = row.sector + static_cast<int>(share) * (together * piece) + lane * vec;
#pragma unroll
      for (int k = 0; k < together; ++k) {
        int position = first + k * piece;
        // Pieces begin at a sector, and the lanes that this takes past the last piece serve what lies before the first.
        const bool may_wrap = !Policy::aligned_out && k == together - 1;
        if (may_wrap && position + vec > shares * together * piece) position -= shares * together * piece;
        const bool is_inside = (!may_wrap || position >= row.begin) && position + vec <= row.end;
        // Idle lanes gather too. Without a branch around each piece, the loads of several are in flight together.
        if constexpr (output_length >= vec) {
          const auto pack = gather(row, is_inside ? position : 0, turn);
          if (is_inside) pack.template store<Policy::streaming>(row.to + position);
        }
      }
    }
    if constexpr (!Policy::aligned_out && vec > 1) {
      if (Policy::overlap == 0 || is_first_ || is_last_) write_ends(out);
    }
  }

 private:
  // This block writes its positions from `begin` to before `end`.
  struct Row {
    Element* to;
    unsigned from;
    int begin;
    int sector;  // where the first piece begins
    int end;
  };

  __device__ __forceinline__ void find_tile(const BoxGrid<rank>& grid) {
    constexpr Nest axes = Shape::grid();
    unsigned rest = blockIdx.x;
#pragma unroll
    for (int k = 0; k < axes.count; ++k) {
      const int axis = axes.axis[k];
      const bool is_cut = axis == Shape::output_cut_axis;
      const unsigned number = k + 1 < axes.count ? take_axis(rest, grid.axes[axis].tiles) : rest;
      const Index last_start = static_cast<Index>(grid.axes[axis].last_start);
      const Index step = Shape::Extents::at(axis) - (is_cut ? Policy::overlap : 0);
      const Index start = smaller(number * step, last_start);
      input_start_ += start * input_strides_[axis];
      output_start_ += start * output_strides_[axis];
      if (is_cut) is_first_ = start == 0, is_last_ = start == last_start;
    }
  }

  // Rows are stacked in the output's order, an odd number of chunks apart where their alignment leaves the choice.
  __device__ __forceinline__ void lay_out() {
    constexpr Nest row = Shape::nest(Part::input_row);
    constexpr Nest rows = Shape::nest(Part::input_rows);
    unsigned next = 1;
#pragma unroll
    for (int k = 0; k < row.count; ++k) shared_strides_[row.axis[k]] = next, next *= row.extent[k];
    if (!Policy::aligned_in) next += chunk - 1;
#pragma unroll
    for (int k = 0; k < rows.count; ++k) {
      if (!Policy::aligned_in) next += (input_strides_[rows.axis[k]] - next) % chunk;
      if (k == 0 && next % (2 * chunk) == 0) next += chunk;
      shared_strides_[rows.axis[k]] = Policy::aligned_in ? next : settled(next);
      next *= rows.extent[k];
    }
  }

  template <bool is_at_an_end>
  __device__ __forceinline__ void read_rows(const Element* in) const {
    constexpr int chunks = (input_length + (Policy::aligned_in ? 0 : 2 * chunk - 2)) / chunk;
    constexpr int row_lanes = smaller(chunks, Policy::block);
    constexpr int rows_at_once = Policy::block / row_lanes;
    constexpr int rounds = (chunks + row_lanes - 1) / row_lanes;
    if (threadIdx.x >= rows_at_once * row_lanes) return;
#pragma unroll(is_at_an_end ? 1 : larger(8 / rounds, 1))
    for (int step = 0; step < input_rows; step += rows_at_once) {
      const unsigned row = step + threadIdx.x / row_lanes;
      const unsigned to = corner_ + Shape::template place_of<Part::input_rows>(shared_strides_, row);
      const Index from = input_start_ + Shape::template place_of<Part::input_rows>(input_strides_, row);
      const int skipped = Policy::aligned_in ? 0 : to % chunk;
#pragma unroll(is_at_an_end ? 1 : smaller(rounds, 8))
      for (int round = 0; round < rounds; ++round) {
        const int position = static_cast<int>((threadIdx.x % row_lanes + round * row_lanes) * chunk) - skipped;
        const bool is_wanted = (input_rows % rows_at_once == 0 || row < input_rows) && position < input_length;
        const Index first = from + position;
        if (!is_at_an_end || (first < elements_ && first + chunk <= elements_)) {
          start_chunk_if<chunk * size, Policy::cached>(is_wanted, shared_at(tile_, to + position), in + first);
        } else if (is_wanted) {
#pragma unroll 1
          for (unsigned i = 0; i < chunk; ++i) {
            if (first + i < elements_) tile_[to + position + i] = in[first + i];
          }
        }
      }
    }
  }

  __device__ __forceinline__ Row row_at(Element* out, unsigned number) const {
    Row row{out + (output_start_ + Shape::template place_of<Part::output_rows>(output_strides_, number)),
            corner_ + Shape::template place_of<Part::output_rows>(shared_strides_, number), 0, 0, output_length};
    if constexpr (!Policy::aligned_out) row.sector = until_boundary<sector_bytes>(row.to);
    if constexpr (Policy::overlap > 0) {
      constexpr int cut_extent = Shape::Extents::at(Shape::output_cut_axis);
      constexpr int step = output_length / cut_extent * (cut_extent - Policy::overlap);
      if (!is_first_) row.begin = row.sector;
      if (!is_last_) row.end = step + until_boundary<sector_bytes>(row.to + step);
    }
    return row;
  }

  // Where lanes lie an even number of words apart, several would read from one bank. Those then take the elements of a
  // word in different orders, beginning with this one.
  __device__ __forceinline__ unsigned turn_of(unsigned lane) const {
    constexpr Nest row = Shape::nest(Part::output_row);
    if constexpr (size >= 4 || row.count == 0 || (!Policy::aligned_in && row.axis[0] < Shape::input_cut)) {
      return 0;
    } else {
      const unsigned words_apart = shared_strides_[row.axis[0]] * (vec * size / 4);
      const unsigned lanes_apart = 32 / smaller(words_apart & (0 - words_apart), 32U);
      return lanes_apart < lanes ? lane / lanes_apart % (4 / size) : 0;
    }
  }

  __device__ __forceinline__ Pack<Element, vec> gather(const Row& row, unsigned position, unsigned turn) const {
    constexpr unsigned per_word = Pack<Element, vec>::per_word;
    constexpr Nest axes = Shape::nest(Part::output_row);
    constexpr unsigned run = larger(axes.extent[0], 1);
    // A vector that is no longer than the fastest axis crosses its end at most once. Its elements then lie on one of
    // two lines, and none needs a division of its own.
    constexpr bool has_two_lines = axes.count > 1 && vec > 2 && run >= vec && !(Policy::aligned_out && run % vec == 0);
    const auto place_of = [&](unsigned further) {
      if (Policy::aligned_out)
        return Shape::template place_of<Part::output_row, vec>(shared_strides_, position, further);
      return Shape::template place_of<Part::output_row>(shared_strides_, position + further);
    };
    constexpr bool has_one_line = axes.count == 1 || (Policy::aligned_out && run % vec == 0);
    const unsigned step = shared_strides_[axes.axis[0]];
    const unsigned first_line = settled(row.from + place_of(0));
    const unsigned last_line = row.from + place_of(vec - 1) - (vec - 1) * step;
    const unsigned on_first_line = run - position % run;
    auto pack = Pack<Element, vec>::of([&](unsigned i) {
      const unsigned further = i - i % per_word + (i + turn) % per_word;
      if (!has_one_line && !has_two_lines) return *shared_at(tile_, row.from + place_of(further));
      const unsigned line = has_one_line || further < on_first_line ? first_line : last_line;
      return *shared_at(tile_, line + further * step);
    });
    if constexpr (per_word > 1) {
#pragma unroll
      for (unsigned& word : pack.words) word = __funnelshift_l(word, word, turn * 8 * size);
    }
    return pack;
  }

  // The elements before a row's first whole vector and after its last.
  __device__ __forceinline__ void write_ends(Element* out) const {
    constexpr int slots = Policy::overlap > 0 ? 2 * (vec - 1) : vec + output_length % vec;
#pragma unroll 1
    for (unsigned item = threadIdx.x; item < output_rows * slots; item += Policy::block) {
      const Row row = row_at(out, item / slots);
      const int head = (row.sector - row.begin) % vec;
      const int slot = item % slots;
      const int position = row.begin + slot + (slot < head ? 0 : max(row.end - row.begin - head, 0) / vec * vec);
      if (position < row.end)
        row.to[position] = tile_[row.from + Shape::template place_of<Part::output_row>(shared_strides_, position)];
    }
  }

  Index elements_;
  Element* tile_;
  Index input_strides_[rank];
  Index output_strides_[rank];
  unsigned shared_strides_[rank] = {};
  Index input_start_ = 0;
  Index output_start_ = 0;
  unsigned corner_ = 0;   // the place in shared memory of the tile's first element
  bool is_first_ = true;  // along the output's cut axis
  bool is_last_ = true;
};

template <class Shape, class Policy, int... slot>
__global__ void __launch_bounds__(Policy::block)
    permute_tiled(Unsigned<Policy::size>* out, const Unsigned<Policy::size>* in, Number<slot>... numbers) {
  extern __shared__ __align__(16) unsigned char box_memory[];
  BoxMover<Shape, Policy> mover(BoxGrid<Shape::rank>{numbers...}, box_memory);
  await_previous_grid<Policy::dependent>();
  mover.read(in);
  end_copy_group();
  await_copy_groups<0>();
  __syncthreads();
  mover.write(out);
}
