#pragma once

#include "device/context.h"

namespace memtune {

// For each buffer, what a kernel is passed: an address or a texture object.
using Addresses = std::vector<std::uint64_t>;

// A Runnable whose kernels are on the GPU.
class LoadedCall {
 public:
  LoadedCall(Context& context, Runnable runnable, std::span<const Buffer> buffers);

  const Call& call() const { return runnable_.call; }
  bool streams_both_ways() const { return runnable_.streams_both_ways; }
  // A limit that shows only once the kernel is compiled, such as the registers of a whole block.
  std::optional<std::string> exceeded_limit() const;
  std::vector<Resources> kernel_resources() const;
  // Of the kernel with the most threads.
  Resources resources() const;

  // The address of one of its module's __device__ variables.
  void* variable(const char* symbol) const;
  // Copies the inputs that are __constant__ arrays from `addresses` to their symbols.
  void set_constants(const Addresses& addresses) const;
  // The variables that a call changes are filled before it and read after it, each time.
  // A launch can depend only on a kernel, so the caller says whether one was the last thing that it queued.
  // Returns the same of this call.
  bool enqueue(const Addresses& addresses, bool follows_kernel) const;

 private:
  struct Kernel {
    std::size_t launch = 0;
    cudaKernel_t handle = nullptr;
    cudaFuncAttributes attributes{};
  };

  // Those of that role. Returns whether there are any.
  bool copy_variables(const Addresses& addresses, Role role, bool is_back) const;
  void launch(const Kernel& kernel, const Addresses& addresses, bool follows_kernel) const;

  Context& context_;
  Runnable runnable_;
  std::span<const Buffer> buffers_;
  Module module_;
  std::vector<Kernel> kernels_;
  std::shared_ptr<void> enlarged_stack_;
};

}  // namespace memtune
