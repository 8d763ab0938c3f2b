extern "C" __global__ void reference(int* out, const int* in, int cols) {
  const long long first = static_cast<long long>(blockIdx.x) * cols;
  int sum = 0;
  for (int i = 0; i < cols; ++i) out[first + i] = sum += in[first + i];
}
