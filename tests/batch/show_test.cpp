#include "base/shell.h"
#include "batch/batch_project.h"

namespace memtune {
namespace {

// Four results, at n = 8 and 16 for f32 and u8.
struct TunedProject : BatchProject {
  TunedProject() : BatchProject("budget: 8\nkernels: {kernel: k.yaml, types: [f32, u8], sizes: {n: [8, 16]}}") {
    REQUIRE(run(replayed_batch()).exit_code == 0);
  }
};

bool mentions(const std::string& text, const std::string& part) { return text.find(part) != std::string::npos; }

}  // namespace

TEST_CASE("show gives the coverage, with stale results marked") {
  const TunedProject project;
  CHECK_CONTAINS(project.run({"show"}).out, "replay of made-up times, k: 4 results\n");
  CHECK(project.run({"show", "--stale"}).out == "no stale results in results\n");
  CHECK(project.run({"show", "--gpu", "k80"}).out == "no such results in results\n");

  const std::string one = project.run({"show", "k.yaml", "--n", "16"}).out;
  CHECK(one.starts_with("k n=16 m=1 dtype=f32 on replay of made-up times, cold cache"));
  CHECK_CONTAINS(one, "winner: A=");
  const std::string of_type = project.run({"show", "k.yaml", "--dtype", "u8"}).out;
  CHECK_CONTAINS(of_type, "k: 2 results");
  CHECK_CONTAINS(of_type, "k n=8 m=1 dtype=u8 on");
  CHECK(!mentions(of_type, "f32"));

  project.write_kernel("k", "constraints: [A < 5]");
  CHECK_CONTAINS(project.run({"show", "--stale"}).out, "k: 4 results, 4 stale");
  CHECK_CONTAINS(project.run({"show", "--json"}).out, "\"state\": \"stale\"");
  CHECK_CONTAINS(project.run({"show", "k.yaml", "--n", "16"}).out, "refresh it with: memtune k.yaml --n 16");
  std::filesystem::remove(project.folder / "k.yaml");
  CHECK_CONTAINS(project.run({"show"}).out, "space_missing");
}

TEST_CASE("show falls back on the shipped results, and says so") {
  const BatchProject project("kernels: copy");
  const Path installed = project.folder / "prefix/bin/memtune";
  create_directories(installed.parent_path());
  std::filesystem::copy_file(memtune_program(), installed);
  const Path data = project.folder / "prefix/share/memtune";
  create_directories(data);
  for (const char* name : {"search_spaces", "kernel_templates"})
    create_directory_symlink(project_path(name), data / name);
  const auto show = [&] {
    return run_in_shell({"env", "-C", project.folder.path(), installed, "show", "copy"}).output;
  };

  CHECK(show() == "no such results in results\n");
  REQUIRE(project.run(replayed_batch({"--results", data / "results"})).exit_code == 0);
  CHECK_CONTAINS(show(), "these come with memtune:\n\ncopy n=16777216");
  REQUIRE(project.run(replayed_batch()).exit_code == 0);
  CHECK(show().starts_with("copy n=16777216"));
}

TEST_CASE("a comparison tells changes from noise, and fails on a regression when asked") {
  const TunedProject project;
  std::vector<Result> results = project.store.list().results;
  const Store after(project.folder / "after");
  const auto compare = [&](std::vector<std::string> words) {
    for (const Result& result : results) after.save(result);
    words.insert(words.begin(), {"show", "--compare"});
    return project.run(words);
  };
  const std::vector<std::string> strictly{"results", "after", "--fail-on-regression"};
  results[0].best.time_us *= 1.009;
  results[1].best.time_us *= 1.05;
  results[1].best.spread_percent = 2;
  results[2].best.time_us *= 0.9;
  results[3].best.time_us *= 2;
  results[3].flags = {Flag::other_process};
  const Finished noisy = compare(strictly);
  CHECK(noisy.exit_code == 1);
  CHECK_CONTAINS(noisy.err + noisy.out, "the times cannot be compared");
  CHECK_CONTAINS(noisy.out, "0 slower, 1 faster, 2 within the noise, 1 unknown");
  results[3].best.time_us /= 2;
  results[3].flags = {};
  CHECK(compare(strictly).exit_code == 0);

  results[1].best.spread_percent = 0.1;
  CHECK(compare(strictly).exit_code == 1);
  CHECK(compare({"results", "after"}).exit_code == 0);
  CHECK(compare({"results", "after", "--fail-on-regression", "--tolerance", "6%"}).exit_code == 0);
  CHECK_CONTAINS(compare({"results/replay-of-made-up-times/", "after", "--json"}).out, "\"regressions\": 1");

  results.pop_back();
  for (Result& result : results) result.subject.gpu.name = "Other GPU";
  CHECK_CONTAINS(compare({"made-up", "other", "--results", "after"}).out, "3 within the noise, 0 unknown; 1 only in A");
  CHECK_CONTAINS(compare({"results", "after"}).out, "0 only in A, 3 only in B");
  CHECK_CONTAINS(compare({"e", "other", "--results", "after"}).err, "could be Other GPU or replay");
  CHECK(compare({"results", "nowhere", "--fail-on-regression"}).exit_code == 2);
}

}  // namespace memtune
