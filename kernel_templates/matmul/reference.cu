// Sums in double precision, so that the tolerance need allow only for a variant's own rounding.
__global__ void matmul_reference(float* c, const float* a, const float* b, long long m, long long n, long long k,
                                 long long c_pitch, long long a_pitch, long long b_pitch) {
  const long long element = blockIdx.x * static_cast<long long>(blockDim.x) + threadIdx.x;
  const long long row = element / n, col = element % n;
  if (row >= m) return;
  double sum = 0;
  for (long long i = 0; i < k; ++i) sum += static_cast<double>(a[row * a_pitch + i]) * b[i * b_pitch + col];
  c[row * c_pitch + col] = static_cast<float>(sum);
}
