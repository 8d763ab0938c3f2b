// It includes the header of none of the types that it is given.
template <typename elem>
__global__ void k(elem* out, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = elem(i / 3.F);
}
