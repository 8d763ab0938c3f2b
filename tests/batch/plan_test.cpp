#include "batch/plan.h"

#include "batch/batch_project.h"
#include "batch/queue.h"
#include "formats/catalog.h"
#include "space/problem.h"
#include "tuning/warm_starts.h"

namespace memtune {
namespace {

std::string problems_in(const std::string& text) {
  std::string list;
  for (const Job& job : read_plan(BatchProject(text).plan_path).jobs) {
    list += list.empty() ? "" : "; ";
    for (const auto& [name, value] : job.problem) list += to_string(value) + " ";
    list += job.cache == CacheMode::cold ? "cold" : "warm";
  }
  return list;
}

std::string sizes_in(const std::string& sizes) { return problems_in("kernels: {kernel: copy, sizes: " + sizes + "}"); }

}  // namespace

TEST_CASE("a plan gives sizes as lists, ranges and products") {
  CHECK(problems_in("kernels: [k.yaml, copy]") == "8 1 f32 cold; 16777216 cold");
  CHECK(sizes_in("{n: [1e3, 2**4, 1_024]}") == "1000 cold; 16 cold; 1024 cold");
  CHECK(sizes_in("{n: {from: 3, to: 27, times: 3}}") == "3 cold; 9 cold; 27 cold");
  CHECK(sizes_in("{n: [7, {from: 10, to: 29, step: 10}]}") == "7 cold; 10 cold; 20 cold");
  CHECK(sizes_in("{n: {from: 2**62, to: 2**62 + 1, times: 4}}") == "4611686018427387904 cold");
  CHECK(problems_in("kernels: {kernel: k.yaml, sizes: [{n: [1, 2], m: [3, 4]}, {n: 5}]}") ==
        "1 3 f32 cold; 1 4 f32 cold; 2 3 f32 cold; 2 4 f32 cold; 5 1 f32 cold");
  CHECK(problems_in("cache: [cold, warm]\nkernels: {kernel: k.yaml, types: [float, u8]}") ==
        "8 1 f32 cold; 8 1 f32 warm; 8 1 u8 cold; 8 1 u8 warm");
}

TEST_CASE("a kernel's settings override the plan's, and a later listing an earlier one") {
  const BatchProject project(R"(
budget: 30s
strategy: random
seed: 4
kernels:
  - {kernel: k.yaml, sizes: {n: [1, 2]}}
  - {kernel: ./k.yaml, sizes: {n: 2}, budget: 50, strategy: guided}
)");
  const Plan plan = read_plan(project.plan_path);
  REQUIRE(plan.jobs.size() == 2);
  CHECK(plan.jobs[0].budget.time_s == 30);
  CHECK(plan.jobs[0].strategy == StrategyKind::random);
  CHECK(plan.jobs[1].budget.evaluations == 50);
  CHECK(!plan.jobs[1].budget.time_s);
  CHECK(plan.jobs[1].strategy == StrategyKind::guided);
  CHECK(plan.jobs[1].seed == 4);
}

TEST_CASE("a mistake in a plan is named, with its place") {
  const std::pair<std::string, std::string> cases[] = {
      {"", "'kernels' is missing"},
      {"kernels: []", "a value is missing"},
      {"kernel: {source: k.cu}", "this is no plan"},
      {"kernels: [transpos]", "did you mean 'transpose'"},
      {"kernels: [gone.yaml]", "cannot read"},
      {"kernels: {kernel: copy, size: 4}", "did you mean 'sizes'"},
      {"kernels: {kernel: copy, sizes: [4, 8]}", "a size needs its name"},
      {"kernels: {kernel: copy, sizes: {m: 4}}", "copy has no size 'm'"},
      {"kernels: {kernel: copy, sizes: {n: []}}", "a value is missing"},
      {"kernels: {kernel: copy, sizes: {n: 0}}", "at least 1"},
      {"kernels: {kernel: copy, sizes: {n: 4, 8}}", "a list needs [brackets]"},
      {"kernels: {kernel: copy, sizes: {n: [1,048,576]}}", "commas separate sizes"},
      {"kernels: {kernel: copy, sizes: {n: {from: 1, to: 9}}}", "either 'step' or 'times'"},
      {"kernels: {kernel: copy, sizes: {n: {from: 1, to: 9, times: 1}}}", "at least 2"},
      {"kernels: {kernel: copy, sizes: {n: {from: 9, to: 1, step: 1}}}", "the range is empty"},
      {"kernels: {kernel: copy, sizes: {n: {from: 1, to: 1e15, step: 1}}}", "over 10,000 jobs"},
      {"kernels: {kernel: k.yaml, sizes: {n: &r {from: 1, to: 999, step: 1}, m: *r}}", "over 10,000 jobs"},
      {"kernels: {kernel: copy, types: f32}", "no choice of element type"},
      {"kernels: {kernel: k.yaml, types: f64}", "'f64' is not a value"},
      {"kernels: {kernel: k.yaml, types: u8, sizes: {dtype: f32}}", "has given 'dtype' already"},
      {"kernels: {kernel: copy, cache: hot}", "unknown cache mode"},
      {"kernels: {kernel: copy, budget: soon}", "neither a positive count"},
      {"kernels: {kernel: copy, seed: -1}", "whole number from 0"},
      {"kernels: [k.yaml, other/k.yaml]", "both named 'k'"},
  };
  const BatchProject project("");
  project.write_kernel("k", "constraints: [A < 5]", "other");
  for (const auto& [text, expected] : cases) {
    const Path path = project.folder.write("plan.yaml", text);
    const std::string error = error_of([&] { read_plan(path); });
    CHECK_CONTAINS(error, expected);
    CHECK_CONTAINS(error, "plan.yaml");
  }
}

TEST_CASE("shards part a plan, and no job waits for one in another shard") {
  const BatchProject project("kernels: {kernel: k.yaml, types: [f32, u8], sizes: {n: {from: 1, to: 70, step: 1}}}");
  const Plan plan = read_plan(project.plan_path);
  CHECK(plan.groups == 4);
  std::multiset<std::size_t> all;
  for (std::size_t index = 0; index < 2; ++index) {
    const std::vector<std::size_t> jobs = jobs_of(plan, {index, 2});
    CHECK(jobs.size() == 70);
    all.insert(jobs.begin(), jobs.end());
    for (const std::size_t job : jobs) CHECK(std::ranges::includes(jobs, plan.jobs[job].before));
  }
  CHECK(all.size() == 140);
  CHECK(std::ranges::adjacent_find(all) == all.end());
  CHECK(jobs_of(plan, {7, 8}).empty());
  CHECK_CONTAINS(error_of([] { parse_shard("3/3"); }), "from 0 to N - 1");
}

TEST_CASE("a small budget waits for the full search of its shape at a type of the same size") {
  const BatchProject project(R"(kernels:
  - {kernel: transpose, types: [i32, u32], budget: 24, sizes: {n: [512, 2048, 8192]}}
  - {kernel: transpose, types: f32, sizes: {n: [256, 512, 1024, 2048, 8192]}}
)");
  const Plan plan = read_plan(project.plan_path);
  const auto is_brief = [](const Job& job) { return job.budget.is_set(); };
  CHECK(std::ranges::any_of(plan.jobs, is_brief));
  for (const Job& job : plan.jobs) {
    if (!is_brief(job)) continue;
    CHECK(std::ranges::any_of(job.before, [&](std::size_t other) {
      return !is_brief(plan.jobs[other]) && with_type_sizes(plan.jobs[other].problem) == with_type_sizes(job.problem);
    }));
  }
}

TEST_CASE("the shipped plan covers the built-ins, and can keep four devices busy") {
  const Plan plan = read_plan(shipped_plan_path());
  CHECK(plan.jobs.size() >= 150);
  const auto count = [&](const std::string& kernel, const Bindings& part) {
    return std::ranges::count_if(
        plan.jobs, [&](const Job& job) { return job.space->name == kernel && job.problem.with(part) == job.problem; });
  };
  for (const std::string& kernel : builtin_names()) {
    CAPTURE(kernel);
    const auto space = open_space(kernel, Reading::without_sources);
    CHECK(count(kernel, make_problem(*space, {})) == 1);
    for (const ProblemEntry& entry : space->problem) {
      for (const Value& choice : entry.choices) {
        // Transposes of one element size are the same code, and share a header's entries.
        CHECK(std::ranges::any_of(entry.choices, [&](const Value& tuned) {
          const bool serves =
              kernel == "transpose" ? size_of(to_type(tuned)) == size_of(to_type(choice)) : tuned == choice;
          return serves && count(kernel, {{entry.name, tuned}}) > 0;
        }));
      }
    }
  }
  for (const char* kernel : {"transpose", "row_sum"}) CHECK(count(kernel, {{"dtype", Symbol("f32")}}) <= 30);
  for (const Job& job : plan.jobs) CHECK(Workload(job.space, job.problem, nominal_gpu()).baseline().has_value());

  const JobQueue queue(plan, jobs_of(plan, {}));
  const std::vector<double> durations_s(plan.jobs.size(), 1);
  CHECK(simulated_end_s(queue, durations_s, 1) == plan.jobs.size());
  CHECK(simulated_end_s(queue, durations_s, 4) <= 0.3 * plan.jobs.size());
}

}  // namespace memtune
