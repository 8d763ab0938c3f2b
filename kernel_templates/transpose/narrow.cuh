// Transposes with one short side. One buffer is `count` long lines, and the other interleaves them: the input if
// `few_cols`, else the output. A stretch of all the lines is one contiguous run of the interleaved buffer.
#pragma once

#include "../common/dependent_launch.cuh"
#include "words.cuh"

template <int size_, bool few_cols_, int span_, int block_x_, int block_, Layout layout_, Streaming streaming_,
          bool dependent_>
struct NarrowPolicy {
  // Bytes an element.
  static constexpr int size = size_;
  // Whether the short side is the columns.
  static constexpr bool few_cols = few_cols_;
  // Elements of every line that a block moves. More make longer contiguous runs, and leave fewer blocks.
  static constexpr int span = span_;
  // Threads side by side along a line. The rest of the block takes other lines.
  static constexpr int block_x = block_x_;
  // Threads a block.
  static constexpr int block = block_;
  // `swizzled` spreads an even number of lines over the banks, for a few more instructions an access than `plain`.
  static constexpr Layout layout = layout_;
  // Which accesses mark their lines as the first to leave the cache.
  static constexpr Streaming streaming = streaming_;
  // Programmatic dependent launch, which overlaps this launch with the end of the one before.
  static constexpr bool dependent = dependent_;
};

// A run of elements as aligned vectors, and the loose elements before and after them.
template <int vec>
struct VectorRun {
  unsigned head = 0;
  unsigned vectors = 0;
  unsigned loose = 0;

  VectorRun() = default;
  __device__ __forceinline__ VectorRun(unsigned until_aligned, unsigned length)
      : head(smaller(until_aligned, length)), vectors((length - head) / vec), loose(length - vectors * vec) {}
  __device__ __forceinline__ unsigned loose_place(unsigned i) const { return i < head ? i : i + vectors * vec; }
};

// A block's run of the interleaved buffer, in shared memory. The threads that work on a line are `count` words apart,
// so an even count puts several on one bank. The swizzle moves them to different banks, and repeats every 32 * count
// words.
template <int size, Layout layout>
struct InterleavedRun {
  static constexpr int word_bytes = larger(size, 4);
  static constexpr int chunk_words = 16 / word_bytes;
  static constexpr int chunk_elements = 16 / size;
  static constexpr int batch = 4;  // chunks that a thread has in flight
  using Element = Unsigned<size>;
  using Chunk = Words<Unsigned<word_bytes>, chunk_words>;

  unsigned char* shared;
  VectorRun<chunk_elements> run;
  unsigned swizzle_mask;

  __device__ __forceinline__ InterleavedRun(unsigned char* memory, const Element* start, unsigned length,
                                            unsigned count)
      : shared(memory),
        run(until_boundary<sector_bytes>(start), length * count),
        swizzle_mask(layout == Layout::swizzled ? (~count & (count - 1)) * word_bytes % bank_row_bytes : 0) {}

  __device__ __forceinline__ unsigned swizzle(unsigned byte) const {
    return byte / (bank_row_bytes / word_bytes) & swizzle_mask;
  }

  // `shared` is where the first whole chunk lies. It is one row of banks into shared memory, which leaves room before
  // it for the loose elements at the head of the run.
  __device__ __forceinline__ Element* element(unsigned i) const {
    const unsigned byte = (i - run.head) * size;
    return reinterpret_cast<Element*>(shared_at(shared, static_cast<int>(byte ^ swizzle(byte))));
  }
  __device__ __forceinline__ Chunk& chunk(unsigned i) const {
    const unsigned byte = i * 16;
    return *reinterpret_cast<Chunk*>(shared_at(shared, byte ^ (swizzle(byte) & ~15U)));
  }

  // The swizzle also exchanges words within a chunk, which is done here, in registers. Doing it twice undoes it.
  __device__ __forceinline__ Chunk reordered(Chunk words, unsigned i) const {
#pragma unroll
    for (int by = 1; by < chunk_words; by *= 2) {
      const Chunk before = words;
      const bool swap = (swizzle(i * 16) & (by * word_bytes)) != 0;
#pragma unroll
      for (int k = 0; k < chunk_words; ++k) words.at[k] = swap ? before.at[k ^ by] : before.at[k];
    }
    return words;
  }

  template <int block, Streaming streaming>
  __device__ __forceinline__ void read(const Element* from, unsigned thread) const {
    Element loose = 0;
    if (thread < run.loose) loose = from[run.loose_place(thread)];
#pragma unroll 1
    for (unsigned first = thread; first < run.vectors; first += batch * block) {
      const Element* const own = settled(from + (run.head + first * chunk_elements));
      Chunk held[batch];
#pragma unroll
      for (int k = 0; k < batch; ++k) {
        if (first + k * block < run.vectors) load_global<streaming>(held[k], own + k * block * chunk_elements);
      }
#pragma unroll
      for (int k = 0; k < batch; ++k) {
        const unsigned i = first + k * block;
        if (i < run.vectors) chunk(i) = reordered(held[k], i);
      }
    }
    if (thread < run.loose) *element(run.loose_place(thread)) = loose;
  }

  template <int block, Streaming streaming>
  __device__ __forceinline__ void write(Element* to, unsigned thread) const {
#pragma unroll 1
    for (unsigned i = thread; i < run.vectors; i += block) {
      store_global<streaming>(to + (run.head + i * chunk_elements), reordered(chunk(i), i));
    }
    if (thread < run.loose) to[run.loose_place(thread)] = *element(run.loose_place(thread));
  }
};

