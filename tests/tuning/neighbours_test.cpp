// The times here are invented.
#include "tuning/neighbours.h"

#include "batch/neighbourhoods.h"
#include "formats/catalog.h"
#include "measure/replay_measurer.h"
#include "space/problem.h"
#include "support/support.h"
#include "tuning/tune.h"

namespace memtune {
namespace {

// At n = 100, A = 1 wins and each further A is 4% behind. `elsewhere` gives the times at other sizes; 0 is a wrong
// answer.
struct Neighbourhood : ReplayMeasurer {
  TempFolder folder;
  Store store{folder / "results"};
  std::array<double, 4> elsewhere{};
  Config slow_in_long_runs;
  std::shared_ptr<const Space> space;

  Neighbourhood()
      : ReplayMeasurer(
            "neighbours", [this](const Workload& at, const Config& config) { return answer(at, config); }, 0) {
    folder.write("k.cu", "__global__ void k(int* out) { *out = A; }");
    space = open_space(folder.write("k.yaml", R"(kernel: {source: k.cu, entry: k}
problem: {n: 100}
parameters: {A: [1, 2, 3, 4]}
constraints: [A != 2 or n % 2 == 0]
launch: {grid: 1, block: 1}
arguments: [{name: out, type: i32, role: out, count: n}]
)"));
  }
  Trial answer(const Workload& at, const Config& config) const {
    const std::int64_t behind = to_integer(config.at("A")) - 1;
    const double time_us =
        to_integer(at.problem().at("n")) == 100 ? 10 + 0.4 * static_cast<double>(behind) : elsewhere.at(behind);
    return {config, time_us > 0 ? Outcome::ok : Outcome::wrong, time_us};
  }
  void time(std::span<Contender> contenders, int rounds, double window_us) override {
    ReplayMeasurer::time(contenders, rounds, window_us);
    for (Contender& each : contenders) {
      if (each.config == slow_in_long_runs) std::ranges::fill(each.samples_us, 15);
    }
  }
  std::vector<Confirmation> confirm(std::span<const Config> configs) override {
    std::vector<Confirmation> confirmations = ReplayMeasurer::confirm(configs);
    for (Confirmation& each : confirmations) each.restriction.reset();
    return confirmations;
  }
  Result tuned_beside(const std::vector<Problem>& neighbours) {
    tune({space, {{"n", 100}}, gpu()}, {.neighbours = neighbours}, *this, store);
    return store.list().results.at(0);
  }
  std::string nearby_beside(const std::vector<Problem>& neighbours) {
    const Result result = tuned_beside(neighbours);
    CHECK(to_string(result.best.config) == "A=1");
    return result.nearby ? to_string(result.nearby->config) : "none";
  }
};

TEST_CASE_FIXTURE(Neighbourhood, "the leader that holds up best at the neighbours serves the sizes around") {
  const std::vector<Problem> even{{{"n", 50}}, {{"n", 200}}};
  elsewhere = {10.1, 10, 10, 10};
  CHECK(nearby_beside(even) == "none");
  // The last is too far behind at home.
  elsewhere = {14, 10, 10.1, 5};
  CHECK(nearby_beside(even) == "A=2");
  CHECK(nearby_beside({{{"n", 51}}, {{"n", 201}}}) == "A=3");
  // A tuning on its own keeps that, and an impossible neighbour is passed over.
  CHECK(nearby_beside({}) == "A=3");
  CHECK(nearby_beside({{{"n", std::int64_t{1} << 60}}, {{"n", 50}}}) == "A=2");
}

TEST_CASE_FIXTURE(Neighbourhood, "a leader that is slow in long runs does not serve the sizes around") {
  elsewhere = {14, 10, 14, 14};
  CHECK(nearby_beside({{{"n", 50}}}) == "A=2");
  slow_in_long_runs = {{"A", 2}};
  CHECK(nearby_beside({{{"n", 50}}}) == "none");
}

TEST_CASE_FIXTURE(Neighbourhood, "a variant that is wrong at a neighbour serves no other size") {
  elsewhere = {0, 0, 12, 10};
  const Result result = tuned_beside({{{"n", 50}}});
  CHECK_FALSE(result.best.valid_at_other_sizes);
  CHECK_FALSE(result.runners_up.at(0).valid_at_other_sizes);
  CHECK(to_string(result.nearby.value().config) == "A=3");
  CHECK_FALSE(tuned_beside({}).best.valid_at_other_sizes);
}

TEST_CASE("a job's neighbours are the nearest of its kernel and type") {
  const auto space = open_space("row_sum");
  Plan plan;
  for (const char* dtype : {"f32", "f16"}) {
    for (const std::int64_t n : {1000, 10, 3000, 100, 900, 100000, 500})
      plan.jobs.push_back({space, make_problem(*space, {{"n", n}, {"dtype", Symbol(dtype)}})});
  }
  CHECK(Neighbourhoods(plan).around(0) ==
        std::vector{plan.jobs[4].problem, plan.jobs[6].problem, plan.jobs[2].problem, plan.jobs[3].problem});
}

}  // namespace
}  // namespace memtune
