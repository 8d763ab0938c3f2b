// A kernel of few blocks may spin until a later one in another stream has run. Anything that made the later one wait
// its turn would then hang the program, so this keeps track of the streams in which such a kernel may be running.
#pragma once

#include <algorithm>
#include <optional>
#include <set>
#include <thread>

#include "injected/driver.h"

namespace memtune::injected {

class WaitingKernels {
 public:
  void note_launch(const KernelLaunch& launch, bool may_wait) {
    const Queue queue = queue_of(launch);
    if (!first_queue_) first_queue_ = queue;
    has_several_queues_ = has_several_queues_ || queue != *first_queue_;
    if (may_wait) queues_.insert(queue);
  }

  // Whether there may be one in that launch's context. A program that has kept to one stream is taken to have none.
  bool may_exist(CUcontext context) {
    if (has_lost_track_ || !has_several_queues_) return has_lost_track_;
    std::erase_if(queues_, [&](const Queue& queue) { return queue.context == context && is_idle(queue); });
    return std::ranges::count(queues_, context, &Queue::context) > 0;
  }

  // From now on kernels may run that it is not told of.
  void lose_track() { has_lost_track_ = true; }

  void before_end_of(CUstream stream) {
    std::erase_if(queues_, [&](const Queue& queue) {
      if (queue.stream == stream && !has_lost_track_ && !is_idle(queue)) lose_track();
      return queue.stream == stream;
    });
  }

  void note_end_of(CUcontext context) {
    std::erase_if(queues_, [&](const Queue& queue) { return queue.context == context; });
  }

 private:
  struct Queue {
    CUcontext context = nullptr;
    CUstream stream = nullptr;
    std::thread::id thread;  // whose default stream it is, if any

    auto operator<=>(const Queue&) const = default;
  };

  static Queue queue_of(const KernelLaunch& launch) {
    return {launch.context, launch.stream,
            launch.stream == CU_STREAM_PER_THREAD ? std::this_thread::get_id() : std::thread::id()};
  }

  static bool is_idle(const Queue& queue) {
    const bool can_be_asked = queue.stream != CU_STREAM_PER_THREAD || queue.thread == std::this_thread::get_id();
    return can_be_asked && MEMTUNE_CALL(cuStreamQuery, queue.stream) == CUDA_SUCCESS;
  }

  std::set<Queue> queues_;
  std::optional<Queue> first_queue_;
  bool has_several_queues_ = false;
  bool has_lost_track_ = false;
};

}  // namespace memtune::injected
