__constant__ float weights[15 * 15];

extern "C" __global__ void reference(float* out, const float* in, int n) {
  const int at = blockIdx.x * blockDim.x + threadIdx.x;
  if (at >= n * n) return;
  float sum = 0;
  for (int i = 0; i < 15; ++i) {
    for (int j = 0; j < 15; ++j) sum += in[(at / n + i) * (n + 14) + at % n + j] * weights[i * 15 + j];
  }
  out[at] = sum;
}
