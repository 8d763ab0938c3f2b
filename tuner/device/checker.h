#pragma once

#include "device/loaded_call.h"

namespace memtune {

// A space's own check kernel, which follows each verified call and counts the mistakes in its outputs.
class Checker {
 public:
  Checker(Context& context, const Runnable& runnable, std::span<const Buffer> buffers);

  // Keeps what it asks for of the buffers as they are before the call.
  void keep_inputs(const Addresses& memory) const;
  // `operands` are the call's, and `expected` the reference's outputs. Waits for the GPU.
  unsigned count_mistakes(const Addresses& memory, Addresses operands, const Addresses& expected) const;

 private:
  Context& context_;
  std::span<const Buffer> buffers_;
  LoadedCall call_;
  std::vector<DeviceMemory> before_;
  DeviceMemory mistakes_ = allocate(sizeof(unsigned));
};

}  // namespace memtune
