#include "device/checker.h"

namespace memtune {

Checker::Checker(Context& context, const Runnable& runnable, std::span<const Buffer> buffers)
    : context_(context), buffers_(buffers), call_(context, runnable, buffers), before_(buffers.size()) {
  if (const auto limit = call_.exceeded_limit()) throw input_error("the check kernel cannot run: {}", *limit);
  for (const Launch& launch : runnable.call.launches) {
    for (const Operand& operand : launch.operands) {
      const std::int64_t buffer = operand.buffer - 2 * std::ssize(buffers);
      if (buffer >= 0 && buffer < std::ssize(buffers)) before_[buffer] = allocate(buffers[buffer].bytes_with_padding());
    }
  }
}

void Checker::keep_inputs(const Addresses& memory) const {
  for (std::size_t i = 0; i < before_.size(); ++i) {
    if (!before_[i]) continue;
    check(cudaMemcpyAsync(before_[i].get(), reinterpret_cast<const void*>(memory[i]), buffers_[i].bytes_with_padding(),
                          cudaMemcpyDeviceToDevice, context_.stream()),
          "copying an input");
  }
}

unsigned Checker::count_mistakes(const Addresses& memory, Addresses operands, const Addresses& expected) const {
  operands.insert(operands.end(), expected.begin(), expected.end());
  for (const DeviceMemory& copy : before_) operands.push_back(reinterpret_cast<std::uint64_t>(copy.get()));
  operands.push_back(reinterpret_cast<std::uint64_t>(mistakes_.get()));
  unsigned count = 0;
  check(cudaMemsetAsync(mistakes_.get(), 0, sizeof count, context_.stream()), "running the check kernel");
  call_.set_constants(memory);
  call_.enqueue(operands, false);
  check(cudaMemcpyAsync(&count, mistakes_.get(), sizeof count, cudaMemcpyDeviceToHost, context_.stream()),
        "running the check kernel");
  check(cudaStreamSynchronize(context_.stream()), "running the check kernel");
  return count;
}

}  // namespace memtune
