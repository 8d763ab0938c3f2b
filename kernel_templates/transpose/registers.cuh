// Transposes with one very short side, in the terms of narrow.cuh. A thread moves one vector of every line, which is
// `count` adjacent vectors of the interleaved buffer, so it needs no shared memory and no barrier.
#pragma once

#include "../common/dependent_launch.cuh"
#include "words.cuh"

template <int size_, bool few_cols_, int count_, int vec_, int items_, Streaming streaming_, bool dependent_>
struct RegistersPolicy {
  // Bytes an element.
  static constexpr int size = size_;
  // Whether the short side is the columns.
  static constexpr bool few_cols = few_cols_;
  // The short side. It is compiled in, since registers cannot be indexed at run time.
  static constexpr int count = count_;
  // Elements an access. Wider ones take fewer instructions and more registers, and must divide the long side.
  static constexpr int vec = vec_;
  // Sets of `count` vectors that a thread loads before it stores any. More hide latency, and cost registers.
  static constexpr int items = items_;
  // Which accesses mark their lines as the first to leave the cache.
  static constexpr Streaming streaming = streaming_;
  // Programmatic dependent launch, which overlaps this launch with the end of the one before.
  static constexpr bool dependent = dependent_;
};

template <class Policy>
__global__ void transpose_registers(void* out, const void* in, long long rows, long long cols, unsigned flat_x) {
  constexpr int size = Policy::size;
  constexpr bool few_cols = Policy::few_cols;
  constexpr int count = Policy::count;
  constexpr int vec = Policy::vec;
  constexpr int items = Policy::items;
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
  await_previous_grid<Policy::dependent>();
  Words<Word, vec / packed> held[items][count];
#pragma unroll
  for (int item = 0; item < items; ++item) {
    if (start_of(item) >= pitch) break;
#pragma unroll
    for (int k = 0; k < count; ++k) {
      load_global<Policy::streaming>(held[item][k], static_cast<const Element*>(in) + offset_of(few_cols, item, k));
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
      store_global<Policy::streaming>(static_cast<Element*>(out) + offset_of(!few_cols, item, k), vector);
    }
  }
}
