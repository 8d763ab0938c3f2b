#include "explain/investigation.h"

#include "compile/compile_pool.h"
#include "explain/nearest_variant.h"
#include "measure/replay_measurer.h"
#include "support/support.h"

namespace memtune {
namespace {

Workload workload_with_axes(const TempFolder& folder, const std::string& axes_and_constraints) {
  folder.write("k.cu", "__global__ void k(float* out) {}");
  const std::string rest = R"(
kernel: {source: k.cu, entry: k}
launch: {grid: 1, block: 32}
arguments: [{name: out, type: f32, role: out, count: 32}]
)";
  return workload_of(folder.write("k.yaml", axes_and_constraints + rest).string());
}

// Synthetic times: each fault multiplies them.
constexpr auto synthetic_planted_times = R"(COALESCED,PAD,REGISTERS,time_ms,status
1,1,128,0.01,ok
0,1,128,0.05,ok
1,0,128,0.02,ok
1,1,24,0.03,ok
0,0,128,0.1,ok
0,1,24,,wrong
1,0,24,0.06,ok
0,0,24,0.3,ok
)";

}  // namespace

TEST_CASE("the nearest variant changes only what the constraints force") {
  const TempFolder folder;
  const Workload workload = workload_with_axes(folder, R"(
parameters: {tiled: [0, 1], tile: [0, 8, 16, 32], vec: [1, 2, 4], unroll: [1, 2]}
constraints: ["(tile > 0) == tiled", "tiled or vec <= 2"])");
  const Config tiled{{"tiled", 1}, {"tile", 32}, {"vec", 4}, {"unroll", 2}};
  const Config naive{{"tiled", 0}, {"tile", 0}, {"vec", 1}, {"unroll", 1}};
  CHECK(to_string(nearest_variant(workload, {{"vec", 1.0}}, tiled)) == "tiled=1 tile=32 vec=1 unroll=2");
  CHECK(to_string(nearest_variant(workload, {{"tiled", 0}}, tiled)) == "tiled=0 tile=0 vec=2 unroll=2");
  CHECK(to_string(nearest_variant(workload, {{"tiled", 0}}, tiled, naive)) == "tiled=0 tile=0 vec=1 unroll=2");
  CHECK(to_string(nearest_variant(workload, {{"tiled", 1}}, naive, tiled)) == "tiled=1 tile=32 vec=1 unroll=1");
  CHECK_CONTAINS(error_of([&] { nearest_variant(workload, {{"tiled", 0}, {"vec", 4}}, tiled); }), "no variant is left");
  CHECK_CONTAINS(error_of([&] { nearest_variant(workload, {{"vex", 4}}, tiled); }), "did you mean 'vec'");
}

TEST_CASE("the nearest variant is found in a space too large to scan") {
  const TempFolder folder;
  const Workload workload = workload_with_axes(folder, R"yaml(
parameters: {a: [0, 1], b: [0, 1], c: "range(1000)", d: "range(1000)", e: "range(1000)"}
constraints: [a == b])yaml");
  const Config anchor{{"a", 0}, {"b", 0}, {"c", 7}, {"d", 8}, {"e", 9}};
  CHECK(to_string(nearest_variant(workload, {{"a", 1}}, anchor)) == "a=1 b=1 c=7 d=8 e=9");
}

TEST_CASE("an investigation tries each difference on both variants") {
  const TempFolder cache;
  CompilePool pool(cache.path(), 1);
  const Workload workload = workload_of(project_path("examples/planted_faults").string());
  const Recording recording = parse_recording(synthetic_planted_times, "synthetic");
  ReplayMeasurer measurer("synthetic times", [&](const Workload&) -> const Recording& { return recording; });
  const Config cured{{"COALESCED", 1}, {"PAD", 1}, {"REGISTERS", 128}};
  const Counting by_time = [](std::span<const Contender> contenders) {
    std::vector<Counters> counters;
    for (const Contender& contender : contenders) counters.push_back({.instructions = contender.time_us});
    return counters;
  };

  const Evidence evidence = investigate(workload, question_about(workload, cured, {}, {}), measurer, pool, by_time);
  const auto time_of = [&](std::size_t position) { return evidence.specimens.at(position).timing.time_us; };
  CHECK(time_of(evidence.given) == 300);
  CHECK(evidence.rival == evidence.winner);
  REQUIRE(evidence.swaps.size() == 3);
  CHECK(time_of(evidence.swaps[0].in_given) == 60);
  CHECK(time_of(evidence.swaps[0].in_rival) == 50);
  CHECK(evidence.specimens[evidence.swaps[1].in_given].timing.failure == "wrong: as recorded");
  for (const Specimen& specimen : evidence.specimens) {
    CHECK(specimen.counters.value_or(Counters{}).instructions == specimen.timing.time_us);
    if (specimen.timing.is_ok()) CHECK(std::pair(specimen.load_width, specimen.store_width) == std::pair(4, 4));
  }

  Question question = question_about(workload, cured, {{"PAD", 0}}, {{"REGISTERS", 24}});
  CHECK(to_string(question.given) == "COALESCED=1 PAD=0 REGISTERS=128");
  CHECK(to_string(question.rival) == "COALESCED=1 PAD=0 REGISTERS=24");
  question.compares_builds = true;
  const Evidence uncounted = investigate(workload, question, measurer, pool,
                                         [](auto) -> std::vector<Counters> { throw job_error("they are forbidden"); });
  CHECK(uncounted.counters_missing == "they are forbidden");
  CHECK(uncounted.specimens.size() == 3);
  CHECK(uncounted.specimens[uncounted.given].other_build.has_value());

  question.given.set("COALESCED", 0);
  question.given.set("PAD", 1);
  question.given.set("REGISTERS", 24);
  CHECK_CONTAINS(error_of([&] { investigate(workload, question, measurer, pool, by_time); }), "REGISTERS=24 is wrong");
}

}  // namespace memtune
