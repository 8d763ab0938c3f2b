// In which order the pool compiles, and what it shares and abandons.
#include "compile/compile_pool.h"
#include "support/support.h"

namespace memtune {
namespace {

// A variant compiles in milliseconds, unless V is negative: then it takes a minute or so, and no test waits for it.
struct UnevenSource {
  TempFolder folder;
  Source source = read_source(folder.write("k.cu", R"(
    __global__ void k(float* data, int n) {
      float value = V;
      #if V < 0
      #pragma unroll
      for (int i = 0; i < 700; ++i) value = sinf(value + i) + data[(threadIdx.x + i) % n];
      #pragma unroll
      for (int i = 0; i < 700; ++i) value = cosf(value + i) + data[(threadIdx.x + i) % n];
      #pragma unroll
      for (int i = 0; i < 700; ++i) value = tanf(value + i) + data[(threadIdx.x + i) % n];
      #endif
      *data = value;
    })"),
                              {});
  CompilePool pool{folder / "cache", 1};

  std::vector<CompilePool::Future> submit(const std::vector<int>& values, Urgency urgency = Urgency::usual) {
    std::vector<Build> builds;
    for (const int value : values)
      builds.push_back({.source = &source, .macros = {{"V", std::to_string(value)}}, .entries = {"k"}});
    return pool.submit(builds, "sm_90", urgency);
  }
};

ProgramCosts costs_of(double fixed_s, double each_s) {
  ProgramCosts costs(true);
  for (const std::size_t builds : {1, 2, 1, 2}) {
    costs.note_start(builds);
    costs.add(builds, fixed_s + each_s * static_cast<double>(builds));
  }
  return costs;
}

}  // namespace

TEST_CASE("programs are shared where builds are quick or headers are heavy, and not where each build is slow") {
  CHECK(costs_of(0.02, 0.03).best_size() == 8);
  CHECK(costs_of(1, 0.1).best_size() == 8);
  CHECK(costs_of(0.02, 0.12).best_size() == 4);
  CHECK(costs_of(0.05, 2).best_size() == 1);
  CHECK(costs_of(1, 0.1).expected_s(5) == doctest::Approx(1.5));
  CHECK(ProgramCosts(false).best_size() == 1);

  // Whether a slow program is slow for its headers shows only in a pair.
  ProgramCosts unknown(true);
  unknown.add(1, 2);
  CHECK(unknown.best_size() == 2);
}

TEST_CASE("what a new worker pays once is expected of new workers only") {
  ProgramCosts costs = costs_of(0.2, 0.1);
  costs.add(1, 1.5, true);
  CHECK(costs.expected_s(1) == doctest::Approx(0.3));
  CHECK(costs.expected_s(1, true) == doctest::Approx(1.8));
}

TEST_CASE_FIXTURE(UnevenSource, "a very slow build holds up neither those in its program nor those behind it") {
  CHECK(submit({1})[0].get().is_ok());
  const auto futures = submit({-1, 2, 3});
  CHECK(futures[1].get().is_ok());
  CHECK(futures[2].get().is_ok());
  CHECK(futures[2].spent_s() > 0);
  CHECK(futures[0].is_overdue());
  CHECK_FALSE(futures[0].is_ready());
}

TEST_CASE_FIXTURE(UnevenSource,
                  "an urgent build starts though every worker is busy, and a queued one can become urgent") {
  const auto slow = submit({-1}, Urgency::usual)[0];
  while (slow.spent_s() == 0) pool.wait_for_event(pool.events(), 0.01);
  const auto queued = submit({-2, 4});
  CHECK(submit({4}, Urgency::urgent)[0].get().is_ok());
  CHECK(queued[1].is_ready());
  CHECK_FALSE(slow.is_ready());
}

TEST_CASE_FIXTURE(UnevenSource,
                  "a build ends when all who asked for it have abandoned it, and can be asked for again") {
  const auto running = submit({-1})[0];
  while (running.spent_s() == 0) pool.wait_for_event(pool.events(), 0.01);
  const auto queued = submit({5, 6, 6});
  pool.abandon(queued[0]);
  pool.abandon(queued[1]);
  pool.abandon(running);
  CHECK(error_of([&] { running.get(); }) == "the compile was abandoned");
  CHECK(error_of([&] { queued[0].get(); }) == "the compile was abandoned");
  CHECK(queued[2].get().is_ok());
  CHECK(submit({5})[0].get().is_ok());
}

}  // namespace memtune
