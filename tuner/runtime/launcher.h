// Runs the chosen variant. Each thread remembers its last few choices, so that a repeated call only compares its sizes.
#pragma once

#include <cuda_runtime.h>

#include <cfloat>
#include <climits>
#include <mutex>
#include <utility>

#include "selection.h"

namespace memtune {
inline namespace runtime_version {

enum class Launch {
  as_tuned,  // with programmatic dependent launch, if the entry won with it
  ordinary   // never with it
};

namespace detail {

template <std::size_t... bytes, typename... Parameters>
const void* kernel_address(void (*kernel)(Parameters...)) {
  static_assert(std::is_same_v<std::index_sequence<bytes...>, std::index_sequence<sizeof(Parameters)...>>,
                "the kernel's parameters are not the arguments that its space file lists; run memtune check");
  return reinterpret_cast<const void*>(kernel);
}

// Reading a device's properties takes far longer than a launch.
inline cudaError_t find_gpu(int device, Gpu& gpu) {
  static std::mutex mutex;
  static std::array<std::pair<int, Gpu>, 64> known{};
  const std::lock_guard<std::mutex> lock(mutex);
  auto& slot = known[std::size_t(device) % known.size()];
  if (slot.first != device + 1) {
    cudaDeviceProp properties{};
    if (const cudaError_t error = cudaGetDeviceProperties(&properties, device)) return error;
    slot = {device + 1, gpu_of(properties)};
  }
  gpu = slot.second;
  return cudaSuccess;
}

// Most processes see one GPU only, and so need not ask the driver on every call.
inline cudaError_t find_current_device(int& device) {
  static const bool is_alone = [] {
    int count = 0;
    return cudaGetDeviceCount(&count) == cudaSuccess && count == 1;
  }();
  device = 0;
  return is_alone ? cudaSuccess : cudaGetDevice(&device);
}

// Without a GPU it has no name and no architecture, and every launch fails.
inline Gpu current_gpu() {
  Gpu gpu{};
  int device = 0;
  if (find_current_device(device) == cudaSuccess) find_gpu(device, gpu);
  return gpu;
}

// Always to the most that there is, so that threads cannot lower it for each other.
inline cudaError_t opt_in_to_shared_memory(const void* kernel, const Gpu& gpu) {
  cudaFuncAttributes loaded{};
  if (const cudaError_t error = cudaFuncGetAttributes(&loaded, kernel)) return error;
  return cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                              int(gpu.shared_bytes_per_block) - int(loaded.sharedSizeBytes));
}

// What CUDA has said of a kernel, as that was compiled into this program.
struct LoadedKernel {
  int device_key;  // 0 until it is known
  int shared_bytes;
  int most_threads;
  bool has_wait;
  bool is_opted_in;
};

template <typename Step>
bool fits_kernel(Step& step, LoadedKernel& kernel, int device_key, const Gpu& gpu, cudaError_t& error) {
  if (kernel.device_key != device_key) {
    cudaFuncAttributes loaded{};
    error = cudaFuncGetAttributes(&loaded, step.address);
    if (error != cudaSuccess) return false;
    // Code for an older architecture has no wait in it, even when the driver translates it for this one.
    kernel = {device_key, int(loaded.sharedSizeBytes), loaded.maxThreadsPerBlock, loaded.ptxVersion >= 90, false};
  }
  const long long shared_bytes = kernel.shared_bytes + static_cast<long long>(step.shared_bytes);
  if (shared_bytes > gpu.shared_bytes_per_block) return false;
  if (int(step.block[0] * step.block[1] * step.block[2]) > kernel.most_threads) return false;
  step.dependent = step.dependent && kernel.has_wait;
  step.opts_in = shared_bytes > 48 * 1024;
  if (step.opts_in && !kernel.is_opted_in) {
    error = opt_in_to_shared_memory(step.address, gpu);
    kernel.is_opted_in = error == cudaSuccess;
  }
  return error == cudaSuccess;
}

// What one thread remembers for one header. It starts as zeros.
template <typename Tuning>
class Selector {
 public:
  // The choice lasts until the next call.
  cudaError_t recall_or_select(const Call<Tuning>& call, const Choice<Tuning>*& choice) {
    int device = 0;
    if (const cudaError_t error = find_current_device(device)) return error;
    const Key key = key_of(call, device);
    const std::uint64_t tag = tag_of(key);
    for (std::size_t slot = 0; slot != slots; ++slot) {
      if (tags_[slot] != tag || std::mismatch(key.begin(), key.end(), keys_[slot].begin()).first != key.end()) continue;
      choice = &choices_[slot];
      return cudaSuccess;
    }
    const std::size_t slot = oldest_++ % slots;
    const cudaError_t error = select_on_device(call, device, choices_[slot]);
    tags_[slot] = tag;
    keys_[slot] = error == cudaSuccess ? key : Key{};
    choice = &choices_[slot];
    return error;
  }

 private:
  static constexpr std::size_t slots = 16;
  using Key = std::array<long long, 1 + Tuning::size_count + Tuning::buffer_count>;

  static Key key_of(const Call<Tuning>& call, int device) {
    Key key{(device + 1LL) << 32 | (call.kind + 1)};
    for (std::size_t i = 0; i != Tuning::size_count; ++i) key[1 + i] = call.sizes[i];
    for (std::size_t i = 0; i != Tuning::buffer_count; ++i) {
      key[1 + Tuning::size_count + i] = call.values[i] == 0 ? -1 : __builtin_ctzll(call.values[i] | 256);
    }
    return key;
  }

  static std::uint64_t tag_of(const Key& key) {
    std::uint64_t tag = 0;
    for (const long long part : key) tag = (tag << 11 | tag >> 53) ^ std::uint64_t(part);
    return tag;
  }

  cudaError_t select_on_device(const Call<Tuning>& call, int device, Choice<Tuning>& choice) {
    cudaError_t error = device_key_ == device + 1 ? cudaSuccess : find_gpu(device, gpu_);
    if (error != cudaSuccess) return error;
    device_key_ = device + 1;
    select(call, gpu_, choice, [&](typename Tuning::Plan& plan) {
      for (std::size_t i = 0; i < plan.step_count && error == cudaSuccess; ++i) {
        auto& step = plan.steps[i];
        if (step.action != Action::zero) step.address = call.address_of_symbol(step.symbol);
        if (step.action != Action::launch) continue;
        if (!fits_kernel(step, kernels_[std::size_t(step.symbol)], device_key_, gpu_, error)) return false;
      }
      return error == cudaSuccess;
    });
    return error;
  }

  std::size_t oldest_;
  std::array<std::uint64_t, slots> tags_;
  std::array<Key, slots> keys_;
  std::array<Choice<Tuning>, slots> choices_;
  int device_key_;  // of gpu_
  Gpu gpu_;
  std::array<LoadedKernel, Tuning::symbol_count> kernels_;
};

template <typename Tuning>
Selector<Tuning>& selector_of_this_thread() {
  static thread_local Selector<Tuning> selector;
  return selector;
}

template <typename Tuning>
Choice<Tuning> current_choice(const Call<Tuning>& call) {
  const Choice<Tuning>* remembered = nullptr;
  Choice<Tuning> choice;
  if (const cudaError_t error = selector_of_this_thread<Tuning>().recall_or_select(call, remembered)) {
    choice = {Match::none, nullptr, 0, cudaGetErrorString(error), {}};
    return choice;
  }
  // For a size that it knows, GCC copies with a string instruction, which takes longer than all the rest.
  const volatile std::size_t bytes = sizeof choice;
  std::memcpy(&choice, remembered, bytes);
  refuse_overlap(call, choice);
  return choice;
}

inline void* as_pointer(std::uint64_t address) { return reinterpret_cast<void*>(address); }

inline cudaError_t zero(const Buffer& buffer, std::uint64_t address, cudaStream_t stream) {
  if (buffer.bytes == 0) return cudaSuccess;
  if (buffer.pitch_bytes == buffer.row_bytes) {
    return cudaMemsetAsync(as_pointer(address), 0, std::size_t(buffer.bytes), stream);
  }
  return cudaMemset2DAsync(as_pointer(address), std::size_t(buffer.pitch_bytes), 0, std::size_t(buffer.row_bytes),
                           std::size_t(buffer.rows), stream);
}

template <typename Step>
cudaError_t launch_kernel(const Step& step, std::uint64_t* values, bool may_depend, cudaStream_t stream) {
  // Little-endian, so a narrow scalar is the start of its 64 bits.
  std::array<void*, std::tuple_size_v<decltype(step.operands)>> operands{};
  for (std::size_t i = 0; i < step.operand_count; ++i) operands[i] = &values[step.operands[i]];
  cudaLaunchAttribute dependent{};
  dependent.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  dependent.val.programmaticStreamSerializationAllowed = 1;
  cudaLaunchConfig_t config{};
  config.gridDim = dim3(step.grid[0], step.grid[1], step.grid[2]);
  config.blockDim = dim3(step.block[0], step.block[1], step.block[2]);
  config.dynamicSmemBytes = step.shared_bytes;
  config.stream = stream;
  config.attrs = &dependent;
  config.numAttrs = step.dependent && may_depend ? 1 : 0;
  const cudaError_t error = cudaLaunchKernelExC(&config, step.address, operands.data());
  if (error != cudaErrorInvalidValue || !step.opts_in) return error;
  // cudaDeviceReset forgets the opt-in.
  cudaGetLastError();
  if (const cudaError_t refused = opt_in_to_shared_memory(step.address, current_gpu())) return refused;
  return cudaLaunchKernelExC(&config, step.address, operands.data());
}

template <typename Tuning>
cudaError_t run(Call<Tuning> call, cudaStream_t stream, Launch launch) {
  const Choice<Tuning>* choice = nullptr;
  cudaError_t error = selector_of_this_thread<Tuning>().recall_or_select(call, choice);
  if (error != cudaSuccess) return error;
  if (choice->refusal == no_valid_variant) return cudaErrorNotSupported;
  if (choice->match == Match::none || overlaps(call, *choice)) return cudaErrorInvalidValue;
  const auto& plan = choice->plan;
  for (std::size_t i = 0; choice->match == Match::empty && i != Tuning::buffer_count && error == cudaSuccess; ++i) {
    if (plan.buffers[i].role == Role::out) error = zero(plan.buffers[i], call.values[i], stream);
  }
  for (std::size_t i = Tuning::buffer_count; i != Tuning::argument_count; ++i) call.values[i] |= plan.computed[i];
  for (std::size_t i = 0; i < plan.step_count && error == cudaSuccess; ++i) {
    const auto& step = plan.steps[i];
    const std::size_t first = step.operands[0];
    if (step.action == Action::launch) {
      const bool follows_kernel = i == 0 || plan.steps[i - 1].action == Action::launch;
      error = launch_kernel(step, call.values.data(), launch == Launch::as_tuned && follows_kernel, stream);
    } else if (step.action == Action::zero) {
      error = zero(plan.buffers[first], call.values[first], stream);
    } else {
      error = cudaMemcpyToSymbolAsync(step.address, as_pointer(call.values[first]),
                                      std::size_t(plan.buffers[first].bytes), 0, cudaMemcpyDefault, stream);
    }
  }
  return error;
}

}  // namespace detail
}  // namespace runtime_version
}  // namespace memtune
