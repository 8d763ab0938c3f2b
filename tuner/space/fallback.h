// The variant that a space names for the sizes at which no winner is valid.
#pragma once

#include <optional>

#include "space/workload.h"

namespace memtune {

// Nothing if the space has none, or if the requirements rule it out at this problem. It need not be worth trying.
std::optional<Config> fallback_of(const Workload& workload);

}  // namespace memtune
