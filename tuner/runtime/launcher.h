// Runs the chosen variant. Each thread remembers its last few choices, so that a repeated call only compares its sizes.
#pragma once

#include <utility>

#include "private_copies.h"
#include "queue_launch.h"
#include "selection.h"
#include "tensor_map.h"

namespace memtune {
namespace runtime {

enum class Launch {
  as_tuned,  // with programmatic dependent launch, if the entry won with it
  ordinary   // never with it
};

namespace detail {

// Reading a device's properties takes far longer than a launch.
inline cudaError_t find_gpu(int device, Gpu& gpu) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  static std::array<std::pair<int, Gpu>, 64> known{};
  const Lock lock(mutex);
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

// Null if the variant has no code that this GPU runs.
template <typename Tuning>
const Image* image_for(const Tuning& tuning, std::size_t module, const Gpu& gpu) {
  for (std::size_t i = tuning.modules[module].begin; i != tuning.modules[module].end; ++i) {
    if (tuning.images[i].runs_on(gpu.compute_capability)) return &tuning.images[i];
  }
  return nullptr;
}

// An image is loaded when it is first chosen, once for all threads and devices.
template <typename Tuning>
cudaError_t shared_library(const Tuning& tuning, const Image& image, cudaLibrary_t& library) {
  static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
  static std::array<cudaLibrary_t, Tuning::images.size()> loaded{};
  const Lock lock(mutex);
  cudaLibrary_t& slot = loaded[std::size_t(&image - tuning.images.data())];
  const cudaError_t error = slot == nullptr ? load_image(image, library) : cudaSuccess;
  if (error == cudaSuccess) library = slot = slot == nullptr ? library : slot;
  return error;
}

// What CUDA has said of a kernel on one device.
struct LoadedKernel {
  int device_key;  // 0 until it is known
  int shared_bytes;
  int most_threads;  // 0 if the driver cannot compile it
  bool is_opted_in;
  const void* handle;
};

template <typename Tuning>
cudaError_t load_kernel(const Tuning& tuning, const Image& image, int symbol, int device_key, LoadedKernel& kernel) {
  const AllowedDuringCapture allowed;
  cudaLibrary_t library = nullptr;
  const void* handle = nullptr;
  cudaFuncAttributes loaded{};
  cudaError_t error = shared_library(tuning, image, library);
  if (error == cudaSuccess) error = find_kernel(library, image.symbol(symbol), handle);
  if (error == cudaSuccess) error = cudaFuncGetAttributes(&loaded, handle);
  if (error != cudaSuccess && !is_refusal_of_ptx(error)) return error;
  if (error != cudaSuccess) cudaGetLastError();
  kernel = {device_key, int(loaded.sharedSizeBytes), error == cudaSuccess ? loaded.maxThreadsPerBlock : 0, false,
            handle};
  return cudaSuccess;
}

template <typename Step>
bool fits_kernel(Step& step, LoadedKernel& kernel, const Gpu& gpu, cudaError_t& error) {
  const long long shared_bytes = kernel.shared_bytes + static_cast<long long>(step.shared_bytes);
  if (shared_bytes > gpu.shared_bytes_per_block) return false;
  if (int(step.block[0] * step.block[1] * step.block[2]) > kernel.most_threads) return false;
  step.kernel = kernel.handle;
  step.opts_in = shared_bytes > default_shared_bytes;
  if (step.opts_in && !kernel.is_opted_in) {
    error = opt_in_to_shared_memory(step.kernel, gpu);
    kernel.is_opted_in = error == cudaSuccess;
  }
  if (!step.cooperative || error != cudaSuccess) return error == cudaSuccess;
  // All the blocks of a cooperative launch run at once.
  int resident = 0;
  error = cudaOccupancyMaxActiveBlocksPerMultiprocessor(
      &resident, step.kernel, int(step.block[0] * step.block[1] * step.block[2]), step.shared_bytes);
  const double blocks = double(step.grid[0]) * step.grid[1] * step.grid[2];
  return error == cudaSuccess && blocks <= double(resident * gpu.multiprocessors);
}

// What one thread remembers for one table. A header's starts as zeros, which spares each call a check.
template <typename Tuning>
class Selector {
 public:
  Selector() = default;
  explicit Selector(const Tuning& tuning)
      : oldest_(), tags_(), keys_(), device_key_(), gpu_(), kernels_(one_for_each<ModuleKernels>(tuning.modules)) {}

