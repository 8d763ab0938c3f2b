#include "device/cuda_objects.h"

#include <map>

namespace memtune {
namespace {

// A worker calls CUDA from one thread.
std::map<void*, std::int64_t>& sizes_of_allocations() {
  static std::map<void*, std::int64_t> sizes;
  return sizes;
}

MemoryShortage shortage_now(std::int64_t wanted_bytes) {
  MemoryShortage shortage{.wanted_bytes = wanted_bytes, .free_bytes = free_memory_bytes()};
  for (const auto& [memory, bytes] : sizes_of_allocations()) shortage.held_bytes += bytes;
  return shortage;
}

}  // namespace

CudaError::CudaError(cudaError_t code, const std::string& doing, std::int64_t wanted_bytes)
    : std::runtime_error(doing + ": " + cudaGetErrorString(code)), code_(code) {
  if (code == cudaErrorMemoryAllocation) shortage_ = shortage_now(wanted_bytes);
}

std::int64_t free_memory_bytes() {
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  return cudaMemGetInfo(&free_bytes, &total_bytes) == cudaSuccess ? static_cast<std::int64_t>(free_bytes) : 0;
}

DeviceMemory allocate(std::int64_t bytes) {
  void* memory = nullptr;
  if (const cudaError_t code = cudaMalloc(&memory, bytes); code != cudaSuccess)
    throw CudaError(code, "allocating GPU memory", bytes);
  sizes_of_allocations()[memory] = bytes;
  return DeviceMemory(static_cast<unsigned char*>(memory));
}

void deallocate(void* memory) {
  sizes_of_allocations().erase(memory);
  cudaFree(memory);
}

}  // namespace memtune
