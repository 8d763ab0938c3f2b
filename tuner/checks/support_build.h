// The kernels that a worker needs before anything else, to be compiled like any variant.
#pragma once

#include "space/call.h"

namespace memtune {

enum class SupportKernel {
  prepare,
  inspect,
  gate,
  survey,
  plant,
  sort_step,
  replicate
};  // in the order of the build's entries

Build support_kernels_build();

}  // namespace memtune
