#include "measure/baseline_vote.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

namespace memtune {
namespace {

// A sample stands for the dissenters. One of them is tried as the reference; if they hold a majority, most will do.
constexpr std::size_t most_sampled = 16;
constexpr std::size_t most_rivals = 3;
constexpr std::size_t most_named = 4;

std::int64_t untouched_in_all(GpuProblem& problem) {
  const std::vector<std::int64_t>& untouched = problem.buffers().facts.untouched;
  return std::reduce(untouched.begin(), untouched.end());
}

// Those of the sample that give the rival's answer, itself among them.
std::vector<Config> followers_of(const Config& rival, std::span<const Config> sample, DeviceLink& link,
                                 CompilePool& pool, GpuProblem& home) {
  GpuProblemSettings settings = home.settings_elsewhere();
  settings.oracle = rival;
  std::vector<Config> followers;
  try {
    GpuProblem ruled(link, pool, home.workload(), settings);
    // Variants that all skip the same part of the work agree, and are no witnesses. The margin is for chance, in place.
    if (untouched_in_all(ruled) > untouched_in_all(home) + untouched_in_all(home) / 8) return {};
    for (const Config& config : sample) {
      const Json request{{"do", "confirm"},
                         {"buffers", ruled.buffers().id},
                         {"runnable", ruled.runnable(config, true)},
                         {"dataset", Dataset::first}};
      if (trial_from(link.ask(request, ruled.deadline_s()), config).is_ok()) followers.push_back(config);
    }
  } catch (const MemoryTaken&) {
    throw;
  } catch (const Error&) {
    return {};  // It fails the checks that a reference must pass.
  }
  return followers;
}

}  // namespace

void check_baseline_is_not_outvoted(DeviceLink& link, CompilePool& pool, GpuProblem& home,
                                    std::span<const Trial> trials) {
  const Workload& workload = home.workload();
  if (oracle_of(workload.space()) != Oracle::baseline || workload.space().checker) return;
  std::vector<const Trial*> dissenters;
  std::size_t voters = 1;
  const std::optional<Config> baseline = workload.baseline();
  for (const Trial& trial : trials) {
    if (trial.config == baseline) continue;
    if (trial.outcome == Outcome::wrong) dissenters.push_back(&trial);
    if (trial.outcome == Outcome::wrong || trial.is_ok()) ++voters;
  }
  if (2 * dissenters.size() <= voters) return;
  std::vector<Config> sample;
  const std::size_t sampled = std::min(dissenters.size(), most_sampled);
  for (std::size_t i = 0; i < sampled; ++i) sample.push_back(dissenters[i * dissenters.size() / sampled]->config);
  const std::size_t rivals = std::min(sampled, most_rivals);
  for (std::size_t i = 0; i < rivals; ++i) {
    const Config& rival = sample[i * sampled / rivals];
    const std::vector<Config> followers = followers_of(rival, sample, link, pool, home);
    if (followers.size() < 2 || 2 * followers.size() * dissenters.size() <= voters * sampled) continue;
    std::vector<std::string> names;
    for (const Config& config : std::span(followers).first(std::min(followers.size(), most_named)))
      names.push_back(to_string(config));
    const Trial& first = **std::ranges::find(dissenters, rival, &Trial::config);
    throw job_error(
        "{}: nothing is stored, since the baseline {} may be wrong: {} other variants agree with each other against it "
        "({}{}). "
        "With the baseline's answer as the expected one, {}. Give the space a 'reference', or name another 'baseline'",
        workload.space().path.string(), to_string(*baseline), followers.size(), fmt::join(names, "; "),
        followers.size() > most_named ? "; ..." : "", first.detail);
  }
}

}  // namespace memtune
