// The second stage of a tuning: automatic parameters are searched on top of the best variants as written.
#pragma once

#include "measure/measurer.h"
#include "space/budget.h"

namespace memtune {

struct AutomaticEntrants {
  std::vector<Trial> leaders;       // as written, the fastest first
  std::optional<Config> incumbent;  // the stored variant with automatic parameters
  // The tuning's whole budget, and what the first stage has used of it.
  Budget budget;
  double spent_s = 0;
  std::int64_t spent_evaluations = 0;
  bool is_unhurried = false;  // it goes on until nothing improves, however long the compiler takes
};

// Sets the result's `automatic_search`, and its `automatic` where that beats its winner. A kernel that is close to the
// ceiling costs no work at all. The measurer has begun on the workload. Throws only where the GPU has gone.
// Returns its trials.
std::vector<Trial> search_automatic(const Workload& workload, const AutomaticEntrants& entrants, Measurer& measurer,
                                    Result& result);

// Whether a space's kernels get a second stage on this measurer. A built-in's own parameters cover the same choices.
bool may_search_automatic(const Space& space, Measurer& measurer);

// What the first stage must leave of a budget of time, if this trial stays its best. It leaves nothing for a
// kernel that is close to the memory's peak.
double time_to_keep_for_automatic_s(const Workload& workload, const Budget& budget, const Trial& best);

}  // namespace memtune
