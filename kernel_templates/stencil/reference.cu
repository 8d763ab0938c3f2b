// The reference for stencil: an output a thread, in double. A point outside is brought in one reflection at a time.
#include "problem.cuh"

// -1 stands for a zero.
__device__ long long brought_inside(long long index, long long extent) {
  while (index < 0 || index >= extent) {
    const bool is_before = index < 0;
    if (border == Border::zero) return -1;
    if (border == Border::clamp || extent == 1) return is_before ? 0 : extent - 1;
    if (border == Border::wrap) index += is_before ? extent : -extent;
    if (border == Border::mirror) index = is_before ? -index : 2 * (extent - 1) - index;
    if (border == Border::reflect) index = is_before ? -index - 1 : 2 * extent - 1 - index;
    if (border == Border::valid) __trap();
  }
  return index;
}

__global__ void stencil_reference(Out* out, const In* in, long long planes, long long rows, long long cols) {
  const long long extents[] = {planes, rows, cols};
  const long long index = blockIdx.x * static_cast<long long>(blockDim.x) + threadIdx.x;
  long long point[3];
  long long rest = index / channels;
#pragma unroll
  for (int axis = 2; axis >= 0; --axis) {
    const long long outputs = extents[axis] - (border == Border::valid ? Window::at(axis) - 1 : 0);
    point[axis] = rest % outputs - Before::at(axis);
    rest /= outputs;
  }
  if (rest != 0) return;
  double sum = 0;
  Computed<In> extreme = 0;
#pragma unroll 1
  for (int tap = 0; tap < tap_count; ++tap) {
    const long long plane = brought_inside(point[0] + tap_table[3 * tap], planes);
    const long long row = brought_inside(point[1] + tap_table[3 * tap + 1], rows);
    const long long col = brought_inside(point[2] + tap_table[3 * tap + 2], cols);
    Computed<In> value = 0;
    if ((plane | row | col) >= 0)
      value = computed(in[((plane * rows + row) * cols + col) * channels + index % channels]);
    if (weight_table[tap] != 0) sum += weight_table[tap] * value;
    if (tap == 0 || value != value || (operation == Operation::min ? value < extreme : value > extreme))
      extreme = value;
  }
  out[index] = operation == Operation::sum ? rounded(sum / divisor) : rounded(extreme);
}
