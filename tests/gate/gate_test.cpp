// The gate, above a stand-in for the GPU whose times and answers are scripted.
#include "support/space_text.h"
#include "support/stand_in_gpu.h"

namespace memtune {
namespace {

// The winner, BLOCK=32, takes 55 us beside a copy of 50.
StandInScript card_with(double time_us = 55, double copy_time_us = 50) {
  return {.times_us = {{32, time_us}}, .copy_time_us = copy_time_us};
}

struct TunedOnOneCard : StandInProject {
  TunedOnOneCard() : StandInProject(card_with()) { tune(); }

  // The exit code, then the kinds of objection.
  std::string verdict(std::vector<std::string> words = {}) const {
    words.insert(words.begin(), {"gate", "--json"});
    const Finished finished = run(words);
    REQUIRE_MESSAGE(!finished.out.empty(), finished.err);
    std::string text = std::to_string(finished.exit_code);
    const Json document = parse_json(finished.out);
    for (const Json& result : document.at("results")) {
      for (const Json& objection : result.at("objections")) text += " " + objection.at("kind").get<std::string>();
    }
    return text;
  }
  std::string verdict_on_another_card(double time_us, double copy_time_us) const {
    const StandInGpu other(card_with(time_us, copy_time_us));
    const Finished finished = other.run(folder.path(), {"gate"});
    return finished.out + finished.err;
  }
  void edit_kernel(std::string_view from, std::string_view to) const {
    folder.write("k.cu", edited(read_file(folder / "k.cu"), from, to));
  }
};

}  // namespace

TEST_CASE_FIXTURE(TunedOnOneCard, "the gate passes unchanged code, and stores nothing") {
  const std::string file = store.list().results.at(0).file;
  const std::string stored = read_file(file);
  CHECK(verdict() == "0");
  CHECK(verdict({"k.yaml"}) == "0");
  CHECK(read_file(file) == stored);
}

TEST_CASE_FIXTURE(TunedOnOneCard, "the gate fails a slowdown that lasts, and a GPU that stays busy") {
  gpu.follow(card_with(55 * 1.05));
  CHECK(verdict() == "1 slower");
  CHECK(verdict({"--tolerance", "6"}) == "0");
  StandInScript unlucky = card_with();
  unlucky.mishaps = {{.kind = Mishap::slow, .request = "time", .block = 32, .amount = 1.1, .times = 1}};
  gpu.follow(unlucky);
  CHECK(verdict() == "0");
  unlucky.mishaps = {
      {.kind = Mishap::replies, .request = "time", .fields = {{"turnarounds_us", std::vector(9, 2000.0)}}}};
  gpu.follow(unlucky);
  CHECK(verdict() == "1 disturbed");
}

TEST_CASE_FIXTURE(TunedOnOneCard, "another card of the model is no regression, and hides none") {
  CHECK_CONTAINS(verdict_on_another_card(55 * 1.06, 50 * 1.05), "1 of 1 passed");
  CHECK_CONTAINS(verdict_on_another_card(55 * 1.03, 50), "1 of 1 passed");
  CHECK_CONTAINS(verdict_on_another_card(55 * 1.05, 50), "slower: by 5.0%");
  CHECK_CONTAINS(verdict_on_another_card(55 * 0.97 * 1.05, 50 * 0.97), "slower: by 4.");
}

TEST_CASE_FIXTURE(TunedOnOneCard, "the gate fails a stale result, a changed answer and a winner that has broken") {
  edit_kernel("2 * in[i]", "3 * in[i]");
  CHECK(verdict() == "1 stale");
  CHECK(verdict({"--allow-stale"}) == "0");
  StandInScript changed = card_with();
  changed.answer = 1.5;
  gpu.follow(changed);
  CHECK(verdict({"--allow-stale"}) == "1 changed_answer");
  changed.mishaps = {{Mishap::wrong, "screen", 32}};
  gpu.follow(changed);
  CHECK(verdict({"--allow-stale"}) == "1 broken");
  edit_kernel("3 * in[i]", "does not compile");
  CHECK(verdict() == "1 stale broken");
}

TEST_CASE_FIXTURE(TunedOnOneCard, "the gate fails where a result or its space is missing") {
  folder.write("plan.yaml", "kernels: {kernel: k.yaml, sizes: {n: [4096, 8192]}}");
  CHECK(verdict({"--plan", "plan.yaml"}) == "1 missing");
  CHECK(verdict({"k.yaml", "copy"}) == "1 missing");
  CHECK(verdict({"--results", "elsewhere"}) == "1 missing");
  remove(folder / "k.yaml");
  CHECK(verdict() == "1 missing");
}

TEST_CASE_FIXTURE(TunedOnOneCard,
                  "a comparison fails a stale side, a missing kernel and a faster one with another answer") {
  const auto compare = [&](const char* first) {
    return run({"show", "--compare", first, "results", "--fail-on-regression"});
  };
  const auto objections = [&](const char* first) {
    const Finished finished = compare(first);
    CHECK(finished.exit_code == 1);
    return finished.out;
  };
  Result result = store.list().results.at(0);
  Store(folder / "before").save(result);
  CHECK(compare("before").exit_code == 0);

  Store(folder / "more").save(result);
  result.subject.problem.set("n", 8);
  Store(folder / "more").save(result);
  CHECK_CONTAINS(objections("more"), "it is missing from B");

  edit_kernel("2 * in[i]", "in[i]");
  CHECK_CONTAINS(objections("before"), "B is stale");
  StandInScript faster = card_with(52);
  faster.answer = 0.5;
  gpu.follow(faster);
  tune();
  CHECK_CONTAINS(objections("before"), "the answer has changed: 'out' differs by about 50%");
}

}  // namespace memtune
