#include "device/timer.h"

#include <atomic>

namespace memtune {

Timer::Timer(Context& context) : context_(context), released_(allocate_pinned(sizeof(unsigned))) {
  std::fill_n(released_.get(), sizeof(unsigned), 0);
}

CapturedWindow Timer::capture(const LoadedCall& call, Addresses operands, Rotation& rotation, int calls,
                              bool leads_in) const {
  cudaStream_t stream = context_.stream();
  CapturedWindow window{.call = &call, .calls = calls};
  if (leads_in) {
    rotation.advance(operands);
    window.lead_in = operands;
  }
  cudaGraph_t captured = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed), "capturing a graph");
  try {
    bool follows_kernel = false;
    for (int i = 0; i < calls; ++i) {
      rotation.advance(operands);
      follows_kernel = call.enqueue(operands, follows_kernel);
    }
  } catch (const CudaError&) {
    cudaStreamEndCapture(stream, &captured);
    throw;
  }
  check(cudaStreamEndCapture(stream, &captured), "capturing a graph");
  const CudaOwner<cudaGraph_t, cudaGraphDestroy> graph(captured);
  cudaGraphExec_t executable = nullptr;
  check(cudaGraphInstantiate(&executable, captured, 0), "building a graph");
  window.graph.reset(executable);
  check(cudaGraphUpload(executable, stream), "uploading a graph");
  return window;
}

void Timer::sweep_cache() {
  const std::int64_t bytes = context_.gpu().l2_bytes;
  if (!sweep_) sweep_ = allocate(2 * bytes);
  check(cudaMemcpyAsync(sweep_.get(), sweep_.get() + bytes, bytes, cudaMemcpyDeviceToDevice, context_.stream()),
        "sweeping the cache");
}

Reading Timer::start(const CapturedWindow& window) {
  cudaStream_t stream = context_.stream();
  Reading reading{.calls = window.calls};
  auto* released = reinterpret_cast<unsigned*>(released_.get());
  context_.launch(SupportKernel::gate, 1, 1, released, ++tickets_);
  if (window.lead_in) window.call->enqueue(*window.lead_in, false);
  check(cudaEventRecord(reading.start.get(), stream), "running the kernel");
  check(cudaGraphLaunch(window.graph.get(), stream), "running the kernel");
  check(cudaEventRecord(reading.stop.get(), stream), "running the kernel");
  std::atomic_ref(*released).store(tickets_);
  return reading;
}

}  // namespace memtune
