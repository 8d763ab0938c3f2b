#include "batch/neighbourhoods.h"

#include <algorithm>

#include "space/other_sizes.h"
#include "space/problem.h"

namespace memtune {
namespace {

// In two dimensions, one on each side.
constexpr std::size_t most_neighbours = 4;

}  // namespace

Neighbourhoods::Neighbourhoods(const Plan& plan) : plan_(plan) {
  std::map<std::tuple<std::string, CacheMode, std::string>, std::size_t> numbers;
  for (const Job& job : plan.jobs) {
    const std::tuple family(job.space->name, job.cache, to_string(choices_of(*job.space, job.problem)));
    families_.push_back(numbers.try_emplace(family, numbers.size()).first->second);
    places_.push_back(place_of(*job.space, job.problem));
  }
}

std::vector<Problem> Neighbourhoods::around(std::size_t job) const {
  std::vector<std::pair<double, std::size_t>> others;
  for (std::size_t other = 0; other < places_.size(); ++other) {
    if (other == job || families_[other] != families_[job]) continue;
    others.emplace_back(squared_distance(places_[other], places_[job]), other);
  }
  std::vector<std::pair<double, std::size_t>> nearest(std::min(others.size(), most_neighbours));
  std::ranges::partial_sort_copy(others, nearest);
  std::vector<Problem> problems;
  problems.reserve(nearest.size());
  for (const auto& [squares, other] : nearest) problems.push_back(plan_.jobs[other].problem);
  return problems;
}

}  // namespace memtune
