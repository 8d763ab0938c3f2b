#pragma once

#include <list>
#include <optional>
#include <span>
#include <vector>

#include "batch/plan.h"

namespace memtune {

// The jobs that the devices of one GPU model have yet to do, as positions in the plan.
class JobQueue {
 public:
  JobQueue(const Plan& plan, std::span<const std::size_t> jobs);

  // Of the jobs that wait for nothing, the one that the most others wait for.
  std::optional<std::size_t> take();
  void put_back(std::size_t job) { waiting_.push_front(job); }
  void finish(std::size_t job);

  // Ready or not.
  const std::list<std::size_t>& waiting() const { return waiting_; }
  bool is_finished() const { return unfinished_ == 0; }

 private:
  const Plan& plan_;
  std::list<std::size_t> waiting_;
  std::vector<int> blockers_;  // for each job of the plan
  std::size_t unfinished_;
};

// When the last job would end if that many devices served the queue, each taking a job the moment it is free.
// `durations_s` has an entry for each job of the plan.
double simulated_end_s(JobQueue queue, std::span<const double> durations_s, std::size_t devices);

}  // namespace memtune