// A block's stretch of the lines: `length` elements of each. A row of the block takes a line, a word a thread.
template <class Policy>
struct LineStretch {
  static constexpr int size = Policy::size;
  static constexpr int block_x = Policy::block_x;
  static constexpr int block_y = Policy::block / block_x;
  static constexpr int vec = larger(1, 4 / size);
  static constexpr int steps = Policy::span / (vec * block_x);
  using Element = Unsigned<size>;
  using Word = Unsigned<size * vec>;
  using Shared = InterleavedRun<size, Policy::layout>;

  unsigned count;
  unsigned length;
  long long pitch;

  __device__ __forceinline__ static unsigned first_line() { return block_y > 1 ? threadIdx.y : 0; }
  // In elements of the interleaved run. It is a whole number of the swizzle's periods, so it can be added to an address
  // that is already swizzled.
  __device__ __forceinline__ unsigned step_distance(int step) const { return step * block_x * vec * count; }

  __device__ __forceinline__ void write(const Shared& shared, Element* start) const {
#pragma unroll 1
    for (unsigned index = first_line(); index < count; index += block_y) {
      Element* const line = start + index * pitch;
      const VectorRun<vec> run(until_boundary<sector_bytes>(line), length);
      const unsigned own = run.head + threadIdx.x * vec;
      Element* const to = settled(line + own);
#pragma unroll
      for (int step = 0; step < steps; ++step) {
        Words<Word, 1> word{};
#pragma unroll
        for (int k = 0; k < vec; ++k) {
          word.at[0] += static_cast<Word>(*shared_at(shared.element((own + k) * count + index), step_distance(step)))
                        << (8 * size * k);
        }
        if constexpr (size <= 4) word.at[0] = settled(word.at[0]);  // keeps the reads out of the branch below
        if (threadIdx.x + step * block_x < run.vectors)
          store_global<Policy::streaming>(to + step * block_x * vec, word);
      }
#pragma unroll 1
      for (unsigned i = threadIdx.x; i < run.loose; i += block_x) {
        line[run.loose_place(i)] = *shared.element(run.loose_place(i) * count + index);
      }
    }
  }

  __device__ __forceinline__ void read(const Shared& shared, const Element* start) const {
    constexpr int batch = steps > 4 ? 2 : 4;  // lines that a thread has in flight
#pragma unroll 1
    for (unsigned first = first_line(); first < count; first += batch * block_y) {
      VectorRun<vec> runs[batch];
      Words<Word, 1> held[batch][steps];
      Element loose[batch] = {};
#pragma unroll
      for (int b = 0; b < batch; ++b) {
        const unsigned index = first + b * block_y;
        if (index >= count) break;
        const Element* const line = settled(start + index * pitch);
        runs[b] = VectorRun<vec>(until_boundary<vec * size>(line), length);
        const Element* const from = settled(line + (runs[b].head + threadIdx.x * vec));
#pragma unroll
        for (int step = 0; step < steps; ++step) {
          if (threadIdx.x + step * block_x < runs[b].vectors) {
            load_global<Policy::streaming>(held[b][step], from + step * block_x * vec);
          }
        }
        if (threadIdx.x < runs[b].loose) loose[b] = line[runs[b].loose_place(threadIdx.x)];
      }
#pragma unroll
      for (int b = 0; b < batch; ++b) {
        const unsigned index = first + b * block_y;
        if (index >= count) break;
        Element* to[vec];
#pragma unroll
        for (int k = 0; k < vec; ++k) to[k] = shared.element((runs[b].head + threadIdx.x * vec + k) * count + index);
#pragma unroll
        for (int step = 0; step < steps; ++step) {
          if (threadIdx.x + step * block_x >= runs[b].vectors) break;
#pragma unroll
          for (int k = 0; k < vec; ++k) {
            *shared_at(to[k], step_distance(step)) = static_cast<Element>(held[b][step].at[0] >> (8 * size * k));
          }
        }
        if (threadIdx.x < runs[b].loose) *shared.element(runs[b].loose_place(threadIdx.x) * count + index) = loose[b];
      }
    }
  }
};

// A block moves `span` elements of every line, at any alignment: 16 bytes an access on the interleaved side, and a word
// on the lines. Shared memory holds (span + a sector) * count elements and two rows of banks.
template <class Policy>
__global__ void __launch_bounds__(Policy::block)
    transpose_narrow(void* out, const void* in, long long rows, long long cols, unsigned flat_x) {
  extern __shared__ uint4 narrow_memory[];
  constexpr bool few_cols = Policy::few_cols;
  constexpr int span = Policy::span;
  using Element = Unsigned<Policy::size>;
  const uint3 place = block_place(flat_x, 1);
  const long long pitch = few_cols ? rows : cols;
  const long long start = static_cast<long long>(place.x) * span;
  const LineStretch<Policy> lines{static_cast<unsigned>(few_cols ? cols : rows),
                                  static_cast<unsigned>(smaller<long long>(span, pitch - start)), pitch};
  const long long plane = pitch * lines.count * place.z;
  const Element* const from = static_cast<const Element*>(in) + (plane + (few_cols ? start * lines.count : start));
  Element* const to = static_cast<Element*>(out) + (plane + (few_cols ? start : start * lines.count));
  unsigned char* const memory = settled_shared(shared_at(narrow_memory, bank_row_bytes / sizeof(uint4)));
  const InterleavedRun<Policy::size, Policy::layout> shared(memory, few_cols ? from : to, lines.length, lines.count);
  const unsigned thread = threadIdx.y * Policy::block_x + threadIdx.x;
  await_previous_grid<Policy::dependent>();
  if constexpr (few_cols) {
    shared.template read<Policy::block, Policy::streaming>(from, thread);
    __syncthreads();
    lines.write(shared, to);
  } else {
    lines.read(shared, from);
    __syncthreads();
    shared.template write<Policy::block, Policy::streaming>(to, thread);
  }
}
