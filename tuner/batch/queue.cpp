#include "batch/queue.h"

#include <algorithm>
#include <map>

namespace memtune {

JobQueue::JobQueue(const Plan& plan, std::span<const std::size_t> jobs)
    : plan_(plan), waiting_(jobs.begin(), jobs.end()), blockers_(plan.jobs.size()), unfinished_(jobs.size()) {
  waiting_.sort([&](std::size_t a, std::size_t b) { return plan.jobs[a].after.size() > plan.jobs[b].after.size(); });
  for (const std::size_t job : jobs) {
    for (const std::size_t later : plan.jobs[job].after) ++blockers_[later];
  }
}

std::optional<std::size_t> JobQueue::take() {
  const auto ready = std::ranges::find_if(waiting_, [&](std::size_t job) { return blockers_[job] == 0; });
  if (ready == waiting_.end()) return std::nullopt;
  const std::size_t job = *ready;
  waiting_.erase(ready);
  return job;
}

void JobQueue::finish(std::size_t job) {
  for (const std::size_t later : plan_.jobs[job].after) --blockers_[later];
  --unfinished_;
}

double simulated_end_s(JobQueue queue, std::span<const double> durations_s, std::size_t devices) {
  double now_s = 0;
  std::multimap<double, std::size_t> running;  // by when they end
  while (!queue.is_finished()) {
    if (const auto job = running.size() < devices ? queue.take() : std::nullopt) {
      running.emplace(now_s + durations_s[*job], *job);
    } else {
      const auto ended = running.extract(running.begin());
      now_s = ended.key();
      queue.finish(ended.mapped());
    }
  }
  return now_s;
}

}  // namespace memtune
