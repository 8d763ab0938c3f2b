#include "device/loaded_call.h"

#include <algorithm>
#include <cstring>

#include "runtime/queue_launch.h"
#include "runtime/tensor_map.h"

namespace memtune {
namespace {

std::int64_t volume(const Extent& extent) { return extent[0] * extent[1] * extent[2]; }

void* as_pointer(std::uint64_t address) { return reinterpret_cast<void*>(address); }

// Each parameter of a kernel begins one of these, which suits the most demanding: a tensor map.
struct alignas(runtime::detail::TensorShape::map_alignment) ParameterLine {
  unsigned char bytes[runtime::detail::TensorShape::map_alignment];
};

void write_operand(const Operand& operand, const Addresses& addresses, unsigned char* place) {
  for (const Operand& field : operand.fields) write_operand(field, addresses, place + field.at);
  const std::uint64_t bits = operand.bits + (operand.buffer < 0 ? 0 : addresses[operand.buffer]);
  if (!operand.tensor_map.empty()) {
    runtime::detail::TensorShape shape{};
    std::memcpy(&shape, operand.tensor_map.data(), sizeof shape);
    check(runtime::detail::encode_tensor_map(place, bits, shape), "encoding a tensor map");
  } else if (operand.fields.empty()) {
    // Little-endian, so a narrow scalar is the start of its 64 bits.
    std::memcpy(place, &bits, std::min<std::size_t>(operand.size, sizeof bits));
  }
}

std::size_t lines_of(const Operand& operand) { return (operand.size - 1) / sizeof(ParameterLine) + 1; }

// Until what it returns is destroyed.
std::shared_ptr<void> enlarge_stack_by(std::size_t bytes) {
  std::size_t before = 0;
  check(cudaDeviceGetLimit(&before, cudaLimitStackSize), "reading the stack's size");
  check(cudaDeviceSetLimit(cudaLimitStackSize, before + bytes), "enlarging the stack");
  return {nullptr, [before](void* /*nothing*/) { cudaDeviceSetLimit(cudaLimitStackSize, before); }};
}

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
  if (runnable_.spare_stack_bytes == 0) return;
  std::size_t frame_bytes = 0;
  for (const Kernel& kernel : kernels_) frame_bytes = std::max(frame_bytes, kernel.attributes.localSizeBytes);
  enlarged_stack_ = enlarge_stack_by(frame_bytes + runnable_.spare_stack_bytes);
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
    if (!launch.cooperative) continue;
    int resident = 0;
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, handle, static_cast<int>(volume(launch.block)),
                                                        launch.shared_bytes),
          "computing the occupancy");
    if (const std::int64_t room = resident * context_.gpu().multiprocessors; volume(launch.grid) > room)
      return describe_crowded_grid(volume(launch.grid), room);
  }
  return std::nullopt;
}

std::vector<Resources> LoadedCall::kernel_resources() const {
  std::vector<Resources> all;
  for (const Kernel& kernel : kernels_) {
    const Launch& launch = call().launches[kernel.launch];
    Resources& resources = all.emplace_back(
        Resources{.registers = kernel.attributes.numRegs,
                  .local_bytes = static_cast<int>(kernel.attributes.localSizeBytes),
                  .shared_bytes = static_cast<int>(kernel.attributes.sharedSizeBytes + launch.shared_bytes),
                  .threads_per_block = static_cast<int>(volume(launch.block)),
                  .blocks = volume(launch.grid)});
    check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resources.blocks_per_multiprocessor, kernel.handle,
                                                        resources.threads_per_block, launch.shared_bytes),
          "computing the occupancy");
  }
  return all;
}

Resources LoadedCall::resources() const {
  if (kernels_.empty()) return {};
  return std::ranges::max(kernel_resources(), {}, [](const Resources& each) {
    return static_cast<double>(each.blocks) * each.threads_per_block;
  });
}

void* LoadedCall::variable(const char* symbol) const {
  void* address = nullptr;
  check(cudaLibraryGetGlobal(&address, nullptr, module_.get(), symbol), "finding a variable");
  return address;
}

void LoadedCall::set_constants(const Addresses& addresses) const { copy_variables(addresses, Role::in, false); }

