#pragma once

#include "device/rotation.h"

namespace memtune {

// Calls of one variant, back to back on successive buffer sets, as a graph that is already on the GPU.
struct CapturedWindow {
  const LoadedCall* call = nullptr;
  // For one untimed call that comes first, and leaves the caches as this variant leaves them.
  std::optional<Addresses> lead_in;
  CudaOwner<cudaGraphExec_t, cudaGraphExecDestroy> graph;
  int calls = 1;
};

// A window that has been queued.
struct Reading {
  Event start = make_event();
  Event stop = make_event();
  int calls = 1;

  // Waits for it, and gives the time of one call.
  double time_us() const { return elapsed_us(start, stop) / calls; }
};

// Times windows between two events, queued behind a gate kernel so that none of the host's launch cost falls between.
class Timer {
 public:
  explicit Timer(Context& context);

  // `operands` are the guarded set's.
  CapturedWindow capture(const LoadedCall& call, Addresses operands, Rotation& rotation, int calls,
                         bool leads_in) const;
  Reading start(const CapturedWindow& window);
  // Fills L2 with lines that belong to no problem.
  void sweep_cache();

 private:
  Context& context_;
  PinnedMemory released_;
  DeviceMemory sweep_;
  unsigned tickets_ = 0;
};

}  // namespace memtune
