#include "device/loaded_call.h"

#include <algorithm>

#include "runtime/queue_launch.h"

namespace memtune {
namespace {

std::int64_t volume(const Extent& extent) { return extent[0] * extent[1] * extent[2]; }

void* as_pointer(std::uint64_t address) { return reinterpret_cast<void*>(address); }

}  // namespace

LoadedCall::LoadedCall(Context& context, Runnable runnable, std::span<const Buffer> buffers)
    : context_(context), runnable_(std::move(runnable)), buffers_(buffers) {
  if (runnable_.module.empty()) return;
  module_ = context.module(runnable_.module);
  for (std::size_t i = 0; i < call().launches.size(); ++i) {
    const Launch& launch = call().launches[i];
    if (launch.zeroes >= 0) continue;
    Kernel kernel{i};
    kernel.handle = load_kernel(module_, runnable_.kernels.at(kernels_.size()), kernel.attributes);
    const bool fits =
        launch.shared_bytes + std::int64_t(kernel.attributes.sharedSizeBytes) <= context.gpu().shared_bytes_per_block;
    if (fits && launch.shared_bytes > kernel.attributes.maxDynamicSharedSizeBytes) {
      check(cudaFuncSetAttribute(kernel.handle, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                 static_cast<int>(launch.shared_bytes)),
            "opting in to more shared memory");
    }
    kernels_.push_back(kernel);
  }
}

std::optional<std::string> LoadedCall::exceeded_limit() const {
  for (const auto& [position, handle, attributes] : kernels_) {
    const Launch& launch = call().launches[position];
    if (volume(launch.block) > attributes.maxThreadsPerBlock) {
      return fmt::format("a block has {} threads, but the kernel's {} registers and launch bounds allow {}",
                         volume(launch.block), attributes.numRegs, attributes.maxThreadsPerBlock);
    }
    const std::int64_t shared_bytes = launch.shared_bytes + static_cast<std::int64_t>(attributes.sharedSizeBytes);
    if (shared_bytes > context_.gpu().shared_bytes_per_block) {
      return fmt::format("{} bytes of shared memory, over {}", shared_bytes, context_.gpu().shared_bytes_per_block);
    }
  }
  return std::nullopt;
}

Resources LoadedCall::resources() const {
  if (kernels_.empty()) return {};
  const Kernel& kernel = *std::ranges::max_element(kernels_, {}, [&](const Kernel& each) {
    const Launch& launch = call().launches[each.launch];
    return static_cast<double>(volume(launch.grid)) * static_cast<double>(volume(launch.block));
  });
  const Launch& launch = call().launches[kernel.launch];
  Resources resources{.registers = kernel.attributes.numRegs,
                      .local_bytes = static_cast<int>(kernel.attributes.localSizeBytes),
                      .shared_bytes = static_cast<int>(kernel.attributes.sharedSizeBytes + launch.shared_bytes),
                      .threads_per_block = static_cast<int>(volume(launch.block)),
                      .blocks = volume(launch.grid)};
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resources.blocks_per_multiprocessor, kernel.handle,
                                                      resources.threads_per_block, launch.shared_bytes),
        "computing the occupancy");
  return resources;
}

void* LoadedCall::variable(const char* symbol) const {
  void* address = nullptr;
  check(cudaLibraryGetGlobal(&address, nullptr, module_.get(), symbol), "finding a variable");
  return address;
}

void LoadedCall::set_constants(const Addresses& addresses) const {
  auto symbol = runnable_.constants.begin();
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    if (!buffers_[i].constant) continue;
    const std::string& name = *symbol++;
    if (name.empty()) continue;
    void* array = nullptr;
    std::size_t room = 0;
    check(cudaLibraryGetGlobal(&array, &room, module_.get(), name.c_str()), "finding a __constant__ array");
    const auto bytes = static_cast<std::size_t>(buffers_[i].bytes_with_padding());
    if (bytes > room)
      throw input_error("'{}' is {} bytes, but the __constant__ array holds {}", buffers_[i].name, bytes, room);
    check(cudaMemcpyAsync(array, as_pointer(addresses[i]), bytes, cudaMemcpyDeviceToDevice, context_.stream()),
          "filling a __constant__ array");
  }
}

void LoadedCall::launch(const Kernel& kernel, const Addresses& addresses, bool follows_kernel) const {
  const Launch& launch = call().launches[kernel.launch];
  // Little-endian, so a narrow scalar is the start of its 64 bits.
  std::vector<void*> arguments;
  for (const Operand& operand : launch.operands) {
    arguments.push_back(const_cast<std::uint64_t*>(operand.buffer < 0 ? &operand.bits : &addresses[operand.buffer]));
  }
  check(runtime::detail::queue_kernel(kernel.handle, launch.grid, launch.block, launch.shared_bytes,
                                      launch.dependent && follows_kernel, arguments.data(), context_.stream()),
        "launching the kernel");
}

bool LoadedCall::enqueue(const Addresses& addresses, bool follows_kernel) const {
  if (!module_) {
    check(cudaMemcpyAsync(as_pointer(addresses[0]), as_pointer(addresses[1]), buffers_[0].bytes_with_padding(),
                          cudaMemcpyDeviceToDevice, context_.stream()),
          "copying");
    return false;
  }
  auto kernel = kernels_.begin();
  for (const Launch& step : call().launches) {
    if (step.zeroes < 0) {
      launch(*kernel++, addresses, std::exchange(follows_kernel, true));
      continue;
    }
    const Buffer& buffer = buffers_[step.zeroes];
    void* start = as_pointer(addresses[step.zeroes]);
    const std::int64_t size = size_of(buffer.type);
    const std::int64_t bytes =
        buffer.role == Role::scratch ? call().scratch_bytes[step.zeroes] : buffer.bytes_with_padding();
    if (bytes == 0) continue;
    const std::int64_t rows = buffer.role == Role::scratch ? 1 : buffer.extent[0] * buffer.extent[1];
    const std::int64_t padding_bytes = (buffer.pitch - buffer.extent[2]) * size;
    check(runtime::detail::queue_zeroing(start, rows, bytes / rows - padding_bytes, bytes / rows, context_.stream()),
          "zeroing a buffer");
    follows_kernel = false;
  }
  return follows_kernel;
}

}  // namespace memtune
