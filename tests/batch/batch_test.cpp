#include "batch/batch.h"

#include <atomic>

#include "base/error.h"
#include "batch/batch_project.h"
#include "measure/replay_measurer.h"

namespace memtune {
namespace {

constexpr const char* three_sizes = "budget: 20\nkernels: {kernel: k.yaml, sizes: {n: [100, 200, 400]}}";

std::vector<BatchDevice> made_up(std::size_t count = 1) { return replayed_devices("made-up", count, 0); }

BatchReport run_plan(const BatchProject& project, const std::vector<BatchDevice>& devices = made_up(),
                     const BatchOptions& options = {}) {
  return run_batch(read_plan(project.plan_path), devices, project.store, options);
}

std::string reasons_for(const BatchProject& project, const std::vector<BatchDevice>& devices = made_up()) {
  std::string text;
  for (const JobReport& job : survey_batch(read_plan(project.plan_path), devices, project.store, {}).jobs)
    text += job.reason + "; ";
  return text;
}

// Its best variant is A=5 B=4 C=3, which a search of a few trials does not come upon.
Trial needle_trial(const Workload& /*workload*/, const Config& config) {
  return {config, Outcome::ok, to_string(config) == "A=5 B=4 C=3" ? 1.0 : 10.0};
}

struct WatchedMeasurer : ReplayMeasurer {
  bool is_disturbed = false;

  WatchedMeasurer(const std::string& model, Answers answers) : ReplayMeasurer(model, std::move(answers), 0) {}
  std::set<Flag> take_disturbances() override {
    return is_disturbed ? std::set{Flag::other_process} : std::set<Flag>();
  }
};

BatchDevice device_of(WatchedMeasurer measurer, std::size_t lanes = 1) {
  return {"scripted", measurer.gpu(), measurer.environment(), true, [=](Overlap, const std::function<bool()>&) {
            BatchDevice::Measurers measurers;
            while (measurers.size() < lanes) measurers.push_back(std::make_unique<WatchedMeasurer>(measurer));
            return measurers;
          }};
}

}  // namespace

TEST_CASE("a batch does only what is missing, stale, disturbed or from another driver") {
  const BatchProject project(three_sizes);
  CHECK(reasons_for(project) == "missing; missing; missing; ");
  CHECK(!exists(project.store.folder()));
  CHECK(run_plan(project).count(JobStatus::done) == 3);

  std::vector<BatchDevice> untouchable = made_up();
  untouchable[0].open = nullptr;
  CHECK(run_plan(project, untouchable).count(JobStatus::skipped) == 3);

  std::vector<Result> results = project.store.list().results;
  CHECK(results[0].subject.replayed);
  results[0].flags = {Flag::clocks_dipped};
  results[1].subject.environment.driver = "1.0";
  results[2].subject.environment.memtune = "0.0.1";
  for (const Result& result : results) project.store.save(result);
  CHECK(reasons_for(project) == "disturbed when it was measured; measured with driver 1.0; up to date; ");
  CHECK(run_plan(project).count(JobStatus::done) == 2);
  CHECK(reasons_for(project) == "up to date; up to date; up to date; ");
  CHECK(run_plan(project, made_up(), {.fresh = true}).count(JobStatus::done) == 3);

  project.write_kernel("k", "constraints: [A < 5]");
  CHECK_CONTAINS(reasons_for(project), "stale");
  CHECK(run_plan(project).count(JobStatus::done) == 3);
}

TEST_CASE("a job that stays disturbed is reported, and the next batch measures it again") {
  const BatchProject project(three_sizes);
  WatchedMeasurer measurer("a", needle_trial);
  measurer.is_disturbed = true;
  CHECK_CONTAINS(run_plan(project, {device_of(measurer)}).jobs[0].warning, "the next batch measures it again");
  measurer.is_disturbed = false;
  const BatchReport clean = run_plan(project, {device_of(measurer)});
  CHECK(clean.count(JobStatus::done) == 3);
  CHECK(clean.jobs[0].resumed == 0);
  measurer.is_disturbed = true;
  CHECK_CONTAINS(run_plan(project, {device_of(measurer)}, {.fresh = true}).jobs[0].warning,
                 "the earlier result is kept");
  CHECK(!project.store.list().results[0].is_disturbed());
}

TEST_CASE("searches start from the leaders of other sizes, other GPUs, and types of the same size") {
  const BatchProject project("strategy: exhaustive\nkernels: {kernel: k.yaml, sizes: {n: 400}}");
  const auto times_on = [&](const std::string& model) {
    std::multiset<double> times;
    for (const JobReport& job : run_plan(project, {device_of({model, needle_trial})}).jobs) times.insert(job.time_us);
    return times;
  };
  CHECK(times_on("a") == std::multiset{1.0});
  project.folder.write("plan.yaml", "budget: 4\nkernels: {kernel: k.yaml, sizes: {n: [100, 200, 400]}}");
  CHECK(times_on("a") == std::multiset{1.0, 1.0, 1.0});
  CHECK(times_on("b") == std::multiset{1.0, 1.0, 1.0});
  project.folder.write("plan.yaml", "budget: 4\nkernels: {kernel: k.yaml, types: [i32, u8]}");
  CHECK(times_on("a") == std::multiset{1.0, 10.0});
}

TEST_CASE("identical devices share the jobs, and find what one would") {
  const std::string plan = R"(
budget: 10
kernels:
  - {kernel: k.yaml, types: [f32, u8], sizes: &sizes {n: {from: 1, to: 20, step: 1}}}
  - {kernel: copy, sizes: *sizes}
)";
  const BatchProject alone(plan);
  const BatchProject shared(plan);
  const BatchProject sharded(plan);
  const BatchReport one = run_plan(alone);
  const BatchReport four = run_plan(shared, made_up(4));
  for (const std::size_t index : {1, 0}) run_plan(sharded, made_up(), {.shard = {index, 2}});
  CHECK(four.count(JobStatus::done) == 60);
  CHECK(standings_in(shared.store) == standings_in(alone.store));
  CHECK(standings_in(sharded.store) == standings_in(alone.store));
  CHECK((logged_trials(shared.store) == logged_trials(alone.store)));
  CHECK(*four.simulated_s <= 0.3 * *one.simulated_s);
  CHECK(*four.simulated_s >= 0.25 * *one.simulated_s);
}

