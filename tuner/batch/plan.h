// A batch plan: which problems of which kernels to tune, and how. docs/batch.md describes the file.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "results/result.h"
#include "search/strategy.h"
#include "space/space.h"

namespace memtune {

constexpr std::size_t max_plan_jobs = 10'000;

struct Job {
  std::shared_ptr<const Space> space;
  Problem problem;
  CacheMode cache = CacheMode::cold;
  StrategyKind strategy = StrategyKind::automatic;
  Budget budget;
  std::uint64_t seed = 0;

  // Jobs of different groups never wait for each other.
  std::size_t group = 0;
  // The jobs that end before this one starts, and those that start after it ends, as positions in the plan. Their
  // results cannot change while it runs, so its search starts from the same variants whatever the timing.
  std::vector<std::size_t> before;
  std::vector<std::size_t> after;
};

struct Plan {
  Path path;
  std::string fingerprint;  // of its jobs, without their spaces' contents
  std::vector<Job> jobs;
  std::size_t groups = 0;
};

Path shipped_plan_path();

// Where `only` names kernels, the others are left out.
Plan read_plan(const Path& path, std::span<const std::string> only = {});

// Sets the groups, and what each job comes before and after.
void order_jobs(Plan& plan);

// One of several parts of a plan that can run apart from each other.
struct Shard {
  std::size_t index = 0;
  std::size_t count = 1;
};

// "2/8".
Shard parse_shard(std::string_view text);

// The positions of its jobs, ascending. Shards hold whole groups, and about as many jobs each.
std::vector<std::size_t> jobs_of(const Plan& plan, Shard shard);

}  // namespace memtune
