#include "measure/confirmation.h"

#include <algorithm>

#include "checks/buffer_rules.h"
#include "formats/catalog.h"
#include "measure/size_trials.h"

namespace memtune {
namespace {

std::vector<Dataset> further_datasets(GpuProblem& home) {
  std::vector<Dataset> datasets{Dataset::upper_half, Dataset::wide};
  const std::vector<std::int64_t>& untouched = home.buffers().facts.untouched;
  for (std::size_t i = 0; i < untouched.size(); ++i) {
    const Buffer& buffer = home.workload().buffers()[i];
    if (!is_output(buffer.role) || untouched[i] < checked_elements(buffer)) continue;
    // Nothing has been seen of this output so far.
    datasets.insert(datasets.end(), {Dataset::small, Dataset::vast});
    break;
  }
  return datasets;
}

std::map<std::string, std::int64_t> unwritten_elements(GpuProblem& home) {
  std::map<std::string, std::int64_t> counts;
  const std::vector<std::int64_t>& untouched = home.buffers().facts.untouched;
  for (std::size_t i = 0; i < untouched.size(); ++i) {
    const Buffer& buffer = home.workload().buffers()[i];
    const std::int64_t gaps = buffer.elements() - buffer.elements_in_use();
    if (buffer.role == Role::out && untouched[i] > gaps) counts[buffer.name] = untouched[i] - gaps;
  }
  return counts;
}

// Some findings condemn more than one variant.
void blame_the_space(const Workload& workload, const VariantReport& report, bool is_oracle) {
  const std::string space = workload.space().path.string();
  const std::string variant = to_string(report.trial.config);
  // It ran at the usual alignment, so the variant is sound and the space's claim is not. Many more would fault alike.
  if (report.cause == VariantReport::Cause::misalignment)
    throw input_error("{}: {} faults on buffers that have only the 'align' stated for them", space, variant);
  if (is_oracle && report.cause == VariantReport::Cause::stray_access)
    throw stray_reference_error(workload, report.trial.detail);
  if (is_oracle && report.cause == VariantReport::Cause::race) {
    throw job_error(
        "{}: the baseline {} gives the answers, and {}; mend it, or name another 'baseline' or a 'reference'", space,
        variant, report.trial.detail);
  }
}

// A built-in's baseline serves even where nothing is tuned, on the strength of the built-in's own tests. The further
// checks take as long as a hundred calls, so one that loses and is this slow gets them at small sizes only.
constexpr double slow_baseline_us = 10'000;

bool is_slow_known_baseline(const Workload& workload, const Trial& trial, const Config& winner) {
  return is_builtin(workload.space()) && trial.config == workload.baseline() && trial.config != winner &&
         trial.time_us > slow_baseline_us;
}

// The watched builds are assembled while the variants' own code is verified.
std::vector<VariantReport> examine_at_home(Examiner& examiner, GpuProblem& home, std::span<const Config> configs) {
  std::vector<VariantReport> reports =
      examiner.examine(home, configs, {Watching::none, {Dataset::second, Dataset::first}});
  const auto goes_on = [&](const VariantReport& report) {
    return report.trial.is_ok() && !is_slow_known_baseline(home.workload(), report.trial, configs[0]);
  };
  std::vector<Config> survivors;
  for (const VariantReport& report : reports) {
    if (goes_on(report)) survivors.push_back(report.trial.config);
  }
  std::vector<VariantReport> further =
      examiner.examine(home, survivors, {Watching::bounds_and_races, further_datasets(home)});
  auto next = further.begin();
  for (VariantReport& report : reports) {
    if (!goes_on(report)) continue;
    if (next->trial.is_ok()) next->trial = report.trial;
    report = std::move(*next++);
  }
  return reports;
}

std::vector<Confirmation> confirm_on_own_data(DeviceLink& link, CompilePool& pool, WatchedBuilds& watched,
                                              GpuProblem& home, std::span<const Config> configs) {
  const Workload& workload = home.workload();
  const Oracle oracle = oracle_of(workload.space());
  Examiner examiner(link, watched);
  if (const auto reference = home.reference()) watched.request(*reference);
  const Json drawn = link.ask({{"do", "draw"}, {"buffers", home.buffers().id}}, home.deadline_s());
  if (drawn.contains("fault"))
    throw job_error("the {} failed on fresh data: {}", judge_name(workload.space()),
                    drawn.at("detail").get<std::string>());

  const std::vector<VariantReport> reports = examine_at_home(examiner, home, configs);
  if (oracle == Oracle::reference && !workload.has_callers_answers()) {
    if (const auto stray_access = examiner.stray_access_of(*home.reference(), home.buffers().id, home.deadline_s()))
      throw stray_reference_error(workload, *stray_access);
  }
  const std::optional<Config> baseline = workload.baseline();
  std::vector<SizeCandidate> candidates;
  for (const VariantReport& report : reports) {
    const bool is_baseline = report.trial.config == baseline;
    blame_the_space(workload, report, is_baseline && oracle == Oracle::baseline && !workload.has_callers_answers());
    Confirmation confirmation{.trial = report.trial, .unwritten = unwritten_elements(home)};
    confirmation.trial.time_us = 0;
    if (is_baseline && report.cause == VariantReport::Cause::stray_access)
      confirmation.trial.detail += "; that buffer's count may be short";
    if (report.why_unwatched && !is_baseline)
      confirmation.restriction = "it could not be checked for races and stray accesses: " + *report.why_unwatched;
    candidates.push_back({std::move(confirmation), is_baseline, report.was_watched_in_part,
                          !is_slow_known_baseline(workload, report.trial, configs[0])});
  }
  if (!workload.data()) try_other_sizes(link, pool, examiner, home, candidates);
  std::vector<Confirmation> confirmations;
  for (SizeCandidate& candidate : candidates) confirmations.push_back(std::move(candidate.confirmation));
  return confirmations;
}

// Only a caller's answers can show that the space's own judge is wrong.
std::optional<std::string> flaw_of_judge(DeviceLink& link, CompilePool& pool, GpuProblem& home) {
  if (!home.workload().has_callers_answers()) return std::nullopt;
  const Workload plain = home.workload().at(home.workload().problem());
  const std::optional<PendingVariant> judge = submit_reference(pool, plain);
  if (!judge) return std::nullopt;
  Runnable runnable = collect_reference(pool, plain, *judge);
  const Space& space = plain.space();
  runnable.call = home.workload().call(space.reference ? *space.reference : space.kernel, judge->config);
  const Trial trial = trial_from(
      link.ask({{"do", "screen"}, {"buffers", home.buffers().id}, {"runnable", runnable}}, home.deadline_s()), {});
  if (trial.is_ok()) return std::nullopt;
  return fmt::format("the {} would judge it at other sizes, and disagrees with your answer: {}", judge_name(space),
                     trial.detail);
}

// A caller's data is one sample, and what is stored serves all data. So those that pass on it are confirmed on the
// space's fills as well, which can also be drawn at other sizes.
std::vector<Confirmation> confirm_on_both(DeviceLink& link, CompilePool& pool, WatchedBuilds& watched, GpuProblem& home,
                                          std::span<const Config> configs) {
  std::vector<Confirmation> confirmations = confirm_on_own_data(link, pool, watched, home, configs);
  std::vector<Config> survivors;
  for (const Confirmation& each : confirmations) {
    if (each.trial.is_ok()) survivors.push_back(each.trial.config);
  }
  std::optional<std::string> obstacle = flaw_of_judge(link, pool, home);
  std::vector<Confirmation> on_fills;
  try {
    GpuProblem plain(link, pool, home.workload().at(home.workload().problem()),
                     {.timeout_s = home.settings_elsewhere().timeout_s});
    if (!obstacle && !survivors.empty()) on_fills = confirm_on_own_data(link, pool, watched, plain, survivors);
  } catch (const MemoryTaken&) {
    throw;
  } catch (const Error& error) {
    if (error.code() == ExitCode::no_gpu) throw;
    obstacle = fmt::format("it cannot be tried on the space's fills: {}", error.what());
  }
  auto next = on_fills.begin();
  for (Confirmation& each : confirmations) {
    if (!each.trial.is_ok()) continue;
    if (obstacle && each.trial.config != home.workload().baseline()) each.restriction = obstacle;
    if (obstacle) continue;
    each = std::move(*next++);
    if (!each.trial.is_ok()) each.trial.detail = "right on your data, but on the space's fills " + each.trial.detail;
  }
  return confirmations;
}

}  // namespace

std::vector<Confirmation> confirm_variants(DeviceLink& link, CompilePool& pool, WatchedBuilds& watched,
                                           GpuProblem& home, std::span<const Config> configs) {
  return (home.workload().data() ? confirm_on_both : confirm_on_own_data)(link, pool, watched, home, configs);
}

}  // namespace memtune
