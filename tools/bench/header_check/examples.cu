// Calls each kernel of examples/ through its header, on inputs whose answer is plain. header_check.py builds it.
#include <cuda_fp16.h>

#include <algorithm>
#include <cstdio>
#include <utility>
#include <vector>

#include "convolution.cuh"
#include "histogram.cuh"
#include "jacobi.cuh"
#include "layer_norm.cuh"
#include "palette.cuh"
#include "planted_faults.cuh"
#include "reduction.cuh"
#include "saxpy.cuh"
#include "spmv.cuh"
#include "t1.cuh"
#include "volume.cuh"

namespace {

int failures = 0;

// Pinned host memory, which the GPU reaches as it is.
template <typename T>
T* filled(std::size_t count, T value) {
  T* data = nullptr;
  if (cudaMallocHost(&data, std::max<std::size_t>(count, 1) * sizeof(T)) != cudaSuccess) std::exit(3);
  std::fill_n(data, count, value);
  return data;
}

// An extent of 0 is an axis that it does not have.
template <typename T>
cudaTextureObject_t texture_of(T value, std::size_t cols, std::size_t rows = 0, std::size_t planes = 0) {
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<T>();
  cudaResourceDesc resource{};
  cudaMalloc3DArray(&resource.res.array.array, &format, {cols, rows, planes});
  cudaMemcpy3DParms copy{};
  copy.extent = {cols, std::max<std::size_t>(rows, 1), std::max<std::size_t>(planes, 1)};
  std::vector<T> texels(cols * copy.extent.height * copy.extent.depth, value);
  copy.srcPtr = {texels.data(), cols * sizeof(T), cols, copy.extent.height};
  copy.dstArray = resource.res.array.array;
  copy.kind = cudaMemcpyHostToDevice;
  cudaMemcpy3D(&copy);
  cudaTextureDesc sampling{};
  std::fill_n(sampling.addressMode, 3, cudaAddressModeClamp);
  cudaTextureObject_t texture = 0;
  cudaCreateTextureObject(&texture, &resource, &sampling, nullptr);
  return texture;
}

template <typename T>
void expect(const char* name, cudaError_t error, const T* output, std::size_t count, double value) {
  if (error == cudaSuccess) error = cudaDeviceSynchronize();
  const bool is_right =
      error == cudaSuccess && std::all_of(output, output + count, [&](T x) { return double(x) == value; });
  std::printf("%s: %s\n", name,
              is_right               ? "right"
              : error == cudaSuccess ? "FAILED, wrong"
                                     : cudaGetErrorString(error));
  failures += !is_right;
}

// The convolution's weights are __constant__. Calls with other weights overlap, first on streams and then in graphs
// that one stream captured.
void check_overlapping_calls(const float* ones, int rows, int cols) {
  constexpr int callers = 4;
  constexpr int calls = 50;
  const std::size_t count = std::size_t(rows) * cols;
  const std::size_t stride = (count + 63) / 64 * 64;  // the space states no alignment, so a buffer needs 256 bytes
  float* out = filled(callers * calls * stride, 0.0F);
  cudaStream_t streams[callers];
  cudaGraphExec_t graphs[callers];
  const float* weights[callers];
  cudaError_t error = cudaSuccess;
  const auto note = [&](cudaError_t status) { error = error != cudaSuccess ? error : status; };
  const auto call = [&](int caller, int number, cudaStream_t stream) {
    note(memtune::convolution(out + (caller * calls + number) * stride, ones, rows, cols, weights[caller], 5, stream));
  };
  const auto expect_all = [&](const char* name) {
    note(cudaDeviceSynchronize());
    std::vector<float> ratios;
    for (int i = 0; i < callers * calls; ++i) {
      for (std::size_t k = 0; k < count; ++k)
        ratios.push_back(std::exchange(out[i * stride + k], 0.0F) / float(1 + i / calls));
    }
    expect(name, error, ratios.data(), ratios.size(), 25);
  };
  for (int i = 0; i < callers; ++i) {
    note(cudaStreamCreateWithFlags(&streams[i], cudaStreamNonBlocking));
    weights[i] = filled(25, i + 1.0F);
  }
  for (int i = 0; i < callers * calls; ++i) call(i % callers, i / callers, streams[i % callers]);
  expect_all("convolutions on several streams");
  for (int i = 0; i < callers; ++i) {
    cudaGraph_t graph = nullptr;
    note(cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal));
    for (int number = 0; number < calls; ++number) call(i, number, streams[0]);
    note(cudaStreamEndCapture(streams[0], &graph));
    note(cudaGraphInstantiate(&graphs[i], graph));
    note(cudaGraphDestroy(graph));
  }
  for (int i = 0; i < callers; ++i) note(cudaGraphLaunch(graphs[i], streams[i]));
  expect_all("convolutions in several graphs");
}

}  // namespace

int main() {
  constexpr int rows = 301;
  constexpr int cols = 203;
  constexpr int n = rows * cols;
  constexpr int samples = 16000000;  // the T1 file fixes it
  const float* ones = filled(samples + 8, 1.0F);
  const float* twos = filled(n, 2.0F);
  float* out = filled(samples, 3.0F);

  expect("saxpy", memtune::saxpy(out, ones, 0.5F, n), out, n, 3.5);
  expect("convolution", memtune::convolution(out, ones, rows, cols, twos, 5), out, n, 50);
  expect("convolution of width 3", memtune::convolution(out, ones, rows, cols, twos, 3), out, n, 18);
  expect("jacobi", memtune::jacobi(out, twos, rows, cols), out + (rows - 2) * cols + 1, cols - 2, 2);
  expect("reduction", memtune::reduction(out, ones, n, filled<char>(memtune::reduction_scratch_bytes(n), 1)), out, 1,
         n);
  expect("t1", memtune::fir(out, ones, twos, twos, samples), out, samples, 18);
  expect("planted_faults", memtune::planted_faults(out, twos, 192), out, 192 * 192, 0);
  expect("volume", memtune::rotate_volume(out, twos, texture_of(2.0F, 30, 30, 30), 30), out, 30 * 30 * 30, 2);

  int* offsets = filled(rows + 1, 0);
  for (int row = 0; row <= rows; ++row) offsets[row] = 16 * row;
  expect("spmv", memtune::spmv(out, offsets, filled(n, 5), twos, twos, rows, cols), out, rows, 64);

  unsigned* words = filled(16384, 9U);
  expect("histogram", memtune::histogram(words, filled<unsigned short>(n, 7), n), words + 7, 1, n);
  expect("palette", memtune::apply_palette(words, texture_of<unsigned char>(3, 100, 24), texture_of(42U, 256), 24, 100),
         words, 2400, 42);

  const __half* halves = filled(n, __half(0.5F));
  __half* normalised = filled(n, __half(0.0F));
  expect("layer_norm", memtune::layer_norm(normalised, halves, halves, halves, 256, 100), normalised, 25600, 0.5);

  check_overlapping_calls(ones, rows, cols);
  cudaDeviceReset();
  ones = filled(2 * n, 1.0F);
  out = filled(n, 0.0F);
  expect("convolution after a reset", memtune::convolution(out, ones, rows, cols, ones, 5), out, n, 25);
  return failures > 0;
}
