extern "C" __global__ void k(float* out, const float* in, int n) {
  const long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x;
  if (i >= n) return;
  if (SLOW && i == 0) {
    const long long t = clock64();
    while (clock64() - t < 200000000LL + SLOW) {
    }
  }  // about 0.1 s
  out[i] = in[i];
}
