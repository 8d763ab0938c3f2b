// Which of a plan's jobs wait for which. A search starts from the leaders of the jobs that it waited for, and a resumed
// search can retrace its steps through the trial log only if it has the same starts as before. So the order follows
// from the plan alone, never from the results or the devices.
#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "batch/plan.h"
#include "tuning/warm_starts.h"

namespace memtune {
namespace {

// Larger groups would give better starts, and a cluster fewer parts to share out.
constexpr std::size_t most_in_group = 40;
constexpr std::size_t neighbours_awaited = 2;

using Positions = std::vector<std::size_t>;

// Jobs can start from each other's leaders where they differ only in sizes, or in types of one size.
std::vector<Positions> families_of(const std::vector<Job>& jobs) {
  std::map<std::string, Positions> by_choices;
  for (std::size_t i = 0; i < jobs.size(); ++i) {
    std::string choices = jobs[i].space->name;
    for (const auto& [name, value] : with_type_sizes(jobs[i].problem)) {
      if (!std::holds_alternative<std::int64_t>(value)) choices += "\n" + name.str() + "=" + to_string(value);
    }
    by_choices[choices].push_back(i);
  }
  std::vector<Positions> families;
  for (auto& [choices, family] : by_choices) {
    std::ranges::stable_sort(family, [&](std::size_t a, std::size_t b) {
      return std::ranges::lexicographical_compare(jobs[a].problem, jobs[b].problem);
    });
    families.push_back(std::move(family));
  }
  return families;
}

// The most central job goes first, and then always the one farthest from all before it. So the last jobs have close
// neighbours to start from, and many of them can run at once. But smaller budgets wait for larger ones, since they
// need good starts more.
void order_group(std::vector<Job>& jobs, Positions waiting) {
  const auto distance = [&](std::size_t a, std::size_t b) {
    return start_distance(jobs[a].problem, jobs[b].problem).value_or(0) + (jobs[a].cache == jobs[b].cache ? 0 : 1);
  };
  std::map<std::size_t, double> priority;
  for (const std::size_t job : waiting) {
    for (const std::size_t other : waiting) priority[job] -= distance(job, other);
  }
  Positions placed;
  while (!waiting.empty()) {
    const std::size_t next = std::ranges::max(waiting, {}, [&](std::size_t job) {
      return std::pair(jobs[job].budget.evaluations.value_or(INT64_MAX), priority[job]);
    });
    std::erase(waiting, next);
    for (const std::size_t job : waiting)
      priority[job] = std::min(placed.empty() ? INFINITY : priority[job], distance(job, next));

    std::multimap<double, std::size_t> nearest;
    for (const std::size_t job : placed) nearest.emplace(distance(job, next), job);
    while (nearest.size() > neighbours_awaited) nearest.erase(std::prev(nearest.end()));
    std::set<std::size_t> before;
    for (const auto& [how_far, neighbour] : nearest) {
      before.insert(neighbour);
      before.insert(jobs[neighbour].before.begin(), jobs[neighbour].before.end());
    }
    jobs[next].before.assign(before.begin(), before.end());
    for (const std::size_t job : before) jobs[job].after.push_back(next);
    placed.push_back(next);
  }
}

}  // namespace

void order_jobs(Plan& plan) {
  for (const Positions& family : families_of(plan.jobs)) {
    const std::size_t parts = (family.size() - 1) / most_in_group + 1;
    for (std::size_t part = 0; part < parts; ++part, ++plan.groups) {
      const Positions group(family.begin() + part * family.size() / parts,
                            family.begin() + (part + 1) * family.size() / parts);
      for (const std::size_t job : group) plan.jobs[job].group = plan.groups;
      order_group(plan.jobs, group);
    }
  }
}

Shard parse_shard(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, '/');
  const auto index = parse_number<std::size_t>(parts.front());
  const auto count = parse_number<std::size_t>(parts.back());
  if (parts.size() != 2 || !index || !count || *index >= *count)
    throw input_error("--shard takes I/N, with I from 0 to N - 1, not '{}'", excerpt(text));
  return {*index, *count};
}

std::vector<std::size_t> jobs_of(const Plan& plan, Shard shard) {
  std::vector<Positions> groups(plan.groups);
  for (std::size_t i = 0; i < plan.jobs.size(); ++i) groups[plan.jobs[i].group].push_back(i);
  std::ranges::stable_sort(groups, std::greater(), &Positions::size);
  std::vector<Positions> shards(std::min(shard.count, plan.groups));
  for (const Positions& group : groups)
    std::ranges::copy(group, std::back_inserter(*std::ranges::min_element(shards, {}, &Positions::size)));
  if (shard.index >= shards.size()) return {};
  std::ranges::sort(shards[shard.index]);
  return shards[shard.index];
}

}  // namespace memtune
