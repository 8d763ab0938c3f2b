// The commands that read what earlier runs left. The trials here are synthetic.
#include "formats/catalog.h"
#include "results/trial_log.h"
#include "support/run_program.h"

namespace memtune {

TEST_CASE("export chooses trials by its flags, and names the choices where they do not decide") {
  const TempFolder folder;
  const auto log = [&](const char* gpu, int n, CacheMode cache, const std::string& fingerprint, double time_us) {
    TrialLog(Store(folder / "results"), {{.name = gpu}, "copy", {{"n", n}}, cache, fingerprint})
        .append({{{"block", 128}}, Outcome::ok, time_us});
  };
  const auto exported = [&](std::vector<std::string> flags) {
    flags.insert(flags.begin(), {"export", "copy"});
    const Finished finished = run_memtune(folder.path(), flags);
    return finished.out + finished.err;
  };
  CHECK_CONTAINS(exported({}), "holds no trials of copy");
  const std::string current = open_space("copy")->fingerprint;
  log("Card A", 10, CacheMode::cold, current, 1000);
  log("Card A", 10, CacheMode::cold, "edited", 2000);
  CHECK(exported({}) == "block,time_ms,status\n128,1,ok\n");

  log("Card A2", 10, CacheMode::cold, current, 3000);
  log("Card A2", 20, CacheMode::warm, "edited", 4000);
  CHECK_CONTAINS(exported({"--n", "10"}), "--n 10 --gpu card-a --cache cold | --n 10 --gpu card-a2 --cache cold\n");
  CHECK_CONTAINS(exported({"--gpu", "Card A"}), "128,1,ok");
  CHECK_CONTAINS(exported({"--gpu", "a2", "--n", "10"}), "128,3,ok");
  CHECK_CONTAINS(exported({"--cache", "warm"}), "128,4,ok\nmemtune: these trials are stale");
  CHECK_CONTAINS(exported({"--n", "30"}), "no trials of copy match");
}

TEST_CASE("report and explain refuse what they cannot use, also without a GPU") {
  const TempFolder folder;
  const std::pair<std::vector<std::string>, std::string> cases[] = {
      {{"report", "--results", "absent"}, "holds no results"},
      {{"explain"}, "usage: memtune explain"},
      {{"explain", "--from", "absent.json"}, "absent.json"},
      {{"explain", "--from", "e.json", "--debug-build"}, "--debug-build cannot apply"},
      {{"report", "-o", "-"}, "/dev/stdout"},
      {{"explain", "copy", "--from", "e.json"}, "one or the other"},
      {{"explain", "copy", "--n", "10,20"}, "one problem at a time"},
      {{"explain", "copy", "--set", "blok=128"}, "did you mean 'block'"},
      {{"explain", "copy", "--against", "block"}, "--against takes NAME=VALUE"}};
  for (const auto& [arguments, cause] : cases) {
    const Finished finished = run_memtune(folder.path(), arguments);
    CHECK(finished.exit_code == 2);
    CHECK(finished.err.find(cause) != std::string::npos);
  }
}

}  // namespace memtune
