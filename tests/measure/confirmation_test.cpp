// What the tuner makes of the worker's findings.
#include "results/result_json.h"
#include "space/larger_sizes.h"
#include "support/space_text.h"
#include "support/stand_in_gpu.h"

namespace memtune {
namespace {

ScriptedMishap watch_finds(std::int64_t block, const WatchReport& report) {
  return {.kind = Mishap::replies, .request = "watch", .block = block, .fields = {{"report", report}}};
}

std::int64_t winning_block(const Tuning& tuning) { return to_integer(tuning.result.best.config.at("BLOCK")); }

void store_as_format_1(const StandInProject& project, Result result) {
  result.format = 1;
  result.best.sizes = {};
  project.store.save(result);
}

}  // namespace

TEST_CASE("a winner is tried far above its size, and the result says how far") {
  const StandInProject project;
  const Tuning tuning = project.tune();
  const VerifiedSizes stored = project.store.find(tuning.result.subject)->best.sizes;
  CHECK(to_integer(stored.most.at("n")) >= 512 * 4096);
  CHECK(stored.most.at(buffer_elements) == stored.most.at("n"));
  CHECK(stored.wrong_above.empty());
  for (const Json& request : project.gpu.requests("watch"))
    CHECK(request.at("runnable").at("module").get<std::string>().find(".watched.") != std::string::npos);
}

TEST_CASE("a built-in's slow baseline is spared the larger sizes, and a user's is not") {
  const StandInProject project(
      {.mishaps = {{.kind = Mishap::replies, .request = "confirm", .block = 256, .fields = {{"time_us", 20'000.0}}}}});
  const auto most_n = [](const Json& finalist) { return finalist.at("verified_up_to").at("n").get<std::int64_t>(); };
  const Json own = project.tune().result;
  CHECK(most_n(own.at("baseline")) > 4096);
  const Finished run = project.run({"copy", "--n", "4096", "--budget", "16", "--json"});
  REQUIRE_MESSAGE(run.exit_code == 0, run.err);
  const Json builtin = parse_json(run.out);
  CHECK(most_n(builtin.at("best")) > 4096);
  CHECK(most_n(builtin.at("baseline")) == 4096);
}

TEST_CASE("a variant that is wrong above some size is bounded below it") {
  const StandInProject project({.mishaps = {{.request = "confirm", .block = 32, .least_columns = 20'000}}});
  const Result result = project.tune().result;
  CHECK(result.best.valid_at_other_sizes);
  CHECK(to_integer(result.best.sizes.most.at("n")) == 8192);
  CHECK_CONTAINS(result.best.sizes.wrong_above.at("n"), "scripted to be wrong");
  CHECK(result.baseline->sizes.wrong_above.empty());
}

TEST_CASE("a baseline that stops writing at a larger size is bounded, and is no judge there") {
  const Json facts = ReferenceFacts{.untouched = {100, 0}};
  const StandInProject project(
      {.mishaps = {
           {.kind = Mishap::replies, .request = "open", .fields = {{"facts", facts}}, .least_columns = 20'000}}});
  const Result result = project.tune().result;
  CHECK_CONTAINS(result.baseline->sizes.wrong_above.at("n"), "the baseline leaves 100 of the");
  CHECK(to_integer(result.best.sizes.most.at("n")) == 8192);
  CHECK(result.best.sizes.wrong_above.empty());
}

TEST_CASE("a race at the tuned size costs the win, and a stray read at a ragged one the other sizes") {
  ScriptedMishap ragged_read = watch_finds(64, {.stray_access = "reads past the end of 'in'"});
  ragged_read.most_columns = 100;
  const StandInProject project(
      {.times_us = {{32, 10.0}, {64, 20.0}}, .mishaps = {watch_finds(32, {.race = "it has a race"}), ragged_read}});
  const Tuning tuning = project.tune();
  CHECK(winning_block(tuning) == 64);
  CHECK(tuning.failures.at(0).detail == "it has a race");
  CHECK_CONTAINS(tuning.winner_restriction.value_or(""), "reads past the end of 'in'");
  CHECK(tuning.result.best.sizes.most.empty());
}

TEST_CASE("a clock is named before a race, where the kernel reads one") {
  const StandInProject project(
      {.times_us = {{32, 10.0}, {64, 20.0}}, .mishaps = {watch_finds(32, {.race = "it has a race"})}});
  project.folder.write("k.cu", R"(__global__ void k(float* out, const float* in, int n) {
  out[blockIdx.x * BLOCK + threadIdx.x] = clock();
  __threadfence();
})");
  CHECK(project.tune().failures.at(0).detail == "its answer follows the clock that it reads, or else it has a race");
}

TEST_CASE("a race at a small size condemns a variant whose blocks ran too long to be watched at the tuned one") {
  ScriptedMishap small_race = watch_finds(32, {.race = "it has a race"});
  small_race.most_columns = 100;
  ScriptedMishap too_long = watch_finds(32, {.ran_out_of_time = true});
  too_long.least_columns = 4096;
  CHECK(winning_block(StandInProject({.times_us = {{32, 10.0}}, .mishaps = {small_race}}).tune()) == 32);
  CHECK(winning_block(StandInProject({.times_us = {{32, 10.0}}, .mishaps = {small_race, too_long}}).tune()) == 64);
}

TEST_CASE("a baseline that reads outside a buffer stops the run, also where that has made it fault") {
  const ScriptedMishap stray = watch_finds(256, {.stray_access = "reads past the end of 'in', at index 4096 of 4096"});
  for (const int faults : {0, 1}) {
    const StandInProject project({.mishaps = {stray, {.kind = Mishap::faults, .request = "open", .times = faults}}});
    CHECK_CONTAINS(error_of([&] { project.tune(); }),
                   "the baseline reads past the end of 'in', at index 4096 of 4096; that buffer's count may be short");
  }
}

TEST_CASE("nothing is stored where the other variants agree against the baseline") {
  StandInScript script{.mishaps = {{.block = 32}, {.block = 64}, {.block = 128}}};
  const StandInProject project(script);
  CHECK_CONTAINS(error_of([&] { project.tune(); }), "3 other variants agree with each other against it");
  CHECK(project.store.list("k").results.empty());
  // Now each is wrong in a way of its own.
  for (const std::int64_t block : {64, 128}) script.mishaps.push_back({.request = "confirm", .block = block});
  project.gpu.follow(script);
  CHECK(winning_block(project.tune()) == 256);
}

TEST_CASE("a result of format 1 is confirmed without a search, unless its winner fails") {
  const StandInProject project({.times_us = {{32, 10.0}, {64, 20.0}}});
  Result old = project.tune().result;
  old.runners_up.clear();
  store_as_format_1(project, old);
  remove_all(project.store.result_path(old.subject).parent_path() / "trials");
  CHECK(project.store.find(old.subject)->awaits_confirmation());
  const auto screenings_of_64 = [&] {
    return std::ranges::count(project.gpu.requests("screen"), 64,
                              [](const Json& each) { return block_of(each.at("runnable")); });
  };
  const auto before = screenings_of_64();
  CHECK(winning_block(project.tune()) == 32);
  CHECK(screenings_of_64() == before);
  CHECK_FALSE(project.store.find(old.subject)->awaits_confirmation());
  CHECK_FALSE(project.store.find(old.subject)->best.sizes.most.empty());

  store_as_format_1(project, old);
  project.gpu.follow({.times_us = {{32, 10.0}, {64, 20.0}}, .mishaps = {watch_finds(32, {.race = "it has a race"})}});
  CHECK(winning_block(project.tune()) == 64);
}

TEST_CASE("a check kernel reaches the worker at every size, and `check` finds one that lacks its counter") {
  const StandInProject project;
  project.folder.write("judge.cu",
                       "__global__ void judge(unsigned* mistakes, const float* out) { *mistakes += *out < 0; }");
  project.folder.write(
      "k.yaml", read_file(project.folder / "k.yaml") +
                    "checker: {source: judge.cu, entry: judge, launch: {grid: 1, block: 1}, arguments: [out]}\n");
  project.tune();
  for (const Json& request : project.gpu.requests("open"))
    CHECK(request.at("spec").at("verifies") == !request.at("spec").at("checker").is_null());
  project.folder.write("judge.cu",
                       "__global__ void judge(const float* out, unsigned* mistakes) { *mistakes += *out < 0; }");
  CHECK_CONTAINS(project.run({"check", "k.yaml"}).err, "must be its count of mistakes");
}

TEST_CASE("a kernel is not tuned past 2^31 elements unless its space says that it is written for that") {
  const StandInProject project;
  project.folder.write(
      "k.yaml", edited(read_file(project.folder / "k.yaml"), "role: out, count: n", "role: out, count: n * 2**19"));
  CHECK_CONTAINS(error_of([&] { project.tune(); }), "add 'wide_indices: true'");
  CHECK(project.gpu.requests("open").empty());
}

}  // namespace memtune
