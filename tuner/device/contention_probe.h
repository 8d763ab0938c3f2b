// Finds out by measuring whether something else is at work on the GPU. Contexts take turns of a millisecond or more, so
// beside a busy one, be it a game or a training run, an empty kernel waits that long. An idle context or another MIG
// slice takes no turn.
#pragma once

#include <vector>

#include "device/context.h"

namespace memtune {

class ContentionProbe {
 public:
  // The context has its support kernels.
  explicit ContentionProbe(Context& context);

  // For a few empty kernels, the time from the launch to the end. On a quiet GPU this takes about 0.2 ms in all.
  std::vector<double> turnarounds_us() const;

 private:
  Context& context_;
  DeviceMemory open_gate_;
};

}  // namespace memtune
