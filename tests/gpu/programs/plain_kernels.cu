// The kernels of launches.cu that are no example's.
__global__ void ramp(float* out, size_t n) {
  for (size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += gridDim.x * blockDim.x)
    out[i] = float(i * 37 % 1009) / 7;
}

__global__ void scale(float* out, const float* in, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = 2 * in[i];
}

// Its PADDING is part of the answer, which an input of one value would not show.
#define PADDING 2

__global__ void inner(float* out, const float* in, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i > 0 && i < n - 1) out[i] = in[(i + PADDING) % n];
}

// The first waits for the second, and gives up after about a second.
__global__ void await_flag(const volatile int* flag, int* was_seen) {
  for (const long long start = clock64(); *flag == 0 && clock64() - start < 2'000'000'000;) continue;
  *was_seen = *flag;
}

__global__ void set_flag(int* flag) {
  if (blockIdx.x == 0) *flag = 1;
}

__device__ unsigned kept;

__global__ void keep_large(float* list, const float* in, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n && in[i] > 100) list[atomicAdd(&kept, 1)] = in[i];
}

namespace colour {

// Capture tries other values of this, with which the recorded weights do not fit.
constexpr int WEIGHTS_TILE = 2;
static __constant__ float3 weights[WEIGHTS_TILE];

__global__ void grey(float* out, cudaTextureObject_t image, int width, int height) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x;
  const int y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x >= width || y >= height) return;
  const float4 pixel = tex2D<float4>(image, x + 0.75F, y + 0.5F);
  out[y * width + x] = weights[0].x * pixel.x + weights[0].y * pixel.y + weights[0].z * pixel.z;
}

}  // namespace colour