  // The choice lasts until the next call.
  cudaError_t recall_or_select(const Tuning& tuning, const Call<Tuning>& call, const Choice<Tuning>*& choice) {
    int device = 0;
    if (const cudaError_t error = find_current_device(device)) return error;
    Key key;
    const auto key_end = write_key(tuning, call, device, key);
    std::uint64_t tag = 0;
    for (auto part = key.begin(); part != key_end; ++part) tag = (tag << 11 | tag >> 53) ^ std::uint64_t(*part);
    for (std::size_t slot = 0; slot != slots; ++slot) {
      if (tags_[slot] != tag || std::mismatch(key.begin(), key_end, keys_[slot].begin()).first != key_end) continue;
      choice = &choices_[slot];
      return cudaSuccess;
    }
    const std::size_t slot = oldest_++ % slots;
    keys_[slot][0] = 0;  // no key begins so
    const cudaError_t error = select_on_device(tuning, call, device, choices_[slot]);
    tags_[slot] = tag;
    if (error == cudaSuccess) std::copy(key.begin(), key_end, keys_[slot].begin());
    choice = &choices_[slot];
    return error;
  }

 private:
  static constexpr std::size_t slots = 16;
  using Key = std::array<long long, 1 + std::tuple_size_v<typename Tuning::Sizes> +
                                        std::tuple_size_v<decltype(Tuning::Plan::buffers)>>;
  using ModuleKernels = std::array<LoadedKernel, Tuning::most_kernels>;

  // Returns its end.
  static auto write_key(const Tuning& tuning, const Call<Tuning>& call, int device, Key& key) {
    auto next = key.begin();
    *next++ = (device + 1LL) << 32 | (call.kind + 1);
    for (std::size_t i = 0; i != tuning.size_count; ++i) *next++ = call.sizes[i];
    for (std::size_t i = 0; i != tuning.buffer_count; ++i)
      *next++ = call.values[i] == 0 ? -1 : __builtin_ctzll(call.values[i] | 256);
    return next;
  }

