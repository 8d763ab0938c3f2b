// Transposes with one short side. One buffer is `count` long lines, and the other interleaves them: the input if
// `few_cols`, else the output. A stretch of all the lines is one contiguous run of the interleaved buffer.
#pragma once

#include "dependent_launch.cuh"
#include "transpose_words.cuh"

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
// so an even count puts several on one bank. The swizzle parts them, and repeats every 32 * count words.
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

  // The first whole chunk is at `shared`, the second row of banks, and the loose head lies before it.
  __device__ __forceinline__ Element* element(unsigned i) const {
    const unsigned byte = (i - run.head) * size;
    return reinterpret_cast<Element*>(shared_at(shared, static_cast<int>(byte ^ swizzle(byte))));
  }
  __device__ __forceinline__ Chunk& chunk(unsigned i) const {
    const unsigned byte = i * 16;
    return *reinterpret_cast<Chunk*>(shared_at(shared, byte ^ (swizzle(byte) & ~15U)));
  }

  // The part of the swizzle that lies within chunk i. It is its own inverse.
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
template <int size, int span, int block_x, int block_y, Layout layout, Streaming streaming>
struct LineStretch {
  static constexpr int vec = larger(1, 4 / size);
  static constexpr int steps = span / (vec * block_x);
  using Element = Unsigned<size>;
  using Word = Unsigned<size * vec>;
  using Shared = InterleavedRun<size, layout>;

  unsigned count;
  unsigned length;
  long long pitch;

  __device__ __forceinline__ static unsigned first_line() { return block_y > 1 ? threadIdx.y : 0; }
  // Steps lie a whole period of the swizzle apart.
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
        if constexpr (size <= 4) word.at[0] = settled(word.at[0]);  // or the reads sink into the branch
        if (threadIdx.x + step * block_x < run.vectors) store_global<streaming>(to + step * block_x * vec, word);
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
            load_global<streaming>(held[b][step], from + step * block_x * vec);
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
template <int size, bool few_cols, int span, int block_x, int block, Layout layout, Streaming streaming, bool dependent>
__global__ void __launch_bounds__(block)
    transpose_narrow(void* out, const void* in, long long rows, long long cols, unsigned flat_x) {
  extern __shared__ uint4 narrow_memory[];
  using Element = Unsigned<size>;
  const uint3 place = block_place(flat_x, 1);
  const long long pitch = few_cols ? rows : cols;
  const long long start = static_cast<long long>(place.x) * span;
  const LineStretch<size, span, block_x, block / block_x, layout, streaming> lines{
      static_cast<unsigned>(few_cols ? cols : rows), static_cast<unsigned>(smaller<long long>(span, pitch - start)),
      pitch};
  const long long plane = pitch * lines.count * place.z;
  const Element* const from = static_cast<const Element*>(in) + (plane + (few_cols ? start * lines.count : start));
  Element* const to = static_cast<Element*>(out) + (plane + (few_cols ? start : start * lines.count));
  unsigned char* const memory = settled_shared(shared_at(narrow_memory, bank_row_bytes / sizeof(uint4)));
  const InterleavedRun<size, layout> shared(memory, few_cols ? from : to, lines.length, lines.count);
  const unsigned thread = threadIdx.y * block_x + threadIdx.x;
  await_previous_grid<dependent>();
  if constexpr (few_cols) {
    shared.template read<block, streaming>(from, thread);
    __syncthreads();
    lines.write(shared, to);
  } else {
    lines.read(shared, from);
    __syncthreads();
    shared.template write<block, streaming>(to, thread);
  }
}

// A thread moves one vector of every line, which is `count` adjacent vectors of the interleaved buffer. It needs no
// shared memory and no barrier. The lines' length is a multiple of vec.
template <int size, bool few_cols, int count, int vec, int items, Streaming streaming, bool dependent>
__global__ void transpose_registers(void* out, const void* in, long long rows, long long cols, unsigned flat_x) {
  using Element = Unsigned<size>;
  const uint3 place = block_place(flat_x, 1);
  const long long pitch = few_cols ? rows : cols;
  const long long plane = pitch * count * place.z;
  const auto start_of = [&](int item) {
    return ((static_cast<long long>(place.x) * items + item) * blockDim.x + threadIdx.x) * vec;
  };
  const auto offset_of = [&](bool interleaved, int item, int k) {
    return plane + (interleaved ? start_of(item) * count + k * vec : k * pitch + start_of(item));
  };
  constexpr int packed = larger(1, 4 / size);
  using Word = Unsigned<size * packed>;
  await_previous_grid<dependent>();
  Words<Word, vec / packed> held[items][count];
#pragma unroll
  for (int item = 0; item < items; ++item) {
    if (start_of(item) >= pitch) break;
#pragma unroll
    for (int k = 0; k < count; ++k) {
      load_global<streaming>(held[item][k], static_cast<const Element*>(in) + offset_of(few_cols, item, k));
    }
  }
#pragma unroll
  for (int item = 0; item < items; ++item) {
    if (start_of(item) >= pitch) break;
#pragma unroll
    for (int k = 0; k < count; ++k) {
      // Where element i of output vector k lies among the thread's input elements.
      const auto source = [&](int i) {
        return few_cols ? i * count + k : (k * vec + i) % count * vec + (k * vec + i) / count;
      };
      const auto word = [&](int i) { return held[item][source(i) / vec].at[source(i) % vec / packed]; };
      Words<Word, vec / packed> vector;
#pragma unroll
      for (int i = 0; i < vec; i += packed) {
        if constexpr (size == 1) {
          const auto pair = [&](int j) {
            return __byte_perm(word(j), word(j + 1), 0x40 + source(j) % 4 + source(j + 1) % 4 * 0x10);
          };
          vector.at[i / 4] = count == 1 ? word(i) : __byte_perm(pair(i), pair(i + 2), 0x5410);
        } else if constexpr (size == 2) {
          vector.at[i / 2] =
              __byte_perm(word(i), word(i + 1), 0x5410 + source(i) % 2 * 0x22 + source(i + 1) % 2 * 0x2200);
        } else {
          vector.at[i] = word(i);
        }
      }
      store_global<streaming>(static_cast<Element*>(out) + offset_of(!few_cols, item, k), vector);
    }
  }
}
