// Which problems of a plan lie next to each other.
#pragma once

#include "batch/plan.h"

namespace memtune {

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

}  // namespace memtune