TEST_CASE("each model gets every job, also where jobs overlap on it") {
  const BatchProject project(three_sizes);
  const BatchReport report = run_plan(project, {device_of({"a", needle_trial}, 3), device_of({"b", needle_trial})});
  CHECK(report.count(JobStatus::done) == 6);
  CHECK(project.store.list().results.size() == 6);
}

TEST_CASE("jobs overlap only where there is room, and no budget of time") {
  const auto overlap_at = [](const std::string& plan) {
    std::vector<BatchDevice> devices = made_up();
    std::size_t asked = 0;
    devices[0].open = [&](Overlap overlap, const std::function<bool()>&) -> BatchDevice::Measurers {
      asked = overlap.within(80.0 * gibibyte);
      throw job_error("that is all");
    };
    run_plan(BatchProject(plan), devices);
    return asked;
  };
  CHECK(overlap_at("kernels: {kernel: k.yaml, sizes: {n: [1, 2, 3, 4]}}") == 4);
  CHECK(overlap_at("kernels: {kernel: k.yaml, sizes: {n: [1, 2, 3, 4e9]}}") == 1);
  CHECK(overlap_at("kernels: {kernel: k.yaml, sizes: {n: [1, 2, 3, 4]}, budget: 1s}") == 1);
  CHECK(overlap_at("kernels: k.yaml") == 1);
}

TEST_CASE("a failed job and a damaged result stop nothing else") {
  const BatchProject project(three_sizes);
  project.write_kernel("k", "constraints: [n != 200]");
  BatchReport report = run_plan(project);
  CHECK(report.count(JobStatus::done) == 2);
  CHECK_CONTAINS(report.jobs[1].reason, "no variant is left");

  const Path damaged = project.store.result_path(project.store.list().results[0].subject);
  replace_file(damaged, "{");
  project.write_kernel("k");
  report = run_plan(project);
  CHECK(report.count(JobStatus::done) == 2);
  CHECK_CONTAINS(report.jobs[0].reason, "move it away");
  CHECK(read_file(damaged) == "{");
}

TEST_CASE("the jobs of a lost or busy device go to another") {
  const BatchProject project(three_sizes);
  std::atomic<bool> has_failed = false;
  const BatchDevice lost = device_of({"a", [&](const Workload&, const Config&) -> Trial {
                                        has_failed = true;
                                        has_failed.notify_all();
                                        throw Error(ExitCode::no_gpu, "it fell off the bus");
                                      }});
  const BatchReport hopeless = run_plan(project, {lost});
  CHECK(hopeless.count(JobStatus::failed) == 3);
  CHECK_CONTAINS(hopeless.jobs[2].reason, "fell off the bus");

  has_failed = false;
  BatchDevice busy = lost;
  busy.open = [](Overlap, const std::function<bool()>& keep_waiting) {
    while (keep_waiting()) {
    }
    return BatchDevice::Measurers();
  };
  const BatchDevice sound = device_of({"a", needle_trial});
  BatchDevice late = sound;
  late.open = [&](Overlap overlap, const std::function<bool()>& keep_waiting) {
    has_failed.wait(false);
    return sound.open(overlap, keep_waiting);
  };
  std::string notices;
  const BatchOptions options{.on_notice = [&](const std::string& notice) { notices += notice; }};
  CHECK(run_plan(project, {busy, lost, late}, options).count(JobStatus::done) == 3);
  CHECK_CONTAINS(notices, "in use by another memtune");
  CHECK_CONTAINS(notices, "cannot be used: it fell off the bus");
}

}  // namespace memtune
