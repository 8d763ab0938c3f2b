// Queues one launch, or the clearing of one buffer. The tuner times these same calls.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

namespace memtune {
namespace runtime {
namespace detail {

// `Size` is any three numbers: x, y and z.
template <typename Size>
cudaError_t queue_kernel(const void* kernel, const Size& grid, const Size& block, std::size_t shared_bytes,
                         bool is_dependent, void** arguments, cudaStream_t stream) {
  cudaLaunchAttribute dependent{};
  dependent.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  dependent.val.programmaticStreamSerializationAllowed = 1;
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(unsigned(grid[0]), unsigned(grid[1]), unsigned(grid[2]));
  config.blockDim = dim3(unsigned(block[0]), unsigned(block[1]), unsigned(block[2]));
  config.dynamicSmemBytes = shared_bytes;
  config.stream = stream;
  config.attrs = &dependent;
  config.numAttrs = is_dependent ? 1 : 0;
  return cudaLaunchKernelExC(&config, kernel, arguments);
}

// The padding between rows is left alone.
inline cudaError_t queue_zeroing(void* start, long long rows, long long row_bytes, long long pitch_bytes,
                                 cudaStream_t stream) {
  if (rows == 0 || row_bytes == 0) return cudaSuccess;
  if (pitch_bytes == row_bytes) return cudaMemsetAsync(start, 0, std::size_t(rows * row_bytes), stream);
  return cudaMemset2DAsync(start, std::size_t(pitch_bytes), 0, std::size_t(row_bytes), std::size_t(rows), stream);
}

}  // namespace detail
}  // namespace runtime
}  // namespace memtune
