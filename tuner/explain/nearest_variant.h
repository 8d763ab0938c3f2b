#pragma once

#include "space/workload.h"

namespace memtune {

// The variant with the `pinned` values that keeps most of `anchor`. Where constraints force other parameters to change,
// they take the values of `toward` if they can, and else the closest. Throws, naming a constraint, if there is none.
Config nearest_variant(const Workload& workload, const Config& pinned, const Config& anchor, const Config& toward = {});

}  // namespace memtune
