// An ordinary program to profile and to capture from. Its argument says which kernels it launches.
#include <cuda.h>

#include <chrono>
#include <cstdio>
#include <string>
#include <vector>

#include "../../../examples/arguments/difference.cu"
#include "../../../examples/arguments/mirror.cu"
#include "../../../examples/arguments/particles.cu"
#include "../../../examples/arguments/row_max.cu"
#include "../../../examples/arguments/stack.cu"
#include "../../../examples/arguments/tiles.cu"
#include "plain_kernels.cu"

// Words that are small both as integers and as floats' differences, so that no sum overflows.
template <typename T>
T* numbers(std::size_t count, cudaStream_t stream = nullptr) {
  float* memory = nullptr;
  const std::size_t words = count * sizeof(T) / sizeof(float);
  stream != nullptr ? cudaMallocAsync(&memory, count * sizeof(T), stream) : cudaMalloc(&memory, count * sizeof(T));
  ramp<<<1024, 256, 0, stream>>>(memory, words);
  return reinterpret_cast<T*>(memory);
}

void launch_tiles(int rows, int cols) {
  void* encode = nullptr;
  cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &encode, 12000, cudaEnableDefault);
  const cuuint64_t extents[] = {cuuint64_t(cols), cuuint64_t(rows)}, strides[] = {cuuint64_t(4 * cols)};
  const cuuint32_t box[] = {64, 16}, steps[] = {1, 1};
  CUtensorMap map;
  reinterpret_cast<decltype(cuTensorMapEncodeTiled)*>(encode)(
      &map, CU_TENSOR_MAP_DATA_TYPE_FLOAT32, 2, numbers<float>(rows * cols), extents, strides, box, steps,
      CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_L2_PROMOTION_NONE,
      CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  twice<16, 64><<<dim3(cols / 64, rows / 16), 256>>>(numbers<float>(rows * cols), map, rows, cols);
}

void launch_grey(int width, int height) {
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<uchar4>();
  cudaResourceDesc resource{};
  cudaMallocArray(&resource.res.array.array, &format, width, height);
  cudaMemcpy2DToArray(resource.res.array.array, 0, 0, numbers<uchar4>(width * height), 4 * width, 4 * width, height,
                      cudaMemcpyDeviceToDevice);
  cudaTextureDesc reading{};
  reading.readMode = cudaReadModeNormalizedFloat;
  reading.filterMode = cudaFilterModeLinear;
  cudaTextureObject_t image = 0;
  cudaCreateTextureObject(&image, &resource, &reading, nullptr);
  const float3 weights{0.3F, 0.6F, 0.1F};
  cudaMemcpyToSymbol(colour::weights, &weights, sizeof weights);
  colour::grey<<<dim3((width + 15) / 16, (height + 15) / 16), dim3(16, 16)>>>(numbers<float>(width * height), image,
                                                                              width, height);
}

void launch_every_kind() {
  int n = 100'000;
  const int blocks = (n + 255) / 256;
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  move<<<blocks, 256, 0, stream>>>({numbers<float4>(n, stream), numbers<float4>(n, stream), {1, 2, 3}, 0.5F, n});
  int* pool = numbers<int>(4 * n);
  difference<<<blocks, 256, 0, cudaStreamPerThread>>>(pool + 2 * n, pool, pool + 1, nullptr, n);
  const float* rows[] = {numbers<float>(n), numbers<float>(n + 64) + 64};
  const float** table = numbers<const float*>(2);
  cudaMemcpy(table, rows, sizeof rows, cudaMemcpyHostToDevice);
  stack<<<dim3(blocks, 2), 256>>>(numbers<float>(2 * n), table, n);
  unsigned* buffers[] = {numbers<unsigned>(n), numbers<unsigned>(n), numbers<unsigned>(n)};
  void* arguments[] = {&buffers[0], &buffers[1], &buffers[2], &n};
  cudaLaunchCooperativeKernel(reinterpret_cast<void*>(mirror), 8, 256, arguments);
  cudaLaunchAttribute cluster{cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {2, 1, 1};
  const cudaLaunchConfig_t config{20, 256, 0, nullptr, &cluster, 1};
  cudaLaunchKernelEx(&config, row_max, numbers<unsigned>(10), buffers[2], n / 10);
  keep_large<<<blocks, 256>>>(numbers<float>(n), numbers<float>(n), n);
  float* ones = numbers<float>(n);
  cudaMemcpy(ones, std::vector<float>(n, 1).data(), n * sizeof(float), cudaMemcpyHostToDevice);
  inner<<<blocks, 256>>>(numbers<float>(n + 1) + 1, ones, n);
  launch_tiles(256, 512);
  launch_grey(500, 300);
}

// With several streams, each launch still follows the one before it.
void launch_long_kernels(int stream_count) {
  std::vector<cudaStream_t> streams(stream_count);
  for (cudaStream_t& stream : streams) cudaStreamCreate(&stream);
  cudaEvent_t ended = nullptr;
  cudaEventCreateWithFlags(&ended, cudaEventDisableTiming);
  for (int n = 1 << 24; n <= 1 << 26; n *= 2) {
    float *out = numbers<float>(n), *in = numbers<float>(n);
    cudaDeviceSynchronize();
    for (int i = 0; i < 6; ++i) {
      cudaStreamWaitEvent(streams[i % stream_count], ended);
      scale<<<n / 256, 256, 0, streams[i % stream_count]>>>(out, in, n);
      cudaEventRecord(ended, streams[i % stream_count]);
    }
  }
}

bool kernels_overlap(int blocks) {
  int* flags = nullptr;
  cudaMalloc(&flags, 2 * sizeof(int));
  cudaMemset(flags, 0, 2 * sizeof(int));
  cudaStream_t streams[2];
  for (cudaStream_t& stream : streams) cudaStreamCreate(&stream);
  // A kernel's first launch loads it, and may wait for the GPU.
  set_flag<<<1, 1>>>(flags + 1);
  await_flag<<<1, 1>>>(flags + 1, flags + 1);
  cudaDeviceSynchronize();
  await_flag<<<1, 1, 0, streams[0]>>>(flags, flags + 1);
  set_flag<<<blocks, 32, 0, streams[1]>>>(flags);
  int was_seen = 0;
  cudaMemcpy(&was_seen, flags + 1, sizeof was_seen, cudaMemcpyDeviceToHost);
  std::printf("%d blocks: %s\n", blocks, was_seen == 1 ? "overlapped" : "did not overlap");
  return was_seen == 1;
}

int main(int /*count*/, char** arguments) {
  const std::string way = arguments[1];
  if (way == "kinds") launch_every_kind();
  if (way == "gigabyte")
    scale<<<125'000'000 / 256 + 1, 256>>>(numbers<float>(125'000'000), numbers<float>(125'000'000), 125'000'000);
  if (way == "long" || way == "streams") launch_long_kernels(way == "long" ? 1 : 2);
  if (way == "handshake" && !(kernels_overlap(1) && kernels_overlap(100'000))) return 2;
  if (way == "many") {
    float *out = numbers<float>(1 << 16), *in = numbers<float>(1 << 16);
    cudaDeviceSynchronize();
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < 100'000; ++i) scale<<<256, 256>>>(out, in, 1 << 16);
    cudaDeviceSynchronize();
    std::printf("%.4f s\n", std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return cudaDeviceSynchronize() == cudaSuccess && cudaGetLastError() == cudaSuccess ? 0 : 1;
}
