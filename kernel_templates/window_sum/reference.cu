// The reference for window_sum: each window on its own, in a flat grid-stride loop.
__global__ void window_sum_reference(unsigned short* out, const unsigned char* in, long long rows, long long cols,
                                     long long in_pitch, long long out_pitch) {
  const long long threads = gridDim.x * static_cast<long long>(blockDim.x);
  const long long windows = (rows - 4) * (cols - 3);
  for (long long i = blockIdx.x * static_cast<long long>(blockDim.x) + threadIdx.x; i < windows; i += threads) {
    const long long row = i / (cols - 3);
    const long long col = i % (cols - 3);
    int sum = 0;
    for (int k = 0; k < 20; ++k) sum += in[(row + k / 4) * in_pitch + col + k % 4];
    out[row * out_pitch + col] = static_cast<unsigned short>(sum);
  }
}
