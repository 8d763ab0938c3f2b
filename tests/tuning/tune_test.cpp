#include "tuning/tune.h"

#include "base/names.h"
#include "formats/catalog.h"
#include "measure/replay_measurer.h"
#include "results/trial_log.h"
#include "summary/summary.h"
#include "support/support.h"
#include "tuning/warm_starts.h"

namespace memtune {
namespace {

// A made-up landscape: 400 variants in a bowl whose bottom is A=13 B=6, where every A=2 fails.
Recording bowl() {
  std::string text = "A,B,time_ms,status\n";
  for (int a = 1; a <= 20; ++a) {
    for (int b = 1; b <= 20; ++b) {
      const double time_ms = 0.01 + 2e-4 * ((a - 13) * (a - 13) + 1.01 * (b - 6) * (b - 6));
      text += a == 2 ? fmt::format("{},{},,compile_failed\n", a, b) : fmt::format("{},{},{},ok\n", a, b, time_ms);
    }
  }
  return parse_recording(text, "bowl.csv");
}

// A replay that counts what it is asked, and can be told to misbehave.
struct ScriptedMeasurer : ReplayMeasurer {
  Recording recording = bowl();
  std::vector<std::string> screened;
  std::size_t dies_after = SIZE_MAX;
  std::string wrong_in_finals;
  int undisturbed_at_first = 0;
  int disturbances = 0;
  int slow_stages = 0;
  double slow_if_under_us = 0;
  double slow_from_window_us = 0;

  ScriptedMeasurer() : ReplayMeasurer("a bowl", [this](const Workload&) -> const Recording& { return recording; }) {}

  void screen(std::span<const Config> configs, const TrialSink& sink) override {
    ReplayMeasurer::screen(configs, [&](const Trial& trial) {
      if (screened.size() == dies_after) throw job_error("killed");
      screened.push_back(to_string(trial.config));
      return sink(trial);
    });
  }
  void time(std::span<Contender> contenders, int rounds, double window_us) override {
    ReplayMeasurer::time(contenders, rounds, window_us);
    const bool all_are_slow = slow_stages-- > 0;
    for (Contender& contender : contenders) {
      const double time_us = contender.samples_us[0];
      const bool tires = time_us < slow_if_under_us && window_us >= slow_from_window_us;
      if (all_are_slow || tires) std::ranges::fill(contender.samples_us, 2 * time_us);
    }
  }
  std::vector<Confirmation> confirm(std::span<const Config> configs) override {
    auto confirmations = ReplayMeasurer::confirm(configs);
    for (Confirmation& each : confirmations) {
      if (to_string(each.trial.config) == wrong_in_finals) each.trial.outcome = Outcome::wrong;
    }
    return confirmations;
  }
  std::set<Flag> take_disturbances() override {
    return undisturbed_at_first-- <= 0 && disturbances-- > 0 ? std::set{Flag::other_process} : std::set<Flag>();
  }
};

struct Project {
  TempFolder folder;
  Store store{folder / "results"};
  ScriptedMeasurer measurer;
  std::string space_file = "k.yaml";

