// A winner often owes its last percent to its exact size, and loses ten at the next. So the leaders are also timed at
// the nearest problems of the plan, and the one that holds up best serves the sizes in between.
#pragma once

#include "measure/measurer.h"

namespace memtune {

struct NearbyTrials {
  std::optional<Finalist> nearby;  // nothing if the winner holds up as well as any
  std::vector<Config> failed;      // at another size
};

// `leaders` are the successful trials, the fastest first. The measurer has to begin again afterwards.
NearbyTrials try_at_neighbours(const Workload& workload, CacheMode cache, std::span<const Problem> neighbours,
                               const Config& winner, std::span<const Trial> leaders, Measurer& measurer);

}  // namespace memtune
