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

// Gives the result its nearby variant, and keeps those that failed from serving other sizes.
void note_nearby(Result& result, const NearbyTrials& found);

// For a tuning with no neighbours. What a batch has found at other sizes holds, though its nearby variant only until a
// winner leaves that behind.
void keep_earlier_nearby(Result& result, std::optional<Result> earlier);

}  // namespace memtune
