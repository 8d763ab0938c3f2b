// Whole runs with real compiles, on the stand-in for a GPU.
#include <boost/algorithm/string/replace.hpp>
#include <functional>
#include <set>

#include "formats/catalog.h"
#include "measure/compile_stage.h"
#include "results/trial_log.h"
#include "space/problem.h"
#include "summary/tuning_summary.h"
#include "support/stand_in_gpu.h"
#include "tuning/exact_leaders.h"
#include "tuning/finals.h"

namespace memtune {
namespace {

// Where the condition holds, it takes a minute or so to compile.
void add_endless_variant(const StandInProject& project, const std::string& condition = "BLOCK == 64") {
  project.folder.write("k.cu", read_file(project.folder / "k.cu") + "\n#if " + condition + R"(
    __device__ __noinline__ float endless(float value, const float* data, int n) {
      #pragma unroll
      for (int i = 0; i < 700; ++i) value = sinf(value + i) + data[(threadIdx.x + i) % n];
      #pragma unroll
      for (int i = 0; i < 700; ++i) value = cosf(value + i) + data[(threadIdx.x + i) % n];
      #pragma unroll
      for (int i = 0; i < 700; ++i) value = tanf(value + i) + data[(threadIdx.x + i) % n];
      return value;
    }
    __device__ float (*keeps_it)(float, const float*, int) = endless;
    #endif
  )");
}

std::set<std::int64_t> blocks_timed_at_length(const StandInGpu& gpu) {
  std::set<std::int64_t> blocks;
  for (const Json& request : gpu.requests("time")) {
    for (const Json& runnable : request.at("runnables")) blocks.insert(block_of(runnable));
  }
  return blocks;
}

struct EmptyCache {
  StandInProject project;
  TempFolder cache;
  CompilePool pool{cache.path()};
  GpuMeasurer measurer{pool, {}};
  std::shared_ptr<const Space> space = open_space((project.folder / "k.yaml").string());
  Workload workload{space, make_problem(*space, {}), measurer.gpu()};
};

}  // namespace

TEST_CASE("at the end of a budget, a compile is abandoned and the best so far goes to the finals") {
  const StandInProject project({.times_us = {{64, 1.}, {128, 60.}}});
  add_endless_variant(project);
  const Tuning tuning = project.tune({.budget = {.time_s = 1}});
  CHECK(tuning.storage == Storage::stored);
  const std::vector<Trial> trials = read_trials(project.store, tuning.result.subject);
  REQUIRE_FALSE(trials.empty());
  for (const Trial& trial : trials) {
    CHECK(to_string(trial.config) != "BLOCK=64");
    CHECK(trial.compile_s > 0);
    CHECK(trial.gpu_s > 0);
  }
}

TEST_CASE("a leader whose exact build does not fit the budget gives way to one that is built, and is named") {
  const StandInProject project({.times_us = {{64, 1.}, {128, 60.}}});
  add_endless_variant(project, "BLOCK == 64 && !defined(__CUDACC_RTC__)");
  const Tuning tuning = project.tune({.budget = {.time_s = 5}});
  CHECK(tuning.storage == Storage::stored);
  CHECK(to_string(tuning.result.best.config) != "BLOCK=64");
  CHECK(to_string(tuning.unbuilt_leader.value().config) == "BLOCK=64");
  CHECK_CONTAINS(tuning_text(tuning, project.store), "BLOCK=64 took only 1 us");

  project.folder.write("plan.yaml", "budget: 2s\nkernels: {kernel: k.yaml, sizes: {n: 8192}}");
  const Finished batch = project.run({"batch", "plan.yaml"});
  CHECK_CONTAINS(batch.out + batch.err, "BLOCK=64 is faster, but its exact build did not fit");
}

TEST_CASE("a baseline that pins shut out does not stand in for a winner that is not built yet") {
  const StandInProject project;
  project.tune({.pinned = {{"BLOCK", 256}}});
  // No other test has built this one.
  project.folder.write("k.yaml", boost::replace_first_copy(read_file(project.folder / "k.yaml"), "[32,", "[96,"));
  const Tuning tuning = project.tune({.budget = {.time_s = 0.01}, .pinned = {{"BLOCK", 96}}});
  CHECK(to_string(tuning.result.best.config) == "BLOCK=96");
  CHECK(tuning.result.baseline);
}

TEST_CASE("once shortcuts are given up, finals with no time left wait for no runner-up's exact build") {
  const StandInProject project;
  add_endless_variant(project);
  CompilePool pool(shared_cubin_cache());
  GpuMeasurer measurer(pool, {});
  const auto space = open_space((project.folder / "k.yaml").string());
  const Workload workload(space, make_problem(*space, {}), measurer.gpu());
  measurer.begin(workload, CacheMode::cold);
  measurer.audit()->give_up("they differ");
  ExactLeaders exact(workload, measurer);
  const Entrants entrants{.leaders = {{{{"BLOCK", 32}}, Outcome::ok, 100.5}, {{{"BLOCK", 64}}, Outcome::ok, 101}},
                          .left_s = 1,
                          .patience = {0, 0}};
  CHECK(run_finals(workload, entrants, measurer, exact).ranking.size() == 1);
  CHECK_FALSE(blocks_timed_at_length(project.gpu).contains(64));
}

TEST_CASE_FIXTURE(EmptyCache, "a resumed run begins its leader's exact build before it searches") {
  const Config leader{{"BLOCK", 64}};
  Trial trial{leader, Outcome::ok, 1};
  TrialLog(project.store, subject_of(workload, CacheMode::cold, measurer)).append(trial);
  Build build = workload.build(space->kernel, leader);
  build.compiler = exact_compiler(*space);
  struct Stop {};
  struct StopsAtSearch : GpuMeasurer {
    using GpuMeasurer::GpuMeasurer;
    std::function<void()> look;
    std::unique_ptr<Screening> start_screening() override {
      look();
      throw Stop();
    }
  } stopping(pool, {});
  stopping.look = [&] { CHECK(pool.count_uncompiled({&build, 1}, workload.gpu().architecture()) == 0); };
  CHECK_THROWS_AS(tune(workload, {.budget = {.time_s = 1000}}, stopping, project.store), Stop);
}

TEST_CASE_FIXTURE(EmptyCache, "a retry that a search has abandoned holds back no trial of the next") {
  ShortcutAudit audit;
  const TrialSink sink = [](const Trial&) { return true; };
  CompileStage(pool, workload, CacheMode::cold, audit).hand_over({{{"BLOCK", 32}}, Outcome::wrong}, sink);
  CHECK(audit.review({{{"BLOCK", 64}}, Outcome::wrong}).to_retry.size() == 1);
}

TEST_CASE("an exact build that is wrong still shows that the source compiles") {
  ShortcutAudit audit;
  for (const std::int64_t block : {1, 2, 3})
    CHECK(audit.review({{{"BLOCK", block}}, Outcome::compile_failed}).stand.empty());
  const auto decision = audit.review({.config = {{"BLOCK", 1}}, .outcome = Outcome::wrong, .is_exact = true});
  CHECK(audit.disagreement());
  CHECK(decision.stand.size() == 1);
  CHECK(decision.to_retry == std::vector<Config>{{{"BLOCK", 3}}});
}

TEST_CASE("a header of the host's costs no shortcuts, and a missing one fails the variants that include it") {
  const StandInProject project;
  project.folder.write("k.cu",
                       "#include <strings.h>\n#ifndef __linux__\n#error unsupported\n#endif\n"
                       "#if BLOCK < 128\n#include <absent.h>\n#endif\n" +
                           read_file(project.folder / "k.cu"));
  const Finished finished = project.run({"check", "k.yaml"});
  CHECK_CONTAINS(finished.out, "2 of 4 compile");
  CHECK_CONTAINS(finished.out, "absent.h");
  CHECK(finished.out.find("exact builds") == std::string::npos);
}

TEST_CASE("a mistake in host code fails a check and a tuning, although shortcuts and the reference compile") {
  const StandInProject project;
  const std::string kernel = read_file(project.folder / "k.cu");
  project.folder.write("r.cu", kernel);
  project.folder.write("k.cu", kernel + "\nint main() { return undeclared; }\n");
  project.folder.write("k.yaml", read_file(project.folder / "k.yaml") +
                                     "\nreference: {source: r.cu, entry: k, launch: {grid: 1, block: 32}}\n");
  const Finished finished = project.run({"check", "k.yaml"});
  CHECK(finished.exit_code == 1);
  CHECK_CONTAINS(finished.err, "undeclared");
  CHECK_CONTAINS(error_of([&] { project.tune(); }), "undeclared");
}

TEST_CASE("failed shortcuts that come at once are sampled like any others, and the baseline is among the sample") {
  ShortcutAudit audit;
  audit.expect_to_work({{"BLOCK", 6}});
  std::vector<std::int64_t> retried;
  for (std::int64_t block = 1; block <= 9; ++block) {
    if (!audit.review({{{"BLOCK", block}}, Outcome::wrong}).to_retry.empty()) retried.push_back(block);
  }
  CHECK(retried == std::vector<std::int64_t>{1, 2, 4, 6, 8});
  for (const std::int64_t block : retried) {
    const auto decision = audit.review({.config = {{"BLOCK", block}}, .outcome = Outcome::wrong, .is_exact = true});
    CHECK(decision.stand.size() == (block == 8 ? 5 : 1));
  }
  CHECK_FALSE(audit.disagreement());
}

TEST_CASE_FIXTURE(EmptyCache, "the baseline's exact build goes on when it falls behind the leaders") {
  const Config baseline = workload.baseline().value();
  ExactLeaders exact(workload, measurer);
  exact.build_in_any_case(baseline);
  exact.note({.config = baseline, .time_us = 100});
  for (std::int64_t block = 1; block <= 8; ++block) exact.note({.config = {{"BLOCK", block}}, .time_us = 10});
  while (pool.events() == 0) pool.wait_for_event(0, 1);
  CHECK(exact.is_built(baseline));
}

TEST_CASE("check keeps a budget of time too") {
  const StandInProject project;
  add_endless_variant(project);
  const Finished finished = project.run({"check", "k.yaml", "--budget", "1s"});
  CHECK(finished.exit_code == 0);
  CHECK_CONTAINS(finished.out, "of a sample of");
}

TEST_CASE("clear losers are not timed again, and a slow baseline keeps its time from the search") {
  const StandInProject project({.times_us = {{32, 10.}, {64, 21.}, {128, 15.}, {256, 1e5}}});
  const Result result = project.tune().result;
  CHECK(to_string(result.best.config) == "BLOCK=32");
  CHECK(to_string(result.runners_up.at(0).config) == "BLOCK=128");
  CHECK(result.baseline->time_us == 1e5);
  CHECK_FALSE(blocks_timed_at_length(project.gpu).contains(64));
}

}  // namespace memtune
