// The few calls of the CUDA runtime that a generated header makes. They record what would have run.
#pragma once

#include <cuda_runtime.h>

#include <cstdio>
#include <cstring>
#include <string>
#include <vector>

#define __CUDACC__
#undef __maxnreg__
#define __maxnreg__(count)

struct MockDevice {
  std::string name = "Model A";
  int major = 9;
  int multiprocessors = 132;
  std::size_t shared_bytes = 227 * 1024;
  int ptx_version = 90;
  int max_threads = 1024;
  cudaError_t loading_error = cudaSuccess;
  int opted_in_bytes = 48 * 1024;
};

struct MockWork {
  std::string what;
  dim3 grid{};
  bool dependent = false;
  cudaStream_t stream = nullptr;
  std::size_t bytes = 0;
};

inline std::vector<MockDevice> devices;
inline thread_local int current_device = 0;
inline thread_local std::vector<MockWork> work;
inline thread_local int queries = 0;
inline thread_local int times_asked_for_device = 0;
// A test's kernel does not run; this is shown the arguments instead.
inline thread_local void (*on_launch)(void** arguments) = nullptr;

cudaError_t cudaGetDeviceCount(int* count) {
  *count = int(devices.size());
  return devices.empty() ? cudaErrorNoDevice : cudaSuccess;
}
cudaError_t cudaGetDevice(int* device) {
  ++times_asked_for_device;
  *device = current_device;
  return devices.empty() ? cudaErrorNoDevice : cudaSuccess;
}
cudaError_t cudaGetLastError() { return cudaSuccess; }
const char* cudaGetErrorString(cudaError_t /*error*/) { return "a CUDA error"; }

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  ++queries;
  std::snprintf(properties->name, sizeof properties->name, "%s", devices[device].name.c_str());
  properties->major = devices[device].major;
  properties->multiProcessorCount = devices[device].multiprocessors;
  properties->sharedMemPerBlockOptin = devices[device].shared_bytes;
  return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void* /*kernel*/) {
  ++queries;
  attributes->ptxVersion = devices[current_device].ptx_version;
  attributes->maxThreadsPerBlock = devices[current_device].max_threads;
  return devices[current_device].loading_error;
}

cudaError_t cudaFuncSetAttribute(const void* /*kernel*/, cudaFuncAttribute /*attribute*/, int bytes) {
  devices[current_device].opted_in_bytes = bytes;
  return cudaSuccess;
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t* config, const void* kernel, void** arguments) {
  if (kernel == nullptr) return cudaErrorInvalidDeviceFunction;
  if (int(config->dynamicSmemBytes) > devices[current_device].opted_in_bytes) return cudaErrorInvalidValue;
  work.push_back({"launch", config->gridDim, config->numAttrs > 0, config->stream, config->dynamicSmemBytes});
  if (on_launch != nullptr) on_launch(arguments);
  return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void* /*start*/, int /*value*/, std::size_t bytes, cudaStream_t stream) {
  work.push_back({"zero", {}, false, stream, bytes});
  return cudaSuccess;
}

cudaError_t cudaMemset2DAsync(void* /*start*/, std::size_t /*pitch*/, int /*value*/, std::size_t width,
                              std::size_t height, cudaStream_t stream) {
  work.push_back({"zero rows", {}, false, stream, width * height});
  return cudaSuccess;
}

cudaError_t cudaMemcpyToSymbolAsync(const void* /*symbol*/, const void* /*source*/, std::size_t bytes,
                                    std::size_t /*offset*/, cudaMemcpyKind /*kind*/, cudaStream_t stream) {
  work.push_back({"fill", {}, false, stream, bytes});
  return cudaSuccess;
}
