// A worker's hold on its GPU: the one stream, the loaded cubins and the support kernels.
#pragma once

#include <map>
#include <span>

#include "device/cuda_objects.h"
#include "device_link/protocol.h"

namespace memtune {

// Throws an Error with ExitCode::no_gpu that says what is missing.
DeviceList list_devices();

using Module = std::shared_ptr<std::remove_pointer_t<cudaLibrary_t>>;

constexpr std::int64_t staging_bytes = 65536;

class Context {
 public:
  Context(int device, Gpu gpu);

  const Gpu& gpu() const { return gpu_; }
  cudaStream_t stream() const { return stream_; }
  void synchronize() const { check(cudaStreamSynchronize(stream_), "running the kernel"); }

  // Room on the host and on the GPU for the support kernels' arguments and findings. Problems take turns with it, since
  // pinned memory is slow to get.
  unsigned char* host_staging() const { return host_staging_.get(); }
  unsigned char* device_staging() const { return device_staging_.get(); }

  Module module(const std::string& path);
  void load_support(const std::vector<Runnable>& kernels);

  template <typename... Arguments>
  void launch(SupportKernel kernel, dim3 grid, dim3 block, Arguments... arguments) const {
    void* pointers[] = {static_cast<void*>(&arguments)...};
    check(cudaLaunchKernel(support_.at(static_cast<int>(kernel)), grid, block, pointers, 0, stream_),
          "launching a support kernel");
  }

 private:
  Gpu gpu_;
  cudaStream_t stream_ = nullptr;
  PinnedMemory host_staging_;
  DeviceMemory device_staging_;
  std::map<std::string, Module> modules_;
  std::vector<Module> support_modules_;
  std::vector<cudaKernel_t> support_;
};

// A kernel that is loaded in full. Left to its first launch, the loading would deadlock behind a gate.
cudaKernel_t load_kernel(const Module& module, const std::string& symbol, cudaFuncAttributes& attributes);

}  // namespace memtune
