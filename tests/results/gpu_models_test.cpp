#include "results/comparison.h"
#include "results/trial_log.h"
#include "support/support.h"

namespace memtune {

TEST_CASE("GPUs that share a name but not their multiprocessors or L2 share no result and no trial") {
  const TempFolder folder;
  const Store store(folder.path());
  const Gpu large{.name = "Card", .multiprocessors = 16, .l2_bytes = 4096};
  Gpu small = large;
  SUBCASE("multiprocessors") { small.multiprocessors = 8; }
  SUBCASE("L2") { small.l2_bytes = 2048; }
  const Result first{.subject = {large, "k"}, .best = {.time_us = 1}};
  const Result second{.subject = {small, "k"}, .best = {.time_us = 2}};
  store.save(first);
  TrialLog(store, first.subject).append({{{"v", 1}}, Outcome::ok, 1});
  CHECK(store.result_path(first.subject) == folder / "card/k/default.cold.json");
  CHECK_FALSE(store.find(second.subject));
  CHECK(read_trials(store, second.subject).empty());
  store.save(second);
  CHECK(store.find(first.subject)->best.time_us == 1);
  CHECK(store.find(second.subject)->best.time_us == 2);

  const std::vector<Result> both = store.list().results;
  CHECK(labels_of(both).of(large) == "Card 16sm 4k");
  CHECK(compare_results(both, both, 1).pairs.size() == 2);
}

TEST_CASE("a Jetson's results go under its model, and those under its name alone are still found") {
  const TempFolder folder;
  const Store store(folder.path());
  const Result result{.subject = {{"Orin", 87, 16, 4 * mebibyte}, "k"}, .best = {.time_us = 1}};
  store.save(result);
  rename(folder / "orin-16sm-4096k", folder / "orin");
  CHECK(store.find(result.subject)->file == folder / "orin/k/default.cold.json");
}

}  // namespace memtune