  Project() {
    folder.write("k.cu", "#include \"shared.h\"\n__global__ void k(int* out) { *out = A + B; }");
    folder.write("shared.h", "");
    write_space();
  }
  void write_space(const std::string& kernel_keys = "", const std::string& more = "") const {
    folder.write(space_file, "name: k\nkernel: {source: k.cu, entry: k" + kernel_keys + R"(}
problem: {n: 8}
parameters: {A: [range(1, 21)], B: [range(1, 21)]}
launch: {grid: 1, block: 1}
arguments: [{name: out, type: i32, role: out, count: n}]
baseline: {A: 1, B: 1}
)" + more);
  }
  Tuning run(const TuneOptions& options, std::int64_t n = 8) {
    measurer.screened.clear();
    const auto space = open_space(folder / space_file);
    return tune({space, {{"n", n}}, measurer.gpu()}, options, measurer, store);
  }
  std::string stored_winner() const { return to_string(store.list().results.at(0).best.config); }
};

const TuneOptions everything{.strategy = StrategyKind::exhaustive};
const TuneOptions a_few{.strategy = StrategyKind::random, .budget = {.evaluations = 5}};

}  // namespace

TEST_CASE_FIXTURE(Project, "an exhaustive search stores the optimum beside the baseline, labelled as a replay") {
  const Tuning tuning = run(everything);
  CHECK(stored_winner() == "A=13 B=6");
  CHECK(tuning.result.search.evaluations == 400);
  CHECK(tuning.result.search.outcomes.at(Outcome::compile_failed) == 20);
  CHECK(tuning.failures.size() == 20);
  CHECK(to_string(tuning.result.baseline->config) == "A=1 B=1");
  CHECK(tuning.result.runners_up.size() == 4);
  CHECK(tuning.result.subject.replayed);
  CHECK(measurer.screened[0] == "A=1 B=1");
}

TEST_CASE("a search that is cut short goes on as if it had not been, and repeats nothing") {
  for (const StrategyKind strategy : {StrategyKind::exhaustive, StrategyKind::random, StrategyKind::guided}) {
    const TuneOptions options{.strategy = strategy, .budget = {.evaluations = 70}, .seed = 3};
    Project undisturbed;
    undisturbed.run(options);
    CHECK(undisturbed.measurer.screened.size() == 70);

    Project cut;
    std::vector<std::string> screened;
    for (const std::size_t more : {1, 20, 11}) {
      cut.measurer.dies_after = more;
      CHECK(error_of([&] { cut.run(options); }) == "killed");
      screened.insert(screened.end(), cut.measurer.screened.begin(), cut.measurer.screened.end());
    }
    cut.measurer.dies_after = SIZE_MAX;
    CHECK(cut.run(options).resumed == 32);
    screened.insert(screened.end(), cut.measurer.screened.begin(), cut.measurer.screened.end());
    CHECK(screened == undisturbed.measurer.screened);
    CHECK(cut.stored_winner() == undisturbed.stored_winner());
  }
}

TEST_CASE_FIXTURE(Project, "a short run never replaces a better winner") {
  run(everything);
  TuneOptions fresh = a_few;
  fresh.fresh = true;
  CHECK(run(fresh).resumed == 0);
  CHECK(stored_winner() == "A=13 B=6");
}

TEST_CASE_FIXTURE(Project,
                  "editing the kernel, an include or the space makes trials stale; a comment in the space does not") {
  run(a_few);
  write_space("", "# a remark\n");
  CHECK(run(a_few).resumed == 5);
  folder.write("shared.h", "// edited");
  CHECK(run(a_few).resumed == 0);
  folder.write("k.cu", "__global__ void k(int* out) { *out = A - B; }");
  CHECK(run(a_few).resumed == 0);
  write_space("", "bytes: 64\n");
  CHECK(run(a_few).resumed == 0);
}

TEST_CASE_FIXTURE(Project, "pinned runs and debug builds store no winner") {
  const Tuning pinned = run({.pinned = {{"A", 20}}});
  CHECK(pinned.storage == Storage::pinned);
  CHECK(to_string(pinned.result.best.config) == "A=20 B=6");
  CHECK(to_string(pinned.result.baseline->config) == "A=1 B=1");
  CHECK(read_trials(store, pinned.result.subject).size() == 21);
  // The baseline is faster than all of these, and must not win.
  CHECK(to_string(run({.pinned = {{"A", 1}, {"B", 20}}}).result.best.config) == "A=1 B=20");
  for (const std::string option : {"-G", "--device-debug"}) {
    write_space(", options: [" + option + "]");
    CHECK(run(a_few).storage == Storage::debug_build);
  }
  CHECK(store.list().results.empty());
}

TEST_CASE_FIXTURE(Project, "a leader that fails the finals is logged as wrong, and the next one wins, every time") {
  measurer.wrong_in_finals = "A=13 B=6";
  CHECK(run(everything).result.search.outcomes.at(Outcome::wrong) == 1);
  CHECK(stored_winner() == "A=12 B=6");
  measurer.wrong_in_finals = "";
  run(everything);
  CHECK(stored_winner() == "A=12 B=6");
}

TEST_CASE_FIXTURE(Project,
                  "a disturbed measurement is repeated; if it stays so, it is flagged and replaces no clean one") {
  measurer.disturbances = 1;
  CHECK_FALSE(run(a_few).result.is_disturbed());
  CHECK(measurer.screened.size() == 10);
  const std::string clean = stored_winner();
  measurer.disturbances = 100;
  const Tuning disturbed = run(everything);
  CHECK(disturbed.result.is_disturbed());
  CHECK(disturbed.storage == Storage::kept_undisturbed);
  CHECK(stored_winner() == clean);
}

TEST_CASE_FIXTURE(Project, "finals that contradict the search are held again, and flagged if they still do") {
  measurer.slow_stages = 2;
  const Result repeated = run(everything).result;
  CHECK(repeated.best.time_us == 10);
  CHECK(repeated.flags.empty());
  // What disturbed the first finals says nothing about the second.
  measurer.slow_stages = 2;
  measurer.undisturbed_at_first = 1;
  measurer.disturbances = 1;
  CHECK(run(everything).result.flags.empty());
  measurer.slow_stages = 4;
  const Tuning still_slow = run(everything);
  CHECK(still_slow.result.flags == std::vector{Flag::unsteady});
  CHECK(still_slow.storage == Storage::kept_undisturbed);
}

TEST_CASE_FIXTURE(Project, "where all the leaders are slow in long runs, the finals reach further down") {
  measurer.slow_if_under_us = 11.5;
  SUBCASE("from the heats on") {}
  SUBCASE("in the final only") { measurer.slow_from_window_us = 1000; }
  const Result result = run(everything).result;
  CHECK(result.best.time_us == doctest::Approx(11.608));
  CHECK(result.flags.empty());
}

TEST_CASE_FIXTURE(Project, "the nearest size's leaders are tried first, as candidates") {
  run(everything, 1000);
  const std::vector<Result> earlier = results_to_start_from(store, *open_space(folder / space_file));
  TuneOptions warm = a_few;
  warm.earlier_results = earlier;
  run(warm, 2000);
  CHECK(measurer.screened[1] == "A=13 B=6");
  warm.fresh = true;
  run(warm, 3000);
  CHECK(measurer.screened[1] != "A=13 B=6");
}

TEST_CASE_FIXTURE(Project, "the variant that a header would choose is tried first, however far its size is") {
  write_space("", "nearness: [n % 2]\n");
  const Result model = run(a_few).result;
  std::vector<Result> earlier;
  for (int i = 0; i < 12; ++i) {
    Result& result = earlier.emplace_back(model);
    result.subject.problem = {{"n", i == 11 ? 3 : 1000 + 2 * i}};
    result.best = {.config = {{"A", 3}, {"B", 1 + i}}, .valid_at_other_sizes = true};
  }
  const auto first_start = [&](std::int64_t n) {
    TuneOptions warm = a_few;
    warm.earlier_results = earlier;
    run(warm, n);
    return measurer.screened[1];
  };
  CHECK(first_start(1001) == "A=3 B=12");
  earlier.back().nearby = {.config = {{"A", 4}, {"B", 4}}, .valid_at_other_sizes = true};
  CHECK(first_start(1003) == "A=4 B=4");
  earlier.back().subject.gpu.name = "another GPU";
  CHECK(first_start(1005) == "A=3 B=4");
}

TEST_CASE_FIXTURE(Project, "fallbacks are confirmed and stored in the space's order, though not worth trying") {
  const auto names_in = [](const Result& result) {
    std::string names;
    for (const Finalist& fallback : result.fallbacks) names += to_string(fallback.config) + ";";
    return names;
  };
  write_space("", "worth_trying: [B != 5]\nfallback: [{B: 5}, {A: 12, B: 5}, {B: 5}]\n");
  run(everything);
  CHECK(names_in(store.list().results.at(0)) == "A=1 B=5;A=12 B=5;");
  CHECK(run({.pinned = {{"A", 3}}}).result.fallbacks.empty());
  measurer.wrong_in_finals = "A=1 B=5";
  const Result result = run(everything).result;
  CHECK(to_string(result.best.config) == "A=13 B=6");
  CHECK(names_in(result) == "A=12 B=5;");
  write_space("", "fallback: {B: 20}\n");
  CHECK(run(everything).result.fallbacks.empty());  // it is slower than the baseline
}

TEST_CASE_FIXTURE(Project, "a short fresh search tries the variant that the stored automatic one rewrites") {
  Result result = run(everything).result;
  result.automatic = result.best;
  result.automatic->config = {{"A", 19}, {"B", 17}};
  store.save(result);
  run({.budget = {.evaluations = 1}, .fresh = true});
  CHECK(std::ranges::count(measurer.screened, "A=19 B=17") == 1);
}

TEST_CASE_FIXTURE(Project, "another space with the same name does not overwrite a result") {
  run(a_few);
  space_file = "other.yaml";
  write_space("", "bytes: 64\n");
  CHECK_CONTAINS(error_of([&] { run(a_few); }), "which is named 'k' too");
}

TEST_CASE_FIXTURE(Project, "no variant, and no correct variant, each name their cause") {
  CHECK_CONTAINS(error_of([&] { run({.pinned = {{"A", 2}}}); }), "no correct variant of k among 20 tried");
  write_space("", "constraints: [A > 5, A + B < 4]\n");
  CHECK_CONTAINS(error_of([&] { run({}); }), "k.yaml:8:22: no variant is left after the constraint 'A + B < 4'");
}

TEST_CASE_FIXTURE(Project, "a search that saw too little says so") {
  CHECK_CONTAINS(warnings_of(run(a_few).result), "only 5 of 400 variants were tried");
  CHECK(warnings_of(run(everything).result).find("only") == std::string::npos);
}

TEST_CASE_FIXTURE(Project, "where calls are too long for a budget of time, fewer leaders enter the finals") {
  for (auto& [variant, row] : measurer.recording.rows) row.time_us *= 1e4;
  CHECK(run({StrategyKind::exhaustive, {.time_s = 1000}}).result.runners_up.size() == 4);
  // The winner, one more, and the baseline.
  CHECK(run({StrategyKind::exhaustive, {.time_s = 2.2}}).result.runners_up.size() == 2);
}

}  // namespace memtune
