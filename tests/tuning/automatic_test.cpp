// The second stage, on a stand-in GPU that knows a variant by its block. The kernel's own blocks have 32 to 256
// threads.
#include "formats/catalog.h"
#include "freshness/exact_code.h"
#include "results/trial_log.h"
#include "space/other_sizes.h"
#include "summary/summary.h"
#include "support/stand_in_gpu.h"
#include "support/support.h"

namespace memtune {
namespace {

// Only packing makes a block of 512, so what is fast here has automatic parameters.
StandInScript script_that_favours_packing() { return {.times_us = {{256, 90}, {512, 60}}}; }

struct PlainProject : StandInProject {
  explicit PlainProject(const StandInScript& script) : StandInProject(script) {
    std::string source = read_file(folder / "k.cu");
    const std::string_view fence = "__threadfence();";
    folder.write("k.cu", source.erase(source.find(fence), fence.size()));
  }
};

// An exhaustive search has no deadline, so a slow machine changes nothing.
TuneOptions with_second_stage() { return {.strategy = StrategyKind::exhaustive}; }

std::size_t rewritten_requests(const StandInGpu& gpu) {
  return std::ranges::count_if(gpu.requests(), [](const Json& request) {
    return json_text(request).find("the grid as written") != std::string::npos;
  });
}

}  // namespace

TEST_CASE("both the best variant as written and the best with automatic parameters are stored") {
  const PlainProject project(script_that_favours_packing());
  const Tuning tuning = project.tune(with_second_stage());
  const Result stored = project.store.find(tuning.result.subject).value();
  CHECK(to_string(stored.best.config) == "BLOCK=256");
  REQUIRE_MESSAGE(stored.automatic, stored.automatic_search->why_none);
  CHECK(stored.fastest().time_us == 60);
  CHECK(!stored.automatic->code.hash.empty());
  CHECK(stored.automatic->code.hash != stored.best.code.hash);
  CHECK(stored.percent_of_ceiling(*stored.automatic) > stored.percent_of_ceiling(stored.best));
  CHECK_CONTAINS(standings_of(stored), "1.50x as fast as the winner as written");
  CHECK(std::ranges::none_of(read_trials(project.store, stored.subject), has_automatic, &Trial::config));

  TuneOptions hurried = with_second_stage();
  hurried.budget.evaluations = 1;
  CHECK(project.tune(hurried).result.automatic.value().config == stored.automatic->config);

  // The gate times what a header would launch.
  CHECK(project.run({"gate"}).exit_code == 0);
  StandInScript slower = script_that_favours_packing();
  slower.times_us[512] = 80;
  project.gpu.follow(slower);
  CHECK(project.run({"gate"}).exit_code == 1);

  const Finished explained = project.run({"explain", "k.yaml"});
  CHECK_CONTAINS(explained.out + explained.err, "With automatic parameters it takes 80.00 us");

  // An edit that leaves the code alone keeps both.
  project.folder.write("k.cu", "// Doubles.\n" + read_file(project.folder / "k.cu"));
  CompilePool pool(shared_cubin_cache());
  Result carried = stored;
  carry_over(open_space(project.folder / "k.yaml"), {&carried, 1}, pool);
  CHECK(carried.subject.fingerprint != stored.subject.fingerprint);
  CHECK(carried.automatic.value().config == stored.automatic->config);
}

TEST_CASE("the second stage costs nothing near the ceiling, when it is switched off, or when the budget is spent") {
  StandInScript script = script_that_favours_packing();
  TuneOptions options = with_second_stage();
  std::string why_none;
  SUBCASE("near the ceiling") {
    script.copy_time_us = 82;
    why_none = "it is at 90% of the ceiling or more as written";
  }
  SUBCASE("switched off") { options.automatic = false; }
  SUBCASE("the budget is spent") {
    options.budget.evaluations = 4;
    why_none = "the budget was spent";
  }
  const PlainProject project(script);
  const Result result = project.tune(options).result;
  CHECK(!result.automatic);
  CHECK(result.automatic_search.value_or(AutomaticSearch()).why_none == why_none);
  CHECK(rewritten_requests(project.gpu) == 0);
}

TEST_CASE("a variant with automatic parameters must be confirmed, and give the same bits") {
  StandInScript script = script_that_favours_packing();
  std::string why_none;
  SUBCASE("wrong when confirmed") {
    script.mishaps = {{.kind = Mishap::wrong, .request = "confirm", .block = 512}};
    why_none = "is wrong";
  }
  SUBCASE("other bits") {
    script.mishaps = {{.kind = Mishap::replies,
                       .request = "digest",
                       .block = 512,
                       .fields = {{"answer", AnswerDigest{.bits_hash = "other"}}}}};
    why_none = "rounds otherwise";
  }
  const PlainProject project(script);
  const Tuning tuning = project.tune(with_second_stage());
  CHECK(!tuning.result.automatic);
  CHECK_CONTAINS(tuning.result.automatic_search->why_none, why_none);
  CHECK(tuning.storage == Storage::stored);
}

TEST_CASE("a variant with automatic parameters serves no size at which it is wrong as written") {
  StandInScript script = script_that_favours_packing();
  script.mishaps = {{.kind = Mishap::wrong, .request = "confirm", .block = 256, .most_columns = 100}};
  const Result result = PlainProject(script).tune(with_second_stage()).result;
  REQUIRE(!result.best.valid_at_other_sizes);
  REQUIRE(as_written(result.automatic.value().config) == result.best.config);
  CHECK(!result.automatic->valid_at_other_sizes);
}

TEST_CASE("a variant that was no finalist is confirmed as written before it is stored with automatic parameters") {
  // A block of 96 is too slow for the finals, and nothing else makes the fastest of all, which is twice its size.
  StandInScript script{.times_us = {{256, 90}, {512, 60}, {96, 900}, {192, 40}}};
  bool is_wrong = false;
  SUBCASE("it is right") {}
  SUBCASE("it is wrong") {
    is_wrong = true;
    script.mishaps = {{.kind = Mishap::wrong, .request = "confirm", .block = 96}};
  }
  const PlainProject project(script);
  std::string space = read_file(project.folder / "k.yaml");
  project.folder.write("k.yaml", space.replace(space.find("128"), 3, "96"));
  const Workload workload = workload_of(project.folder / "k.yaml");
  const Config slow{{"BLOCK", 96}};
  CompilePool pool(shared_cubin_cache());
  REQUIRE(submit_variants(pool, workload, {&slow, 1}, exact_compiler(workload.space()))[0].compiled.get().is_ok());

  const Result result = project.tune(with_second_stage()).result;
  CHECK((result.automatic && as_written(result.automatic->config) == slow) == !is_wrong);
  CHECK((result.automatic_search->rejected > 0) == is_wrong);
}

TEST_CASE("a kernel whose blocks wait for each other is left alone") {
  const PlainProject project(script_that_favours_packing());
  project.folder.write("k.cu", R"(__global__ void k(float* out, const float* in, int n) {
  while (blockIdx.x > 0 && ((volatile float*)out)[blockIdx.x - 1] == 0) {}
  out[blockIdx.x] = in[threadIdx.x];
})");
  CHECK_CONTAINS(project.run({"check", "k.yaml", "--automatic"}).out, "all of them: it has volatile");
  const Result result = project.tune(with_second_stage()).result;
  CHECK(result.automatic_search->evaluations == 0);
  CHECK_CONTAINS(result.automatic_search->why_none, "its blocks may wait for each other");
}

