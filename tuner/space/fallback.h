// The variants that a space names for the sizes at which no winner is valid.
#pragma once

#include <vector>

#include "space/workload.h"

namespace memtune {

// In the space's order, without those that the requirements rule out at this problem. They need not be worth trying.
std::vector<Config> fallbacks_of(const Workload& workload);

}  // namespace memtune
