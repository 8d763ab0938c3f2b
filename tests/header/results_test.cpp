// Which results go into a header, and what it says of them.
#include <fmt/ranges.h>

#include "header/entries.h"
#include "header/size_bounds.h"
#include "header_support.h"
#include "space/larger_sizes.h"
#include "space/other_sizes.h"
#include "support/run_program.h"

namespace memtune {
namespace {

Result copy_result(std::int64_t n, std::int64_t block = 128) {
  return made_up_result(open_space("copy"), {{"n", n}}, {{"width", 16}, {"block", block}});
}

std::vector<HeaderEntry> copy_entries(const std::vector<Result>& results, std::vector<std::string>& notices) {
  const auto space = open_space("copy");
  return header_entries(space, Interface(*space), results, notices);
}

TEST_CASE("the user's results come before shipped ones, and replayed ones are left out") {
  const TempFolder folder;
  const std::vector stores{Store(folder / "own"), Store(folder / "shipped")};
  Result warm = copy_result(100, 256);
  warm.subject.cache = CacheMode::warm;
  Result replayed = copy_result(300);
  replayed.subject.replayed = true;
  Result stale = copy_result(400);
  stale.subject.fingerprint = "old";
  for (const Result& result : {copy_result(100, 512), warm, replayed}) stores[0].save(result);
  for (const Result& result : {copy_result(100), copy_result(200, 1024), stale}) stores[1].save(result);
  const auto blocks = [&](CacheMode cache) {
    std::string text;
    for (const Result& result : results_for_header(open_space("copy"), stores, cache, shared_pool()))
      text += to_string(result.best.config.at("block")) + " ";
    return text;
  };
  CHECK(blocks(CacheMode::cold) == "512 1024 ");
  CHECK(blocks(CacheMode::warm) == "256 1024 ");

  stores[0].save(stale);
  CHECK_CONTAINS(error_of([&] { blocks(CacheMode::cold); }),
                 "memtune copy --n 400 --results " + (folder / "own").string());
  folder.write("own/model-a/copy/cut.json", "{");
  CHECK_CONTAINS(error_of([&] { blocks(CacheMode::cold); }), "cut.json");
}

TEST_CASE("a baseline that tuning cast doubt on is no general variant") {
  std::vector<std::string> notices;
  std::vector results{copy_result(100), copy_result(200)};
  CHECK(copy_entries(results, notices).back().variant.valid_at_other_sizes);
  CHECK(notices.empty());

  results[0].baseline->valid_at_other_sizes = false;
  for (const HeaderEntry& entry : copy_entries(results, notices)) {
    CHECK(entry.variant.valid_at_other_sizes == (entry.result != nullptr));
  }
  CHECK_CONTAINS(notices.back(), "serves the tuned ones only");

  for (Result& result : results) result.baseline.reset();
  CHECK(copy_entries(results, notices).size() == 2);
  CHECK_CONTAINS(notices.back(), "failed in tuning");
}

TEST_CASE("a user's variant serves as far as it was verified, and the baseline until it is seen to be wrong") {
  const auto space = open_space(project_path("examples/jacobi"));
  std::vector results{made_up_result(space, {}, {{"BLOCK_X", 64}}), made_up_result(space, {{"n", 100}}, {})};
  results[1].best.valid_at_other_sizes = false;
  results[0].best.sizes.most = {{"rows", 8192}, {"cols", 16384}, {buffer_elements, 1 << 26}};
  results[0].baseline->sizes = results[0].best.sizes;
  std::vector<std::string> notices;
  const auto servers = [&](std::int64_t rows, std::int64_t cols) {
    std::set<std::string> found;
    for (const HeaderEntry& entry : header_entries(space, Interface(*space), results, notices)) {
      if (entry.variant.valid_at_other_sizes && all_hold(size_bounds(*space, entry), {{"rows", rows}, {"cols", cols}}))
        found.insert(entry.result != nullptr ? "winner" : "general");
    }
    return fmt::format("{}", fmt::join(found, " "));
  };
  CHECK(servers(8192, 8192) == "general winner");
  CHECK(servers(8193, 3) == "general");
  CHECK(servers(8192, 8193) == "general");
  CHECK(servers(46340, 46340) == "general");
  CHECK(servers(46341, 46341) == "");
  results[0].baseline->sizes.wrong_above["cols"] = "it stops writing";
  CHECK(servers(9000, 16384) == "general");
  CHECK(servers(3, 16385) == "");
  CHECK_CONTAINS(notices.back(), "serves up to cols=16384 only");
  results[0].format = 1;
  CHECK(servers(100, 100) == "general");
}

TEST_CASE("a runner-up stands in for a winner that serves one size") {
  std::vector<std::string> notices;
  std::vector results{copy_result(100)};
  results[0].runners_up = {copy_result(100, 512).best};
  CHECK(copy_entries(results, notices)[1].result == nullptr);
  results[0].best.valid_at_other_sizes = false;
  CHECK(copy_entries(results, notices)[0].variant.config == results[0].runners_up[0].config);
}

TEST_CASE("what would not be the space's own C++ is refused") {
  std::vector results{copy_result(100)};
  const auto error = [&](const std::string& name_space) {
    return error_of([&] { header_of(open_space("copy"), results, {.name_space = name_space}); });
  };
  for (const char* bad : {"", "a::", "a b", "class", "a\nb"}) CHECK_CONTAINS(error(bad), "--namespace");
  results[0].best.config.set("items", Symbol("1>(); //"));
  CHECK_CONTAINS(error("fine"), "a result is damaged");
}

TEST_CASE("the same results give the same bytes, and an unchanged file is left alone") {
  const TempFolder folder;
  for (const std::int64_t n : {100, 200, 300}) Store(folder / "a").save(copy_result(n));
  for (const std::int64_t n : {300, 100, 200}) Store(folder / "b").save(copy_result(n));
  const auto header = [&](const std::string& results) {
    return run_memtune(folder.path(), {"header", "copy", "--no-shipped", "--results", results, "-o", "copy.cuh"});
  };
  CHECK_CONTAINS(header("none").err, "the general variant alone");
  CHECK(header("a").out == "wrote copy.cuh, from 3 results\n");
  CHECK(header("b").out == "kept copy.cuh, from 3 results\n");
  CHECK_CONTAINS(header("copy.cuh").err, "--results takes a folder");
  CHECK_CONTAINS(run_memtune(folder.path(), {"header", "copy", "--config-only", "--results", "none"}).err,
                 "only those that come with");
}

TEST_CASE("the manual shows the example that is built") {
  const std::string manual = read_file(project_path("docs/headers.md"));
  for (const char* file : {"CMakeLists.txt", "main.cu"})
    CHECK_CONTAINS(manual, read_file(project_path("examples/consumer") / file));
}

}  // namespace
}  // namespace memtune
