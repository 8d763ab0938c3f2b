__global__ void subtract_reference(float* out, const float* a, const float* b, long long planes, long long rows,
                                   long long cols, long long pitch) {
  const long long i = blockIdx.x * static_cast<long long>(blockDim.x) + threadIdx.x;
  const long long at = i / cols * pitch + i % cols;
  if (i < planes * rows * cols) out[at] = a[at] - b[at];
}
