// The search loop on a simulated clock, where outcomes come out of order.
#include "tuning/search_run.h"

#include <algorithm>
#include <cmath>

#include "base/names.h"
#include "measure/simulated_screening.h"
#include "support/support.h"

namespace memtune {
namespace {

// 900 variants in a bowl whose bottom is A=13 B=6, on 16 cores.
struct SimulatedMachine {
  VariantSet variants{{axis("A"), axis("B")}, {}};
  std::function<double(double a, double b)> compile_s = [](double a, double b) { return 1 + std::fmod(a * b, 7); };
  double gpu_s = 0.001;
  double overdue_s = INFINITY;
  bool is_flat = false;
  SearchHooks hooks{.name = "seed=0"};

  std::vector<Config> submitted;
  double elapsed_s = 0;
  double busy_share = 0;

  static Axis axis(Symbol name) {
    Axis made{name};
    for (std::int64_t value = 1; value <= 30; ++value) made.values.emplace_back(value);
    return made;
  }
  static double value_of(const Config& config, std::size_t position) {
    const auto& [name, value] = *std::next(config.begin(), static_cast<std::ptrdiff_t>(position));
    return to_real(value);
  }

  SearchRun search(const SearchPlan& plan) {
    submitted.clear();
    const auto answer = [&](const Config& config) {
      submitted.push_back(config);
      const double a = value_of(config, 0);
      const double b = value_of(config, 1);
      const double time_us = 10 + (is_flat ? 0 : (a - 13) * (a - 13)) + (b - 6) * (b - 6);
      return Trial{.config = config, .time_us = time_us, .compile_s = compile_s(a, b), .gpu_s = gpu_s};
    };
    SimulatedScreening screening(answer, 16, overdue_s);
    SearchRun run = run_search(variants, plan, {}, screening, hooks);
    elapsed_s = screening.elapsed_s();
    busy_share = screening.busy_share();
    return run;
  }
  void remember(const SearchRun& run) {
    for (Trial trial : run.trials) {
      trial.elapsed_s = static_cast<double>(hooks.known.size());
      hooks.known.emplace(variants.find(trial.config).value(), trial);
    }
  }
  std::string choice(Budget budget) { return name_of(search({.budget = budget}).strategy); }
};

std::vector<Config> configs_tried(const SearchRun& run) {
  std::vector<Config> configs;
  for (const Trial& trial : run.trials) configs.push_back(trial.config);
  return configs;
}

}  // namespace

TEST_CASE_FIXTURE(SimulatedMachine, "with compiles of 1 to 7 s, the cores stay busy and the budget is kept") {
  const SearchRun run = search({.budget = {.time_s = 20}});
  CHECK(run.strategy == StrategyKind::guided);
  CHECK(elapsed_s == doctest::Approx(20).epsilon(0.001));
  CHECK(busy_share > 0.99);
  CHECK(ranked(run.trials)[0].time_us == 10);
  // Some were abandoned, and the others were not heard in the order proposed.
  CHECK(submitted.size() >= run.trials.size() + 16);
  CHECK_FALSE(std::ranges::equal(configs_tried(run), std::span(submitted).first(run.trials.size())));
  CHECK(configs_tried(search({.budget = {.time_s = 20}})) == configs_tried(run));
}

TEST_CASE_FIXTURE(SimulatedMachine, "a search leaves the finals their time, but never over half of the budget") {
  hooks.closing_s = [](const Trial&) { return 3.0; };
  search({StrategyKind::random, {.time_s = 10}});
  CHECK(elapsed_s == doctest::Approx(7).epsilon(0.001));
  search({StrategyKind::random, {.time_s = 4}});
  CHECK(elapsed_s == doctest::Approx(2).epsilon(0.001));
}

TEST_CASE_FIXTURE(SimulatedMachine, "nothing more is submitted once an exact build could not end in time") {
  search({StrategyKind::random, {.time_s = 30}});
  const std::size_t with_free_builds = submitted.size();
  hooks.exact_build_s = [](const Trial&) { return 20.0; };
  search({StrategyKind::random, {.time_s = 30}});
  CHECK(submitted.size() < with_free_builds);
  // The last began at 18 s, and none takes over 7 s.
  CHECK(elapsed_s > 18);
  CHECK(elapsed_s < 25.5);
}

TEST_CASE("a search that is cut short goes from shortcuts to exact builds, and then begins no more") {
  const Pace pace{.compile_s = 3};
  CHECK(phase_for({8, true}, pace, 4) == Phase::shortcuts);
  CHECK(phase_for({6, true}, pace, 4) == Phase::exact_builds);
  CHECK(phase_for({2, true}, pace, 4) == Phase::no_more_builds);
  CHECK(phase_for({2, false}, pace, 4) == Phase::shortcuts);
  CHECK(phase_for({2, true}, pace, 0) == Phase::shortcuts);
  CHECK(phase_for({6, true}, {.compile_s = 3, .is_warming_up = true}, 4) == Phase::shortcuts);
}

TEST_CASE_FIXTURE(SimulatedMachine, "a budget that ends before anything has worked is overrun by one trial") {
  CHECK(search({.budget = {.time_s = 0.1}}).trials.size() == 1);
  CHECK(elapsed_s < 2.1);
}

TEST_CASE_FIXTURE(SimulatedMachine, "a count is met exactly, whatever is on its way") {
  for (const StrategyKind strategy : {StrategyKind::automatic, StrategyKind::exhaustive, StrategyKind::random}) {
    CHECK(search({strategy, {.evaluations = 21}}).trials.size() == 21);
    CHECK(submitted.size() == 21);
  }
}

TEST_CASE_FIXTURE(SimulatedMachine, "auto is exhaustive where the measured costs allow it") {
  compile_s = [](double, double) { return 0.02; };
  CHECK(choice({}) == "exhaustive");
  CHECK(submitted.size() == 900);
  CHECK(choice({.evaluations = 900}) == "exhaustive");
  CHECK(choice({.evaluations = 20}) == "guided");

  compile_s = [](double, double) { return 0.2; };
  CHECK(choice({}) == "guided");
  CHECK(choice({.time_s = 20}) == "exhaustive");
  CHECK(elapsed_s < 13);

  compile_s = [](double, double) { return 0.001; };
  gpu_s = 0.01;
  CHECK(choice({.time_s = 1}) == "guided");
}

TEST_CASE_FIXTURE(SimulatedMachine, "auto changes its mind when the costs turn out otherwise") {
  std::vector<bool> was_guided;
  hooks.on_trial = [&](const Trial& trial) { was_guided.push_back(!trial.chosen_by.empty()); };
  SUBCASE("as when only the first variants were in the cache") {
    compile_s = [&](double, double) { return submitted.size() <= 100 ? 0.001 : 0.5; };
    CHECK(choice({}) == "guided");
    CHECK_FALSE(was_guided[80]);
    // The model's own trials decide when it stops, and those of the exhaustive start do not use its patience up.
    CHECK(std::ranges::count(was_guided, true) > 128);
    CHECK(submitted.size() < 500);
  }
  SUBCASE("as when only the first compiles were slow") {
    compile_s = [&](double, double) { return submitted.size() <= 16 ? 0.2 : 0.01; };
    CHECK(choice({}) == "exhaustive");
    CHECK(was_guided[30]);
    CHECK(submitted.size() == 900);
  }
}

TEST_CASE_FIXTURE(SimulatedMachine, "among variants that run alike, the model tries those that compile quickly") {
  is_flat = true;
  const auto mean_a = [&](const SearchRun& run) {
    double sum = 0;
    for (const Trial& trial : run.trials) sum += value_of(trial.config, 0);
    return sum / static_cast<double>(run.trials.size());
  };
  compile_s = [](double a, double) { return a / 100; };
  const double where_low_is_cheap = mean_a(search({StrategyKind::guided, {.time_s = 1}}));
  compile_s = [](double a, double) { return 0.3 / a; };
  const double where_high_is_cheap = mean_a(search({StrategyKind::guided, {.time_s = 0.25}}));
  CHECK(where_low_is_cheap + 3 < where_high_is_cheap);
}

TEST_CASE_FIXTURE(SimulatedMachine, "one very slow compile holds up only a search that was told to try everything") {
  compile_s = [](double a, double b) { return a == 7 && b == 7 ? 200 : 0.02; };
  overdue_s = 0.5;
  const SearchRun run = search({});
  CHECK(run.trials.size() == 899);
  CHECK(summarize(run, variants, 0).abandoned == 1);
  CHECK(elapsed_s < 5);
  CHECK(search({StrategyKind::exhaustive}).trials.size() == 900);
  CHECK(elapsed_s > 200);
}

TEST_CASE_FIXTURE(SimulatedMachine, "a resumed search repeats no trial, though its outcomes come in another order") {
  for (const StrategyKind strategy : {StrategyKind::guided, StrategyKind::random}) {
    hooks.known.clear();
    compile_s = [](double a, double) { return a / 100; };
    remember(search({strategy, {.evaluations = 25}}));
    compile_s = [](double, double b) { return b / 100; };
    const SearchRun resumed = search({strategy, {.evaluations = 40}});
    CHECK(resumed.resumed == 25);
    CHECK(submitted.size() == 15);
    for (const Config& config : submitted) CHECK_FALSE(hooks.known.contains(variants.find(config).value()));
  }
}

TEST_CASE_FIXTURE(SimulatedMachine, "a guided search that had stopped by itself has nothing to add; another one has") {
  compile_s = [](double a, double) { return 0.1 + a / 100; };
  remember(search({}));
  search({});
  CHECK(submitted.empty());
  hooks.name = "seed=0 A=1";
  CHECK(search({}).trials.size() > 128);
}

}  // namespace memtune
