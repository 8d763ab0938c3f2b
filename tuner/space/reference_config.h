#pragma once

#include "space/workload.h"

namespace memtune {

// The values that a reference sees where it uses a parameter: the baseline's or, if that is ruled out, each one's
// first.
inline Config config_for_reference(const Workload& workload) {
  if (const std::optional<Config> baseline = workload.baseline()) return *baseline;
  Config config;
  for (const Axis& axis : workload.axes()) config.set(axis.name, axis.values[0]);
  return config;
}

}  // namespace memtune
