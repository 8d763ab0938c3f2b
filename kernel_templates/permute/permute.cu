// out = in with its axes in another order, as NumPy's transpose followed by a copy. It must read and write each element
// once. The space first merges axes that stay neighbours, and joins elements that stay together into wider ones.
//
// From naive to fast:
//   map_direct       With `vec` 1, an output element a thread. Unless the last axis stays, a warp reads 32 sectors for
//                    32 elements. Where it does stay, vectors make this a copy.
//   permute_indexed  A box of the array passes through shared memory. It is long along the input's last axes and along
//                    the output's, however many axes that takes, so both sides move in whole lines.
//   permute_tiled    The same with the box compiled in, which allows asynchronous copies in and vectors out.
#include "../map/direct.cuh"
#include "indexed.cuh"
#include "tiled.cuh"

template <int size>
struct Unchanged {
  using Stored = Types<Unsigned<size>>;
  static __device__ __forceinline__ Unsigned<size> apply(Unsigned<size> element) { return element; }
};
