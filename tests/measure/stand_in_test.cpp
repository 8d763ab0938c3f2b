#include "results/trial_log.h"
#include "support/stand_in_gpu.h"

namespace memtune {

TEST_CASE("a tuning goes on past a wrong variant and a faulting one, in a new worker") {
  const StandInProject project({.mishaps = {{Mishap::wrong, "screen", 32}, {Mishap::faults, "screen", 64}}});
  const Result result = project.tune().result;
  CHECK(to_string(result.best.config) == "BLOCK=128");
  CHECK(result.best.time_us == 102);
  CHECK(result.ceiling->time_us == 50);
  CHECK(result.search.outcomes.at(Outcome::wrong) == 1);
  CHECK(result.search.outcomes.at(Outcome::crashed) == 1);
  CHECK(project.gpu.requests("attach").size() == 2);
  CHECK_CONTAINS(project.run({"k.yaml"}).out, "winner: BLOCK=128");
}

}  // namespace memtune
