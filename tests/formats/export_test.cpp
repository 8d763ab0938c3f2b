#include "formats/export.h"

#include "base/json.h"
#include "formats/recording.h"
#include "support/support.h"

namespace memtune {
namespace {

Subject subject_to_export(const std::string& fingerprint) {
  return {{.name = "Card, =1+1"}, "k", {{"n", 5}}, CacheMode::warm, fingerprint};
}

}  // namespace

TEST_CASE("exported CSV is read back unchanged, and no cell is a formula") {
  const std::vector<Value> values{"=1+1", "+A1", "-x", "@sum", "\t=1", "'quoted", "a,\"b\"\n;=2", "007", "#1", -3, 0.5};
  std::vector<Trial> trials;
  trials.reserve(values.size() + 1);
  for (const Value& value : values) trials.push_back({{{"word", value}, {"v", 1}}, Outcome::ok, 12.345});
  trials.push_back({{{"word", "plain"}, {"v", 1}}, Outcome::timed_out});
  const std::string caption = csv_caption_of({subject_to_export("f"), "2030-01-02T03:04:05Z"});
  CHECK(caption == "# k n=5 on Card =1+1 (warm cache) on 2030-01-02\n");

  const std::string csv = csv_of(trials);
  CHECK(csv.starts_with("word,v,time_ms,status\n'=1+1,1,0.012345,ok\n'+A1,1,0.012345,ok\n'-x,"));
  CHECK(csv.ends_with("\n-3,1,0.012345,ok\n0.5,1,0.012345,ok\nplain,1,,timed_out\n"));
  const Recording recording = parse_recording(caption + csv, "export.csv");
  CHECK(recording.rows.size() == trials.size());
  for (const Trial& trial : trials) {
    CAPTURE(to_string(trial.config));
    CHECK(recording.trial_of(trial.config).outcome == trial.outcome);
    CHECK(recording.trial_of(trial.config).time_us == doctest::Approx(trial.time_us));
  }
  CHECK_CONTAINS(error_of([] { csv_of(std::vector<Trial>{{{{"status", 1}}}}); }), "use --format t4");
}

TEST_CASE("T4 has the schema's required keys and its words for failures") {
  std::vector<Trial> trials;
  for (std::size_t i = 0; i < names_of(Outcome{}).size(); ++i) trials.push_back({{{"v", 2}}, Outcome(i), 1500});
  trials[0].compile_s = 0.08;
  trials[0].gpu_s = 0.01;
  trials[1].elapsed_s = 0.25;
  const Json t4 = parse_json(t4_of({subject_to_export("f")}, trials));
  CHECK(t4.at("schema_version") == "1.0.0");
  CHECK(json_text(t4.at("results").at(0)) ==
        R"({"configuration":{"v":2},"times":{"compilation_time":80.0,"compilation":80.0,"runtimes":[1.5],)"
        R"("framework":8.5,"search_algorithm":0,"validation":0},"invalidity":"correct","correctness":1,)"
        R"("measurements":[{"name":"time","value":1.5,"unit":"ms"}],"objectives":["time"]})");
  CHECK(t4.at("results").at(1).at("times").at("framework") == 250);
  std::string words;
  for (const Json& result : t4.at("results"))
    words += fmt::format("{}:{} ", result.at("invalidity").get<std::string>(), result.at("correctness").get<int>());
  CHECK(words == "correct:1 compile:0 constraints:0 correctness:0 runtime:0 timeout:0 ");
}

TEST_CASE("logs are listed even where no result was stored") {
  const TempFolder folder;
  const Store store(folder.path());
  CHECK(list_logged(Store(folder / "absent")).empty());
  for (const char* fingerprint : {"older", "older", "newer"})
    TrialLog(store, subject_to_export(fingerprint)).append({{{"v", 1}}, Outcome::ok, 1});
  const std::vector<LoggedSubject> logged = list_logged(store, "k");
  REQUIRE(logged.size() == 2);
  CHECK(logged[0].subject.fingerprint == "newer");
  CHECK(read_trials(store, logged[1].subject).size() == 1);
  CHECK(list_logged(store, "other").empty());
}

}  // namespace memtune
