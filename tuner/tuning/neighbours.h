// A winner often owes its last percent to its exact size, and loses ten at the next. So the leaders are also timed at
// the nearest problems of the plan, and the one that holds up best serves the sizes in between.
#pragma once

#include "tuning/bench.h"
#include "tuning/plan.h"

namespace memtune {

// How much slower than the winner such a variant may be at the winner's own problem.
constexpr double nearby_ratio = 1.1;

class Neighbourhoods {
 public:
  explicit Neighbourhoods(const Plan& plan);

  // The problems nearest to a job's, as a header judges that, among the jobs that differ from it only in their sizes.
  std::vector<Problem> around(std::size_t job) const;

 private:
  const Plan& plan_;
  std::vector<std::size_t> families_;  // by job
  std::vector<std::vector<double>> places_;
};

struct NearbyTrials {
  std::optional<Finalist> nearby;  // nothing if the winner holds up as well as any
  std::vector<Config> failed;      // at another size
};

// `leaders` are the successful trials, the fastest first. The bench has to begin again afterwards.
NearbyTrials try_at_neighbours(const Workload& workload, CacheMode cache, std::span<const Problem> neighbours,
                               const Config& winner, std::span<const Trial> leaders, Bench& bench);

}  // namespace memtune
