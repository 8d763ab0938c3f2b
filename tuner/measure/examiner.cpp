#include "measure/examiner.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/names.h"
#include "ptx/code_summary.h"
#include "space/reference_config.h"

namespace memtune {
namespace {

// A watch is up to eight calls, each several times slower than the variant's own.
constexpr double watch_deadline_factor = 5;
// For a reference that has already failed, so that nothing is known of its time.
constexpr double blame_deadline_s = 60;

}  // namespace

std::optional<std::string> Examiner::stray_access_of(const Runnable& reference, int buffers, double deadline_s,
                                                     Dataset dataset) {
  Runnable watched;
  try {
    watched = watched_.get(reference);
  } catch (const Error&) {
    return std::nullopt;
  }
  const WatchOrder order{.dataset = dataset, .is_reference = true};
  const Json reply = link_.ask({{"do", "watch"}, {"buffers", buffers}, {"runnable", watched}, {"order", order}},
                               watch_deadline_factor * deadline_s);
  return reply.value("report", WatchReport{}).stray_access;
}

bool Examiner::load(GpuProblem& problem, Dataset dataset) {
  if (dataset == Dataset::first) return true;
  // A kernel may index by its inputs' values, and these leave the range that it was seen to handle.
  const bool leaves_range = dataset != Dataset::second && dataset != Dataset::upper_half;
  const auto reference = leaves_range ? problem.reference() : std::nullopt;
  if (reference && stray_access_of(*reference, problem.buffers().id, problem.deadline_s(), dataset)) return false;
  const Json reply =
      link_.ask({{"do", "load"}, {"buffers", problem.buffers().id}, {"dataset", dataset}}, problem.deadline_s());
  if (reply.contains("fault") && dataset == Dataset::second)
    throw job_error("the {} failed on fresh data: {}", judge_name(problem.workload().space()),
                    reply.at("detail").get<std::string>());
  return reply.value("is_loaded", !reply.contains("fault"));
}

void Examiner::watch(GpuProblem& problem, const Runnable& runnable, Watching watching, VariantReport& report) {
  Runnable watched;
  try {
    watched = watched_.get(runnable);
  } catch (const Error& error) {
    report.why_unwatched = error.what();
    return;
  }
  const WatchOrder order{.seeks_races = watching == Watching::bounds_and_races};
  const Json reply =
      link_.ask({{"do", "watch"}, {"buffers", problem.buffers().id}, {"runnable", watched}, {"order", order}},
                watch_deadline_factor * problem.deadline_s());
  if (reply.contains("fault")) {
    Trial fault = trial_from(reply, report.trial.config);
    if (fault.outcome == Outcome::crashed) {
      report.trial = std::move(fault);
      report.trial.detail += " (in its watched build)";
      if (reply.value("misaligned", false)) report.cause = VariantReport::Cause::misalignment;
    } else {
      report.why_unwatched = "its watched build does not run: " + fault.detail;
    }
    return;
  }
  const WatchReport seen = reply.value("report", WatchReport{});
  report.was_watched_in_part = seen.ran_out_of_time;
  if (!seen.stray_access && !seen.race) return;
  report.cause = seen.race ? VariantReport::Cause::race : VariantReport::Cause::stray_access;
  report.trial = {report.trial.config, Outcome::wrong, 0, seen.race ? *seen.race : *seen.stray_access};
  if (seen.race && CodeSummary(read_file(Path(runnable.module).replace_extension(".ptx"))).reads_clock())
    report.trial.detail.insert(0, "its answer follows the clock that it reads, or else ");
}

void Examiner::confirm(GpuProblem& problem, const Runnable& runnable, Dataset dataset, VariantReport& report) {
  const Json reply =
      link_.ask({{"do", "confirm"}, {"buffers", problem.buffers().id}, {"runnable", runnable}, {"dataset", dataset}},
                problem.deadline_s());
  report.trial = trial_from(reply, report.trial.config);
  if (reply.value("misaligned", false)) report.cause = VariantReport::Cause::misalignment;
}

std::vector<VariantReport> Examiner::examine(GpuProblem& problem, std::span<const Config> configs,
                                             const ExaminationPlan& plan) {
  std::vector<VariantReport> reports;
  std::vector<Runnable> runnables;
  for (BuiltVariant& built : problem.exact_builds(configs)) {
    if (!built.failure) watched_.request(built.runnable);
    reports.push_back({built.failure.value_or(Trial{configs[reports.size()]})});
    runnables.push_back(std::move(built.runnable));
  }
  const auto for_each_survivor = [&](const auto& check) {
    for (std::size_t i = 0; i < reports.size(); ++i) {
      if (reports[i].trial.is_ok()) check(runnables[i], reports[i]);
    }
  };
  if (plan.watching != Watching::none)
    for_each_survivor(
        [&](const Runnable& runnable, VariantReport& report) { watch(problem, runnable, plan.watching, report); });
  for (const Dataset dataset : plan.datasets) {
    if (std::ranges::none_of(reports, &Trial::is_ok, &VariantReport::trial) || !load(problem, dataset)) continue;
    for_each_survivor(
        [&](const Runnable& runnable, VariantReport& report) { confirm(problem, runnable, dataset, report); });
  }
  return reports;
}

Error stray_reference_error(const Workload& workload, const std::string& stray_access) {
  const Space& space = workload.space();
  const Call call = workload.call(space.reference ? *space.reference : space.kernel, config_for_reference(workload));
  std::vector<std::string> launches;
  for (const Launch& launch : call.launches) {
    const auto threads = [&](int axis) { return launch.grid[axis] * launch.block[axis]; };
    if (launch.zeroes >= 0) continue;
    launches.push_back(with_commas(threads(0)));
    for (int axis = 1; axis < 3; ++axis) {
      if (threads(axis) * threads(2) > 1) launches.back() += " x " + with_commas(threads(axis));
    }
  }
  return job_error(
      "{}: at {} the {} {}; that buffer's count may be short, or else the grid of {} threads is too large for a kernel "
      "that lacks a bounds check",
      space.path.string(), to_string(workload.problem()), judge_name(space), stray_access, fmt::join(launches, " or "));
}

void blame_stray_reference(DeviceLink& link, const Workload& workload, BuffersSpec spec) {
  if (!spec.reference) return;
  spec.verifies = false;
  spec.is_timed = false;
  std::optional<std::string> stray_access;
  try {
    const int buffers = link.open(spec, blame_deadline_s, WhenShort::give_up).id;
    const std::shared_ptr<void> close(nullptr, [&](void* /*nothing*/) { link.close(buffers); });
    WatchedBuilds watched;
    stray_access =
        Examiner(link, watched).stray_access_of(*spec.reference, buffers, blame_deadline_s / watch_deadline_factor);
  } catch (const Error&) {
    return;  // The first failure is the one to report.
  }
  if (stray_access) throw stray_reference_error(workload, *stray_access);
}

}  // namespace memtune
