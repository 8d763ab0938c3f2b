// What the transpose's methods share: accesses to vectors of plain words, alignment, and a block's place in the grid.
#pragma once

#include "../common/plain_words.cuh"
#include "../common/settled_address.cuh"
#include "../common/shared_address.cuh"

enum class Layout { plain, padded, swizzled };
// Which accesses tell the caches that their lines will not be used again.
enum class Streaming { none, loads, stores, both };

constexpr int sector_bytes = 32;
constexpr int bank_row_bytes = 128;  // one word from each bank of shared memory

template <class To, class From>
__device__ __forceinline__ To same_bits(From from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

template <Streaming streaming, class Word, int count>
__device__ __forceinline__ void load_global(Words<Word, count>& words, const void* from) {
  const auto* const bits = static_cast<const Unsigned<sizeof(Word) * count>*>(from);
  if constexpr (streaming == Streaming::loads || streaming == Streaming::both) {
    words = same_bits<Words<Word, count>>(__ldcs(bits));
  } else {
    words = same_bits<Words<Word, count>>(*bits);
  }
}

template <class Bits>
__device__ __forceinline__ void store_whole(Bits* to, Bits bits) {
  *to = bits;
}
#ifdef __CUDA_ARCH__
// Left to itself, the compiler splits some of these into four stores.
__device__ __forceinline__ void store_whole(uint4* to, uint4 bits) {
  asm volatile("st.global.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(to), "r"(bits.x), "r"(bits.y), "r"(bits.z), "r"(bits.w)
               : "memory");
}
#endif

template <Streaming streaming, class Word, int count>
__device__ __forceinline__ void store_global(void* to, const Words<Word, count>& words) {
  using Bits = Unsigned<sizeof(Word) * count>;
  if constexpr (streaming == Streaming::stores || streaming == Streaming::both) {
    __stcs(static_cast<Bits*>(to), same_bits<Bits>(words));
  } else {
    store_whole(static_cast<Bits*>(to), same_bits<Bits>(words));
  }
}

// Elements from the last multiple of `bytes` to `pointer`, and from `pointer` to the next.
template <int bytes, class Element>
__device__ __forceinline__ unsigned past_boundary(const Element* pointer) {
  return static_cast<unsigned>(reinterpret_cast<unsigned long long>(pointer)) % bytes / sizeof(Element);
}
template <int bytes, class Element>
__device__ __forceinline__ unsigned until_boundary(const Element* pointer) {
  return (0U - static_cast<unsigned>(reinterpret_cast<unsigned long long>(pointer))) % bytes / sizeof(Element);
}

template <int bytes, class Element>
__device__ __forceinline__ const Element* boundary_below(const Element* global) {
  return settled(reinterpret_cast<const Element*>(reinterpret_cast<unsigned long long>(global) / bytes * bytes));
}

// The block's index in a 3D grid. If flat_x is not 0, a grid of flat_x by flat_y by planes was launched as 1D.
__device__ __forceinline__ uint3 block_place(unsigned flat_x, unsigned flat_y) {
  uint3 place{blockIdx.x, blockIdx.y, blockIdx.z};
  if (flat_x != 0) {
    place.y = place.x / flat_x;
    place.x -= place.y * flat_x;
    if (place.y >= flat_y) {
      place.z = place.y / flat_y;
      place.y -= place.z * flat_y;
    }
  }
  return place;
}
