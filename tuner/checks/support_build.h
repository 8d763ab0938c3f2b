// The kernels that a worker needs before anything else, to be compiled like any variant.
#pragma once

#include "space/call.h"

namespace memtune {

enum class SupportKernel { prepare, inspect, gate, survey, plant, sort_step, replicate };

// One for each kernel, in that order. The first trial waits for all, and side by side they take a third of the time.
std::vector<Build> support_kernel_builds();

}  // namespace memtune