bool LoadedCall::copy_variables(const Addresses& addresses, Role role, bool is_back) const {
  bool has_any = false;
  auto symbol = runnable_.constants.begin();
  for (std::size_t i = 0; i < buffers_.size(); ++i) {
    if (!buffers_[i].constant) continue;
    const std::string& name = *symbol++;
    if (name.empty() || buffers_[i].role != role) continue;
    has_any = true;
    void* array = nullptr;
    std::size_t room = 0;
    check(cudaLibraryGetGlobal(&array, &room, module_.get(), name.c_str()), "finding a __constant__ array");
    const auto bytes = static_cast<std::size_t>(buffers_[i].bytes_with_padding());
    if (bytes > room)
      throw input_error("'{}' is {} bytes, but the __constant__ array holds {}", buffers_[i].name, bytes, room);
    void* buffer = as_pointer(addresses[i]);
    check(cudaMemcpyAsync(is_back ? buffer : array, is_back ? array : buffer, bytes, cudaMemcpyDeviceToDevice,
                          context_.stream()),
          "filling a __constant__ array");
  }
  return has_any;
}

void LoadedCall::launch(const Kernel& kernel, const Addresses& addresses, bool follows_kernel) const {
  const Launch& launch = call().launches[kernel.launch];
  std::size_t line_count = 0;
  for (const Operand& operand : launch.operands) line_count += lines_of(operand);
  std::vector<ParameterLine> lines(line_count);
  std::vector<void*> arguments;
  ParameterLine* line = lines.data();
  for (const Operand& operand : launch.operands) {
    write_operand(operand, addresses, reinterpret_cast<unsigned char*>(line));
    arguments.push_back(std::exchange(line, line + lines_of(operand)));
  }
  const runtime::detail::Teamwork teamwork{
      launch.cooperative, {unsigned(launch.cluster[0]), unsigned(launch.cluster[1]), unsigned(launch.cluster[2])}};
  check(runtime::detail::queue_kernel(kernel.handle, launch.grid, launch.block, launch.shared_bytes,
                                      launch.dependent && follows_kernel, arguments.data(), context_.stream(), teamwork,
                                      launch.carve_out),
        "launching the kernel");
}

bool LoadedCall::enqueue(const Addresses& addresses, bool follows_kernel) const {
  if (!module_) {
    check(cudaMemcpyAsync(as_pointer(addresses[0]), as_pointer(addresses[1]), buffers_[0].bytes_with_padding(),
                          cudaMemcpyDeviceToDevice, context_.stream()),
          "copying");
    return false;
  }
  if (copy_variables(addresses, Role::inout, false)) follows_kernel = false;
  auto kernel = kernels_.begin();
  for (const Launch& step : call().launches) {
    if (step.zeroes < 0) {
      Addresses swapped = step.swap.empty() ? Addresses() : addresses;
      if (!step.swap.empty()) std::swap(swapped[step.swap[0]], swapped[step.swap[1]]);
      for (std::int64_t i = 0; i < step.repeat; ++i)
        launch(*kernel, i % 2 == 1 && !swapped.empty() ? swapped : addresses, std::exchange(follows_kernel, true));
      ++kernel;
      continue;
    }
    const Buffer& buffer = buffers_[step.zeroes];
    void* start = as_pointer(addresses[step.zeroes]);
    const std::int64_t size = size_of(buffer.type);
    const bool is_sized_by_call = buffer.role == Role::scratch || buffer.reduction;
    const std::int64_t bytes = is_sized_by_call ? call().scratch_bytes[step.zeroes] : buffer.bytes_with_padding();
    if (bytes == 0) continue;
    const std::int64_t rows = is_sized_by_call ? 1 : buffer.extent[0] * buffer.extent[1];
    const std::int64_t padding_bytes = (buffer.pitch - buffer.extent[2]) * size;
    check(runtime::detail::queue_zeroing(start, rows, bytes / rows - padding_bytes, bytes / rows, context_.stream()),
          "zeroing a buffer");
    follows_kernel = false;
  }
  return !copy_variables(addresses, Role::inout, true) && follows_kernel;
}

}  // namespace memtune
