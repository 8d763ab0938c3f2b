#include "gpu/on_gpu.h"

namespace memtune {

TEST_CASE("each planted fault gets its outcome, and the right variant wins") {
  const GpuRun run = tune_on_gpu(project_path("tests/gpu/planted"));
  const std::tuple<const char*, Outcome, const char*> expected[] = {
      {"none", Outcome::ok, ""},
      {"slow", Outcome::ok, ""},
      {"does_not_compile", Outcome::compile_failed, "planted.cu("},
      {"too_many_threads", Outcome::over_limits, "2048"},
      {"too_much_shared_memory", Outcome::over_limits, "shared"},
      {"over_launch_bounds", Outcome::over_limits, "allow 256"},
      {"wrong_value", Outcome::wrong, "out[12345]: expected"},
      {"leaves_one_unwritten", Outcome::wrong, "(never written); 1 of 1,000,003"},
      {"writes_nan", Outcome::wrong, "found nan"},
      {"changes_its_input", Outcome::wrong, "changed its input at in[1000002]"},
      {"writes_past_the_end", Outcome::wrong, "past the end of 'out', at index 1000003"},
      {"writes_before_the_start", Outcome::wrong, "before the start of 'out', at index -1"},
      {"right_only_at_first", Outcome::wrong, "right at first"},
      {"skips_most_work", Outcome::wrong, "out[1000]"},
      {"dependent_without_wait", gpu_measurer().gpu().has_dependent_launch() ? Outcome::wrong : Outcome::over_limits,
       "dependent"},
      {"faults", Outcome::crashed, "illegal memory access"},
      {"hangs", Outcome::timed_out, "still running"},
  };
  CHECK(run.trials.size() == std::size(expected));
  for (const auto& [fault, outcome, detail] : expected) {
    const std::string name = fault;
    CAPTURE(name);
    CHECK(name_of(run.with(fault).outcome) == name_of(outcome));
    CHECK_CONTAINS(run.with(fault).detail, detail);
  }
  const Result& result = run.tuning.result;
  CHECK(to_string(result.best.config) == "FAULT=none");
  CHECK(result.best.valid_at_other_sizes);
  REQUIRE(result.baseline);
  CHECK(to_string(result.baseline->config) == "FAULT=slow");
  CHECK(result.ceiling.has_value());
}

TEST_CASE("a problem that does not fit the GPU is refused, and the measurer goes on") {
  gpu_measurer();
  CHECK_CONTAINS(error_of([] { tune_on_gpu("copy", {{"n", std::int64_t{400'000'000'000}}}); }), "does not fit the GPU");
  CHECK(tune_on_gpu("copy", {{"n", 1}}).tuning.result.best.valid_at_other_sizes);
}

TEST_CASE("a sample of every built-in is right") {
  gpu_measurer();
  for (const std::string& name : builtin_names()) {
    CAPTURE(name);
    const GpuRun run = tune_on_gpu(name, {}, {.strategy = StrategyKind::random, .budget = {.evaluations = 12}});
    for (const Trial& trial : run.tuning.failures) CHECK_MESSAGE(trial.outcome == Outcome::over_limits, trial.detail);
    CHECK(run.tuning.winner_restriction.value_or("") == "");
  }
}

}  // namespace memtune
