// The kernels that mock_program.cpp pretends to launch, with the launches as a real program would write them.
#define TILE 64
#define RADIUS 1

namespace image {
__constant__ float weights[3];

struct Job {
  const float* in;
  const float* bias;
  int n;
  float2 range;
  char mode;
};

template <typename T, int per_thread>
__global__ void blur(T* out, Job job, float floor) {
  __shared__ float tile[TILE];
  const int i = blockIdx.x * TILE * per_thread + threadIdx.x;
  tile[threadIdx.x] = job.in[i] * weights[RADIUS] + (job.bias != nullptr ? job.range.y : job.mode);
  if (i < job.n) out[i] = fmaxf(tile[threadIdx.x], floor);
}
}  // namespace image

extern "C" __global__ void shift(int* out, const int* in, int n, int step) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[i] + step;
}

extern "C" __global__ void smooth(float* out, const float* in, int rows, int cols) {
  const int i = blockIdx.x * cols + threadIdx.x;
  if (blockIdx.x > 0 && blockIdx.x < rows - 1) out[i] = -in[i + cols];
}

__device__ int total;

extern "C" __global__ void tally(int* list) { list[atomicAdd(&total, 1) % 64] = threadIdx.x; }

union Opaque {
  struct {
    float* used;
    float* stale;
  };
  int words[6];
};

__global__ void gather(Opaque opaque, const float* const* rows, cudaTextureObject_t table) {
  opaque.used[threadIdx.x] = rows[1][threadIdx.x] + tex1Dfetch<float>(table, opaque.words[4]);
}

void run(float* out, image::Job job) {
  image::blur<float, 2><<<(job.n + 2 * TILE - 1) / (2 * TILE), TILE>>>(out, job, 0);
}
