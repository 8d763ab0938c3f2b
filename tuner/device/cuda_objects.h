// Owners of CUDA objects, and errors that keep their CUDA code.
#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>

#include "device_link/memory_shortage.h"

namespace memtune {

class CudaError : public std::runtime_error {
 public:
  // `wanted_bytes` is the size of the allocation that failed, if one did.
  CudaError(cudaError_t code, const std::string& doing, std::int64_t wanted_bytes = 0);
  cudaError_t code() const { return code_; }
  // If memory ran out.
  const std::optional<MemoryShortage>& shortage() const { return shortage_; }

 private:
  cudaError_t code_;
  std::optional<MemoryShortage> shortage_;
};

inline void check(cudaError_t code, const char* doing) {
  if (code != cudaSuccess) throw CudaError(code, doing);
}

template <auto destroy>
struct CudaDeleter {
  template <typename Handle>
  void operator()(Handle handle) const {
    destroy(handle);
  }
};

template <typename Handle, auto destroy>
using CudaOwner = std::unique_ptr<std::remove_pointer_t<Handle>, CudaDeleter<destroy>>;

void deallocate(void* memory);

using DeviceMemory = CudaOwner<unsigned char*, deallocate>;
using PinnedMemory = CudaOwner<unsigned char*, cudaFreeHost>;
using Event = CudaOwner<cudaEvent_t, cudaEventDestroy>;

DeviceMemory allocate(std::int64_t bytes);
// 0 where not even a context can be had.
std::int64_t free_memory_bytes();

inline PinnedMemory allocate_pinned(std::int64_t bytes) {
  void* memory = nullptr;
  check(cudaHostAlloc(&memory, bytes, cudaHostAllocMapped), "allocating pinned memory");
  return PinnedMemory(static_cast<unsigned char*>(memory));
}

inline Event make_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreate(&event), "creating an event");
  return Event(event);
}

// Waits for `stop`.
inline double elapsed_us(const Event& start, const Event& stop) {
  check(cudaEventSynchronize(stop.get()), "running the kernel");
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, start.get(), stop.get()), "reading a timer");
  return 1000.0 * milliseconds;
}

constexpr std::int64_t rounded_up(std::int64_t bytes, std::int64_t unit) { return (bytes + unit - 1) / unit * unit; }

}  // namespace memtune