  cudaError_t select_on_device(const Tuning& tuning, const Call<Tuning>& call, int device, Choice<Tuning>& choice) {
    cudaError_t error = device_key_ == device + 1 ? cudaSuccess : find_gpu(device, gpu_);
    if (error != cudaSuccess) return error;
    device_key_ = device + 1;
    select(tuning, call, gpu_, choice, [&](typename Tuning::Plan& plan) {
      const Image* image = image_for(tuning, plan.module, gpu_);
      if (image == nullptr) return false;
      plan.image_with_variables = image->has_variables ? image : nullptr;
      for (std::size_t i = 0; i < plan.step_count && error == cudaSuccess; ++i) {
        auto& step = plan.steps[i];
        if (step.action != Action::launch) continue;
        LoadedKernel& kernel = kernels_[plan.module][std::size_t(step.symbol)];
        if (kernel.device_key != device_key_) error = load_kernel(tuning, *image, step.symbol, device_key_, kernel);
        if (error != cudaSuccess || !fits_kernel(step, kernel, gpu_, error)) return false;
        step.dependent = step.dependent && image->has_wait;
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
  decltype(one_for_each<ModuleKernels>(Tuning::modules)) kernels_;
};

template <typename Tuning>
Selector<Tuning>& selector_of_this_thread() {
  static thread_local Selector<Tuning> selector;
  return selector;
}

template <typename Tuning>
Choice<Tuning> current_choice(const Tuning& tuning, const Call<Tuning>& call) {
  const Choice<Tuning>* remembered = nullptr;
  Choice<Tuning> choice;
  if (const cudaError_t error = selector_of_this_thread<Tuning>().recall_or_select(tuning, call, remembered)) {
    choice = {Match::none, nullptr, 0, cudaGetErrorString(error), {}};
    return choice;
  }
  // For a size that it knows, GCC copies with a string instruction, which takes longer than all the rest.
  const volatile std::size_t bytes = sizeof choice;
  std::memcpy(&choice, remembered, bytes);
  refuse_overlap(tuning, call, choice);
  return choice;
}

inline void* as_pointer(std::uint64_t address) { return reinterpret_cast<void*>(address); }

inline cudaError_t zero(const Buffer& buffer, std::uint64_t address, cudaStream_t stream) {
  return queue_zeroing(as_pointer(address), buffer.rows, buffer.row_bytes, buffer.pitch_bytes, stream);
}

inline cudaError_t copy_variable(cudaLibrary_t library, const char* name, void* buffer, long long bytes, bool is_back,
                                 cudaStream_t stream) {
  if (*name == '\0') return cudaSuccess;
  void* variable = nullptr;
  std::size_t room = 0;
  if (const cudaError_t error = cudaLibraryGetGlobal(&variable, &room, library, name)) return error;
  if (std::size_t(bytes) > room) return cudaErrorInvalidValue;
  return cudaMemcpyAsync(is_back ? buffer : variable, is_back ? variable : buffer, std::size_t(bytes),
                         cudaMemcpyDefault, stream);
}

template <typename Plan>
cudaError_t assemble(const Plan& plan, const typename Plan::Step& step, const std::uint64_t* values,
                     unsigned char* lines) {
  for (std::size_t i = step.first_piece; i != step.piece_end; ++i) {
    const Piece& piece = plan.pieces[i];
    if (piece.bytes > 0) {
      const std::uint64_t bits = values[piece.argument] + std::uint64_t(piece.addend);
      std::memcpy(lines + piece.at, &bits, std::min<std::size_t>(piece.bytes, sizeof bits));
    } else if constexpr (std::tuple_size_v<decltype(plan.maps)> > 0) {
      const TensorShape& shape = plan.maps[std::size_t(piece.addend)];
      if (const cudaError_t error = encode_tensor_map(lines + piece.at, values[piece.argument], shape)) return error;
    }
  }
  return cudaSuccess;
}

// The library has a quicker one.
template <typename Plan>
constexpr auto launch_function(const Plan& /*plan*/) {
  return &cudaLaunchKernelExC;
}

template <typename Plan>
cudaError_t launch_step(const Plan& plan, const typename Plan::Step& step, const void* kernel, std::uint64_t* values,
                        bool may_depend, cudaStream_t stream) {
  // Little-endian, so a narrow scalar is the start of its 64 bits.
  std::array<void*, std::tuple_size_v<decltype(step.operands)> + RegridOperands::count> operands{};
  // The bytes between a struct's fields are left as they are, as C++ leaves them.
  alignas(line_bytes) unsigned char lines[Plan::line_count * line_bytes + 1];
  for (std::size_t i = 0; i < step.operand_count; ++i) {
    const unsigned operand = step.operands[i];
    const bool is_line = Plan::line_count > 0 && operand >= first_line;
    operands[i] = is_line ? static_cast<void*>(lines + (operand - first_line) * line_bytes) : &values[operand];
  }
  if constexpr (std::tuple_size_v < decltype(plan.pieces) >> 0) {
    if (const cudaError_t error = assemble(plan, step, values, lines)) return error;
  }
  if (step.is_restructured) step.regrid_operands.point_from(&operands[step.operand_count]);
  const Teamwork teamwork{step.cooperative, {step.cluster[0], step.cluster[1], step.cluster[2]}};
  const auto queue = [&] {
    return queue_kernel(kernel, step.grid, step.block, step.shared_bytes, step.dependent && may_depend, operands.data(),
                        stream, teamwork, step.carve_out, launch_function(plan));
  };
  const cudaError_t error = queue();
  if (error != cudaErrorInvalidValue || !step.opts_in) return error;
  // cudaDeviceReset forgets the opt-in.
  cudaGetLastError();
  if (const cudaError_t refused = opt_in_to_shared_memory(kernel, current_gpu())) return refused;
  return queue();
}

// `copy` is the call's own copy of its module, if it has one.
template <bool has_copy, typename Plan>
cudaError_t queue_steps(const Plan& plan, cudaLibrary_t copy, std::uint64_t* values, Launch launch,
                        cudaStream_t stream) {
  cudaError_t error = cudaSuccess;
  for (std::size_t i = 0; i < plan.step_count && error == cudaSuccess; ++i) {
    const auto& step = plan.steps[i];
    const std::size_t first = step.operands[0];
    const char* symbol = has_copy ? plan.image_with_variables->symbol(step.symbol) : "";
    if (step.action == Action::launch) {
      const void* kernel = step.kernel;
      if (has_copy) error = find_kernel(copy, symbol, kernel);
      if (has_copy && step.opts_in && error == cudaSuccess) error = opt_in_to_shared_memory(kernel, current_gpu());
      const bool follows_kernel =
          i == 0 ? !has_copy : plan.steps[i - 1].action == Action::launch && plan.steps[i - 1].repeat > 0;
      unsigned done = 0;
      for (; done != step.repeat && error == cudaSuccess; ++done) {
        const bool may_depend = launch == Launch::as_tuned && (follows_kernel || done > 0);
        error = launch_step(plan, step, kernel, values, may_depend, stream);
        std::swap(values[step.swap[0]], values[step.swap[1]]);
      }
      if (done % 2 == 1) std::swap(values[step.swap[0]], values[step.swap[1]]);
    } else if (step.action == Action::zero) {
      error = zero(plan.buffers[first], values[first], stream);
    } else if (has_copy) {
      error = copy_variable(copy, symbol, as_pointer(values[first]), plan.buffers[first].bytes,
                            step.action == Action::read_variable, stream);
    }
  }
  return error;
}

// Queues what was chosen for the call, and leaves the computed scalars in it.
template <typename Tuning>
cudaError_t run_choice(const Tuning& tuning, const Choice<Tuning>& choice, Call<Tuning>& call, cudaStream_t stream,
                       Launch launch) {
  if (choice.refusal == no_valid_variant) return cudaErrorNotSupported;
  if (choice.match == Match::none || overlaps(tuning, call, choice)) return cudaErrorInvalidValue;
  cudaError_t error = cudaSuccess;
  const auto& plan = choice.plan;
  for (std::size_t i = 0; choice.match == Match::empty && i != tuning.buffer_count && error == cudaSuccess; ++i) {
    if (plan.buffers[i].role == Role::out) error = zero(plan.buffers[i], call.values[i], stream);
  }
  if (choice.match == Match::empty) return error;
  for (std::size_t i = tuning.buffer_count; i != tuning.argument_count; ++i) call.values[i] |= plan.computed[i];
  if constexpr (Tuning::has_variables) {
    if (plan.image_with_variables != nullptr) {
      CopyInUse copy(stream);
      if (const cudaError_t refused = copy.begin(*plan.image_with_variables)) return refused;
      error = queue_steps<true>(plan, copy.library(), call.values.data(), launch, stream);
      const cudaError_t ended = copy.end();
      return error != cudaSuccess ? error : ended;
    }
  }
  return queue_steps<false>(plan, nullptr, call.values.data(), launch, stream);
}

#ifdef __CUDA_ARCH__
// nvcc's pass for the device reads host code too. This spares it instantiating the whole launcher.
template <typename Tuning>
cudaError_t run(const Tuning& /*tuning*/, Call<Tuning> /*call*/, cudaStream_t /*stream*/, Launch /*launch*/) {
  return cudaErrorNotSupported;
}
#else
template <typename Tuning>
cudaError_t run(const Tuning& tuning, Call<Tuning> call, cudaStream_t stream, Launch launch) {
  // Translation units may differ in what a null stream means, and what follows is shared by all of them.
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
  if (stream == nullptr) stream = cudaStreamPerThread;
#else
  if (stream == nullptr) stream = cudaStreamLegacy;
#endif
  const Choice<Tuning>* choice = nullptr;
  const cudaError_t error = selector_of_this_thread<Tuning>().recall_or_select(tuning, call, choice);
  return error != cudaSuccess ? error : run_choice(tuning, *choice, call, stream, launch);
}
#endif

}  // namespace detail
}  // namespace runtime
}  // namespace memtune
