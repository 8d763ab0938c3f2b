// Whole tunings with real compiles: what is stored is an exact build, and an edit costs no more than it must.
#include <boost/algorithm/string/replace.hpp>

#include "base/text.h"
#include "compile/toolkit.h"
#include "formats/catalog.h"
#include "freshness/freshness.h"
#include "support/stand_in_gpu.h"

namespace memtune {
namespace {

void edit(const StandInProject& project, const char* file, const char* from, const char* to) {
  const std::string text = read_file(project.folder / file);
  REQUIRE(text.find(from) != std::string::npos);
  project.folder.write(file, boost::replace_all_copy(text, from, to));
}

bool is_by_nvcc(const Json& runnable) {
  // memtune leaves out the opening comment of what nvcc gives.
  return read_file(Path(runnable.at("module").get<std::string>()).replace_extension(".ptx")).starts_with(".version");
}

TEST_CASE("the judge and all that is stored are built by nvcc, and the result says so") {
  const StandInProject project({.times_us = {{64, 10}}});
  const Tuning tuning = project.tune();
  CHECK_FALSE(tuning.why_exact_builds);
  CHECK(tuning.result.best.code.compiler.starts_with("nvcc"));
  CHECK(tuning.result.baseline->code.hash != tuning.result.best.code.hash);
  CHECK(is_by_nvcc(project.gpu.requests("open").at(0).at("spec").at("reference")));
  CHECK_FALSE(is_by_nvcc(project.gpu.requests("screen").at(0).at("runnable")));
  CHECK(is_by_nvcc(project.gpu.requests("time").back().at("runnables").at(0)));
  REQUIRE_FALSE(project.gpu.requests("confirm").empty());
  for (const Json& request : project.gpu.requests("confirm")) CHECK(is_by_nvcc(request.at("runnable")));
}

TEST_CASE("where shortcuts do not compile, the search goes on with exact builds") {
  const StandInProject project({.times_us = {{64, 10}}});
  edit(project, "k.cu", "__global__", "#include <fcntl.h>\nstatic_assert(O_RDONLY == 0);\n__global__");
  const Tuning tuning = project.tune();
  CHECK(tuning.failures.empty());
  CHECK(to_string(tuning.result.best.config) == "BLOCK=64");
  CHECK_CONTAINS(tuning.why_exact_builds.value(), "O_RDONLY");
  CHECK(project.tune().resumed == 4);
  CHECK_CONTAINS(project.run({"check", "k.yaml"}).out, "note: compiled as exact builds");
}

// nvcc takes the other branch, so the two builds of a variant differ.
constexpr const char* differing_factor = "\n#ifdef __CUDACC_RTC__\n2\n#else\n3\n#endif\n* in[i]";

TEST_CASE("a shortcut that is wrong does not hide the best variant") {
  const StandInProject project({.times_us = {{64, 10}}, .mishaps = {{.kind = Mishap::wrong, .block = 64, .times = 1}}});
  edit(project, "k.cu", "2 * in[i]", differing_factor);
  const Tuning tuning = project.tune();
  CHECK(to_string(tuning.result.best.config) == "BLOCK=64");
  CHECK_CONTAINS(tuning.why_exact_builds.value(), "BLOCK=64 is right as written, and wrong as a quick build");
}

TEST_CASE("with time to spare, a search that has given shortcuts up tries their variants again") {
  const StandInProject project({.mishaps = {{.kind = Mishap::wrong, .after = 1, .times = 1}}});
  edit(project, "k.cu", "2 * in[i]", differing_factor);
  const Tuning tuning = project.tune({.budget = {.time_s = 1000}});
  CHECK(tuning.why_exact_builds);
  CHECK(std::ranges::count(tuning.trials, true, &Trial::is_exact) == 4);
}

TEST_CASE("a shortcut that is right, or fast, stores no variant that is not") {
  // The shortcut is screened once, and timed once in the heats.
  for (const Mishap mishap : {Mishap::wrong, Mishap::slow}) {
    const StandInProject project(
        {.times_us = {{64, 10}, {128, 15}},
         .mishaps = {{.kind = mishap, .request = "", .block = 64, .amount = 1.8, .after = 2}}});
    edit(project, "k.cu", "2 * in[i]", differing_factor);
    const Tuning tuning = project.tune();
    CHECK(to_string(tuning.result.best.config) == "BLOCK=128");
    CHECK_CONTAINS(tuning.why_exact_builds.value(), "as written");
    CHECK(tuning.result.flags.empty());
  }
}

TEST_CASE("a close finalist whose exact build is late holds up no confirmation, and may still win") {
  StandInScript script{.times_us = {{32, 100}, {64, 101}, {128, 103}, {256, 104}}};
  const StandInProject project(script);
  // This nvcc builds BLOCK=64 only once others are being confirmed.
  const Path nvcc = project.folder.write("nvcc", fmt::format(R"(#!/bin/bash
if grep -qs 'BLOCK.* 64$' variant.cu; then
  for _ in $(seq 200); do (($(grep -c '"do":"draw"' "$MEMTUNE_TEST_STAND_IN/requests") > 2)) && break; sleep 0.05; done
fi
exec {} "$@"
)",
                                                             shell_word(toolkit().nvcc.string())));
  permissions(nvcc, std::filesystem::perms::owner_all);
  const auto tune = [&](std::vector<std::string> flags) {
    flags.insert(flags.begin(), {"k.yaml", "--json"});
    return parse_json(project.gpu.start(project.folder.path(), flags, {"MEMTUNE_NVCC=" + nvcc.string()}).wait().out);
  };
  // These leave the other three in the cache.
  for (const char* pin : {"BLOCK=32", "BLOCK=128"}) tune({"--set", pin});
  script.mishaps = {{.kind = Mishap::slow, .request = "time", .block = 32, .amount = 1.02, .after = 1}};
  project.gpu.follow(script);
  CHECK(tune({}).at("best").at("config").at("BLOCK") == 64);
  CHECK(project.gpu.requests("draw").size() == 4);
}

TEST_CASE("an edit that leaves the winner alone leaves it serving, and measures nothing twice") {
  const StandInProject project({.times_us = {{64, 10}}});
  const Result result = project.tune().result;
  const auto freshness = [&] { return SpaceIndex().freshness_of(result); };
  const auto screened_blocks = [&] {
    std::multiset<std::int64_t> blocks;
    for (const Json& request : project.gpu.requests("screen")) {
      const Json& runnable = request.at("runnable");
      if (!is_by_nvcc(runnable) && runnable.at("kernels").at(0).get<std::string>().find("copy") == std::string::npos)
        blocks.insert(block_of(runnable));
    }
    return blocks;
  };
  CHECK(freshness() == Freshness::current);
  edit(project, "k.cu", "__global__", "// Doubles.\n__global__");
  edit(project, "k.cu", "out", "doubled");
  edit(project, "k.yaml", "name: out", "name: doubled");
  for (const char* file : {"k.cu", "k.yaml"}) edit(project, file, "BLOCK", "THREADS");
  edit(project, "k.yaml", "128, 256]", "128, 256, 512]");
  CHECK(freshness() == Freshness::edited);
  CHECK_CONTAINS(project.run({"header", "k.yaml", "--config-only"}).out, "{64}}");
  project.tune();
  CHECK(screened_blocks() == std::multiset<std::int64_t>{32, 64, 128, 256, 512});

  const auto is_stale_with = [&](const char* file, const char* from, const char* to) {
    edit(project, file, from, to);
    const bool is_stale = freshness() == Freshness::stale;
    edit(project, file, to, from);
    return is_stale;
  };
  CHECK(is_stale_with("k.cu", "2 * in", "4 * in"));
  CHECK(is_stale_with("k.yaml", "ceil_div(n, THREADS)", "n // THREADS"));
  // These leave the winner alone, and break what a header falls back on.
  CHECK(is_stale_with("k.cu", "2 * in", "(THREADS == 64 ? 2 : 3) * in"));
  CHECK(is_stale_with("k.yaml", "ceil_div(n, THREADS)", "ceil_div(n, 64 if THREADS == 64 else 2 * THREADS)"));
  CHECK(is_stale_with("k.yaml", "role: in,", "role: in, fill: 1,"));
  CHECK(is_stale_with("k.yaml", "[32, 64, ", "[32, 48, "));
}

TEST_CASE("a header is refused where the same compiler no longer gives the code that was verified") {
  const StandInProject project;
  project.folder.write("system/gain.h", "#define GAIN 2");
  edit(project, "k.cu", "__global__", "#include <gain.h>\n__global__");
  edit(project, "k.cu", "2 * in", "GAIN * in");
  edit(project, "k.yaml", "entry: k",
       ("entry: k, options: ['-isystem=" + (project.folder / "system").string() + "']").c_str());
  edit(project, "k.yaml", "32, 64, 128, ", "");
  project.tune();
  project.folder.write("system/gain.h", "#define GAIN 40");
  CHECK_CONTAINS(project.run({"header", "k.yaml"}).err, "no longer compiles to the code that was verified");
}

}  // namespace
}  // namespace memtune