TEST_CASE("threads that are merged across rows serve only sizes as round as the tuned ones") {
  const Workload workload = workload_of(project_path("tools/bench/plain/transpose"));
  const auto serves = [&](std::int64_t threads_y, std::int64_t rows) {
    const Config config = workload.baseline()->with(
        {{"auto.threads_x", 4}, {"auto.threads_y", threads_y}, {"auto.multiples", Symbol("in+rows")}});
    return all_hold(validity_conditions(workload, config), {{"rows", rows}, {"cols", 37}});
  };
  CHECK(serves(2, 1000));
  CHECK(!serves(2, 1001));
  CHECK(serves(1, 1001));
}

TEST_CASE("a config's automatic parameters are checked") {
  const auto error_for = [](const Config& config) { return error_of([&] { automatic_of(config, 0); }); };
  CHECK_CONTAINS(error_for({{"auto.threads_x", 3}}), "auto.threads_x: it must be a power of two from 1 to 32");
  CHECK_CONTAINS(error_for({{"auto.thread_x", 2}}), "did you mean 'threads_x'");
  CHECK_CONTAINS(error_for({{"auto.threads_x", 16}, {"auto.blocks_y", 4}}), "32 at most");
  CHECK_CONTAINS(error_for({{"auto.loads", Symbol("fast")}}), "unknown kind of load");
}

}  // namespace memtune
