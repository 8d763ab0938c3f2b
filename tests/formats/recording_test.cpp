#include "formats/recording.h"

#include "support/support.h"

namespace memtune {

TEST_CASE("a recording holds exactly its rows, in microseconds") {
  const Recording recording = parse_recording(
      "# On some GPU\ntile,kind,time_ms,status\n32,\"a,\"\"b\"\"\",0.002,ok\n8,'=x,0.001,ok\n8,c,,run_failed\n",
      "r.csv");
  CHECK(recording.caption == "On some GPU");
  CHECK(recording.variants.size() == 3);
  CHECK(recording.variants.axes()[0].values == std::vector<Value>{8, 32});
  CHECK(recording.best_time_us() == 1);
  CHECK(recording.trial_of(Config{{"tile", 32}, {"kind", "a,\"b\""}}).time_us == 2);
  CHECK(recording.trial_of(Config{{"tile", 8}, {"kind", "=x"}}).time_us == 1);
  CHECK(recording.trial_of(Config{{"tile", 8}, {"kind", "c"}}).outcome == Outcome::crashed);
  CHECK_FALSE(recording.variants.find({{"tile", 32}, {"kind", "c"}}));
}

TEST_CASE("a recording as a spreadsheet saves it reads the same") {
  const TempFolder folder;
  const Recording recording =
      read_recording(folder.write("r.csv", "\xEF\xBB\xBF\"x\", time_ms ,status\r\n\"1\",1E-3,ok\r\n,,\r\n\r\n"));
  CHECK(recording.trial_of(Config{{"x", 1}}).time_us == 1);
}

TEST_CASE("a bad recording is refused at its line") {
  const auto error_in = [](const std::string& text) { return error_of([&] { parse_recording(text, "r.csv"); }); };
  const std::string head = "x,time_ms,status\n";
  CHECK_CONTAINS(error_in(""), "r.csv:1: the file is empty");
  CHECK_CONTAINS(error_in("x|time_ms|status\n"), "with commas");
  CHECK_CONTAINS(error_in("x\ttime_ms\tstatus\n1\t1,234\tok\n"), "r.csv:2: '1,234' could be 1.234 or");
  CHECK_CONTAINS(error_in(head), "no variants");
  CHECK_CONTAINS(error_in(head + "1,1,ok\n2,1\n"), "r.csv:3: 2 cells");
  CHECK_CONTAINS(error_in(head + "1,nan,ok\n"), "not a positive number");
  CHECK_CONTAINS(error_in(head + "1,1,fine\n"), "unknown status 'fine'");
  CHECK_CONTAINS(error_in(head + "1,1,ok\n1,2,ok\n"), "has a row already");
  CHECK_CONTAINS(error_in(head + "\"1,1,ok\n"), "never closed");
}

TEST_CASE("a recording may be saved with semicolons or tabs, and then with decimal commas") {
  for (const char* text :
       {"# On a GPU;;\nx;Time_ms;Status;\n0,5;0,002;ok;\n", "sep=;\n\"# On a GPU\"\nx;time_ms;status\n0.5;0.002;ok\n",
        "# On a GPU\n\"x\"\t\"time_ms\"\t\"status\"\n0,5\t2,00E-03\tok\n"}) {
    const Recording recording = parse_recording(text, "r.csv");
    CHECK(recording.caption == "On a GPU");
    CHECK(recording.trial_of(Config{{"x", 0.5}}).time_us == 2);
  }
}

}  // namespace memtune
