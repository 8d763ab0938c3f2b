#pragma once

#include <memory>

#include "injected/driver.h"

namespace memtune::injected {

// What is told of the program's calls. One thread at a time calls it, and no other launches between before_launch and
// after_launch. Launches that only go into a graph are not told.
class Observer {
 public:
  virtual ~Observer() = default;

  // Returns whether after_launch is to follow.
  virtual bool before_launch(const KernelLaunch& launch) = 0;
  virtual void after_launch(const KernelLaunch& launch, bool was_queued) = 0;
  // A launch that was queued while a graph was being captured, when nothing may wait for the GPU.
  virtual void note_unobservable(const KernelLaunch& /*launch*/) {}
  // The program is about to capture, to instantiate or to launch a graph.
  virtual void before_graph_work() {}
  virtual void before_end_of(CUstream /*stream*/) {}
  // Any other call of the driver that has succeeded, of those that entry.cpp subscribes to.
  virtual void note_call(CUpti_CallbackId /*call*/, const void* /*parameters*/) {}
  virtual void note_module(std::string_view /*cubin*/) {}
  virtual void note_end_of(CUcontext /*context*/) {}
  // Writes what it has found.
  virtual void finish() = 0;
};

// Each keeps its files in `folder`. The tracer times kernels, and with `counts` it has a counter of their DRAM bytes.
std::unique_ptr<Observer> make_recorder(const Json& order, const Path& folder);
std::unique_ptr<Observer> make_tracer(const Path& folder, bool counts);
std::unique_ptr<Observer> make_counter(const Path& folder);

}  // namespace memtune::injected
