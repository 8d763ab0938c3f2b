// A thread fills vectors of the flat output, whatever rows and planes they span, and reads their elements one by one.
// The strided reads cost little while the cache holds them, and no thread is wasted at an edge. Under 2^31 elements.
#pragma once

#include "../common/dependent_launch.cuh"
#include "words.cuh"

template <int size_, int vec_, int items_, bool dependent_>
struct GatherPolicy {
  // Bytes an element.
  static constexpr int size = size_;
  // Elements a store. Wider ones take fewer stores and divisions, and need an aligned output.
  static constexpr int vec = vec_;
  // Vectors that a thread loads before it stores any. More hide latency, and leave fewer threads.
  static constexpr int items = items_;
  // Programmatic dependent launch, which overlaps this launch with the end of the one before.
  static constexpr bool dependent = dependent_;
};

// x / d, where reciprocal is 2^62 / d + 1. Exact if both are below 2^31.
__device__ __forceinline__ unsigned quotient_by_reciprocal(unsigned x, unsigned long long reciprocal) {
  return static_cast<unsigned>((x * (reciprocal >> 32) + (x * (reciprocal & 0xffffffffU) >> 32)) >> 30);
}

// Walks the flat output, and knows each element's place in the input.
struct SourceCursor {
  unsigned rows;
  unsigned cols;
  unsigned long long per_rows;
  unsigned long long per_cols;
  unsigned r = 0;
  unsigned c = 0;
  unsigned source = 0;

  __device__ __forceinline__ void seek(unsigned target) {
    const unsigned line = quotient_by_reciprocal(target, per_rows);
    r = target - line * rows;
    c = line - quotient_by_reciprocal(line, per_cols) * cols;
    source = (line - c) * rows + r * cols + c;
  }

  __device__ __forceinline__ void advance() {
    const bool ends_line = r + 1 == rows;
    const bool ends_plane = ends_line && c + 1 == cols;
    source += ends_plane ? 1 : ends_line ? 1 - (rows - 1) * cols : cols;
    r = ends_line ? 0 : r + 1;
    c = ends_plane ? 0 : ends_line ? c + 1 : c;
  }
};

// per_rows and per_cols are the reciprocals of the two sides.
template <class Policy>
__global__ void transpose_gather(void* out, const void* in, long long rows, long long cols, long long planes,
                                 unsigned long long per_rows, unsigned long long per_cols) {
  constexpr int vec = Policy::vec;
  constexpr int items = Policy::items;
  using Element = Unsigned<Policy::size>;
  const Element* const from = static_cast<const Element*>(in);
  Element* const to = static_cast<Element*>(out);
  SourceCursor cursor{static_cast<unsigned>(rows), static_cast<unsigned>(cols), per_rows, per_cols};
  const unsigned total = cursor.rows * cursor.cols * static_cast<unsigned>(planes);
  const unsigned first = blockIdx.x * blockDim.x * items + threadIdx.x;
  unsigned sources[items][vec];
#pragma unroll
  for (int item = 0; item < items; ++item) {
    // Surplus threads repeat the last vector's reads, which spares the loads a branch.
    cursor.seek(smaller(first + item * blockDim.x, total / vec - 1) * vec);
#pragma unroll
    for (int k = 0; k < vec; ++k, cursor.advance()) sources[item][k] = settled(cursor.source);
  }
  await_previous_grid<Policy::dependent>();
  Words<Element, vec> held[items];
#pragma unroll
  for (int i = 0; i < items * vec; ++i) held[i / vec].at[i % vec] = from[sources[i / vec][i % vec]];
  const bool has_tail = first < total % vec;
  Element tail = 0;
  if (has_tail) {
    cursor.seek(total - 1 - first);
    tail = from[cursor.source];
  }
#pragma unroll
  for (int item = 0; item < items; ++item) {
    const unsigned vector = first + item * blockDim.x;
    if (vector < total / vec) store_global<Streaming::none>(to + vector * vec, held[item]);
  }
  if (has_tail) to[total - 1 - first] = tail;
}
