#include <cuda_fp16.h>

extern "C" __global__ void reference(__half* out, const __half* in, const __half* gain, int rows, int cols) {
  const long long first = static_cast<long long>(blockIdx.x) * cols;
  double sum = 0;
  for (int i = 0; i < cols; ++i) sum += __half2float(in[first + i]) * __half2float(in[first + i]);
  const float scale = 1 / sqrt(sum / cols + 1e-5);
  for (int i = 0; i < cols; ++i)
    out[first + i] = __float2half(__half2float(in[first + i]) * scale * __half2float(gain[i]));
}
