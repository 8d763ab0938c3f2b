// A weighted sum, or the least or the greatest, of the points at fixed offsets from each point of an array of one to
// three axes. It must read the input once and write the output once.
//
// From naive to fast:
//   stencil_by_point  An output a thread. Each tap is a load with an address and a border of its own, so it is bound by
//                     instructions long before memory.
//   stencil_tiled     A tile is loaded once, with the border applied. A thread makes a vector in each of several rows,
//                     and shares loads and partial sums among them. Bytes go two to a register.
#include "tiled.cuh"

// As source_of, at any distance from an axis of any extent.
__device__ __forceinline__ long long far_source_of(long long index, long long extent) {
  if (border == Border::valid || (index >= 0 && index < extent)) return index;
  if (border == Border::zero) return -1;
  if (border == Border::clamp) return index < 0 ? 0 : extent - 1;
  const long long period =
      border == Border::wrap ? extent : larger(2 * extent - (border == Border::mirror ? 2 : 0), 1LL);
  const long long phase = (index % period + period) % period;
  return phase < extent ? phase : period - phase - (border == Border::reflect ? 1 : 0);
}

__global__ void stencil_by_point(Out* out, const In* in, long long planes, long long rows, long long cols) {
  constexpr bool is_valid = border == Border::valid;
  const long long out_cols = cols - (is_valid ? Window::at(2) - 1 : 0);
  const long long out_rows = rows - (is_valid ? Window::at(1) - 1 : 0);
  const long long index = blockIdx.x * static_cast<long long>(blockDim.x) + threadIdx.x;
  const long long line = index / channels / out_cols;
  const long long out_plane = line / out_rows;
  if (out_plane >= planes - (is_valid ? Window::at(0) - 1 : 0)) return;
  const long long first[] = {out_plane - Before::at(0), line - out_plane * out_rows - Before::at(1),
                             index / channels - line * out_cols - Before::at(2)};
  OneToACell::Cell cell = OneToACell::start();
#pragma unroll 4
  for (int tap = 0; tap < tap_count; ++tap) {
    if (weight_table[tap] == 0) continue;  // as in SciPy; it would pass a NaN on
    const long long plane = far_source_of(first[0] + tap_table[3 * tap], planes);
    const long long row = far_source_of(first[1] + tap_table[3 * tap + 1], rows);
    const long long col = far_source_of(first[2] + tap_table[3 * tap + 2], cols);
    const bool is_zero = border == Border::zero && (plane | row | col) < 0;
    const In value = is_zero ? In{} : in[((plane * rows + row) * cols + col) * channels + index % channels];
    cell = OneToACell::with(cell, weight_table[tap], computed(value));
  }
  out[index] = OneToACell::outputs<1>(&cell).at(0);
}
