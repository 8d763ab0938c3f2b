#include "results/store.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include "results/result_json.h"
#include "results/trial_log.h"
#include "support/support.h"

namespace memtune {
namespace {

Subject some_subject(std::int64_t n = 2048) {
  return {nominal_gpu(),       "kernel", {{"n", n}, {"dtype", "f32"}}, CacheMode::cold, std::string(32, 'a'),
          {"1", "13.0", "580"}};
}

Trial numbered_trial(std::int64_t number) { return {.config = {{"x", number}}, .time_us = 1.5, .elapsed_s = 1}; }

Result some_result(std::int64_t n = 2048) {
  const Finalist best{
      {{"tile", 32}, {"layout", "padded"}, {"scale", 0.5}}, 10.25, 0.12, true, {32, 0, 4224, 256, 8, 4096}};
  return {.subject = some_subject(n),
          .measured_at = "2027-01-01T00:00:00Z",
          .bytes = 1 << 25,
          .flops = 1e9,
          .best = best,
          .runners_up = {best, best},
          .baseline = best,
          .ceiling = Ceiling{"copy", 10, true},
          .search = {"guided", 7, 1e20, 300, {{Outcome::ok, 299}, {Outcome::wrong, 1}}, 3.5},
          .flags = {Flag::other_process}};
}

// Runs `work` in a child process, which it must end with _exit unless it is killed.
template <typename Work>
pid_t in_child(const Work& work) {
  const pid_t child = ::fork();
  if (child == 0) work();
  return child;
}

int exit_status(pid_t child) {
  int status = 0;
  ::waitpid(child, &status, 0);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

}  // namespace

TEST_CASE("a result comes back whole, from a file that is named after its subject") {
  const TempFolder folder;
  const Store store(folder.path());
  CHECK_FALSE(store.find(some_subject()));
  store.save(some_result());
  CHECK(exists(folder / "a-nominal-sm-90-gpu/kernel/n=2048,dtype=f32.cold.json"));
  CHECK(Json(*store.find(some_subject())) == Json(some_result()));
}

TEST_CASE("names cannot lead out of the results folder, nor onto one another") {
  const Store store("results");
  Subject first = some_subject();
  first.gpu.name = "../../etc";
  first.problem.set("dtype", "../a");
  Subject second = first;
  second.problem.set("dtype", "/..a");
  CHECK(store.result_path(first).parent_path() == "results/etc/kernel");
  CHECK(store.result_path(first) != store.result_path(second));
}

TEST_CASE("a folder that holds a space and its results can be moved") {
  const TempFolder folder;
  Result result = some_result();
  result.space_file = folder.write("old/space.yaml", "");
  Store(folder / "old/results").save(result);
  rename(folder / "old", folder / "new");
  CHECK(equivalent(Store(folder / "new/results").find(result.subject)->space_file, folder / "new/space.yaml"));
}

TEST_CASE("a damaged or newer result is named, and does not hide the others") {
  const TempFolder folder;
  const Store store(folder.path());
  for (const int n : {100, 20, 3, 4}) store.save(some_result(n));
  replace_file(store.result_path(some_subject(3)), "<<<<<<< HEAD");
  replace_file(store.result_path(some_subject(4)), R"({"format": 99})");
  const Listing listing = store.list();
  REQUIRE(listing.results.size() == 2);
  CHECK(to_string(listing.results[0].subject.problem) == "n=20 dtype=f32");
  REQUIRE(listing.unreadable.size() == 2);
  CHECK_CONTAINS(listing.unreadable[0], "n=3,dtype=f32.cold.json: not valid JSON");
  CHECK_CONTAINS(error_of([&] { store.find(some_subject(4)); }), "upgrade memtune");
}

TEST_CASE("trials are read back only for the same source and the same compiler") {
  const TempFolder folder;
  const Store store(folder.path());
  TrialLog(store, some_subject()).append(numbered_trial(1));
  TrialLog later(store, some_subject());
  later.append(numbered_trial(2));
  later.append({.config = {{"x", 1}}, .outcome = Outcome::wrong, .detail = "line one\n\xff"});
  const auto trials = read_trials(store, some_subject());
  REQUIRE(trials.size() == 2);
  CHECK(trials[0].outcome == Outcome::wrong);
  CHECK(trials[1].elapsed_s == 2);

  Subject other = some_subject();
  other.environment.nvrtc = "13.1";
  CHECK(read_trials(store, other).empty());
  CHECK(read_trials(store, other, Match::any_environment).size() == 2);
  other = some_subject();
  other.fingerprint.back() = 'b';
  CHECK(read_trials(store, other).empty());
}

TEST_CASE("two writers killed at random moments lose no finished trial and leave a whole result") {
  Random random;
  for (int round = 0; round < 10; ++round) {
    const TempFolder folder;
    const Store store(folder.path());
    int finished[2];
    REQUIRE(::pipe(finished) == 0);
    const auto write_for_ever = [&](std::int64_t number) {
      for (TrialLog log(store, some_subject());; number += 2) {
        log.append(numbered_trial(number));
        store.save(some_result());
        if (::write(finished[1], &number, sizeof number) < 0) ::_exit(1);
      }
    };
    const pid_t writers[] = {in_child([&] { write_for_ever(0); }), in_child([&] { write_for_ever(1); })};
    ::close(finished[1]);
    const Descriptor reports(finished[0]);
    std::vector<std::int64_t> numbers;
    const std::size_t before_kill = 1 + random() % 12;
    for (std::int64_t number = 0; ::read(reports.get(), &number, sizeof number) > 0;) {
      numbers.push_back(number);
      if (numbers.size() != before_kill) continue;
      ::usleep(random() % 3000);
      for (const pid_t writer : writers) ::kill(writer, SIGKILL);
    }
    for (const pid_t writer : writers) exit_status(writer);

    const auto trials = read_trials(store, some_subject());
    for (const std::int64_t number : numbers)
      CHECK(std::ranges::count(trials, numbered_trial(number).config, &Trial::config) == 1);
    CHECK(store.list().unreadable.empty());
    CHECK(Json(*store.find(some_subject())) == Json(some_result()));
  }
}

TEST_CASE("a full disk fails the write, and keeps the old result and every whole trial") {
  const TempFolder folder;
  const Store store(folder.path());
  store.save(some_result());
  const int written = exit_status(in_child([&] {
    const rlimit limit{1000, 1000};
    ::setrlimit(RLIMIT_FSIZE, &limit);
    std::signal(SIGXFSZ, SIG_IGN);
    int count = 0;
    TrialLog log(store, some_subject());
    const std::string appending = error_of([&] {
      for (;; ++count) log.append(numbered_trial(count));
    });
    Result faster = some_result();
    faster.best.time_us = 1;
    const std::string saving = error_of([&] { store.save(faster); });
    ::_exit(appending.starts_with("cannot write") && saving.starts_with("cannot write") ? count : 0);
  }));
  CHECK(written > 2);
  CHECK(std::ssize(read_trials(store, some_subject())) == written);
  CHECK(store.find(some_subject())->best.time_us == 10.25);
  const std::filesystem::directory_iterator entries(store.result_path(some_subject()).parent_path());
  CHECK(std::distance(begin(entries), end(entries)) == 2);
}

TEST_CASE("a result whose keys a formatter has sorted is the same result") {
  const TempFolder folder;
  const Store store(folder.path());
  Result result = some_result();
  result.subject.problem = {{"rows", 3}, {"cols", 4}};
  store.save(result);
  const Path path = store.result_path(result.subject);
  replace_file(path, nlohmann::json::parse(read_file(path)).dump());
  CHECK(store.result_path(store.list("").results.at(0).subject) == path);
}

TEST_CASE("a result opens without the fields that format 1 has gained") {
  Json first_form = some_result();
  first_form.erase("nearby");
  first_form.at("search").erase("strategy_s");
  CHECK(Json(parse_result(json_text(first_form))) == Json(some_result()));
}

TEST_CASE("shapes are near on a log scale, and only within one type") {
  const Problem square{{"rows", 1732}, {"cols", 1732}};
  CHECK(*shape_distance(square, {{"rows", 3464}, {"cols", 1732}}) == doctest::Approx(1));
  CHECK(*shape_distance(square, {{"rows", 1000000}, {"cols", 3}}) > 12);
  CHECK_FALSE(shape_distance({{"dtype", "f32"}}, {{"dtype", "u8"}}));
}

}  // namespace memtune
