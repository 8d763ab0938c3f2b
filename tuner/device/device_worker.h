// The process that owns a GPU context. A fault leaves a context dead for good and nothing cancels a kernel, so this is
// what is killed and started again.
#pragma once

#include "base/process.h"

namespace memtune {

void serve_device(Channel& parent);

}  // namespace memtune
