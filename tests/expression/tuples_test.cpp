#include "support/space_text.h"

namespace memtune {

TEST_CASE("tuples compare as they do in Python") {
  // The counts are Python's, over BLOCK in [128, 256] and VEC in [1, 2, 4].
  const std::pair<const char*, double> cases[] = {{"(BLOCK, VEC) in [(128, 4), (256, 1)]", 2},
                                                  {"(BLOCK, VEC) not in ((128, 4), (256, 1), (256, 1, 0))", 4},
                                                  {"(BLOCK, VEC) in good + [(256, 4)]", 2},
                                                  {"(BLOCK, VEC) != (128, 4)", 5},
                                                  {"((BLOCK, 1), VEC) == ((128, 1), 4)", 1},
                                                  {"(128, 2) < (BLOCK, VEC) <= (256, 1)", 2},
                                                  {"(BLOCK, VEC) in [(128 * VEC, VEC) for VEC in range(3)]", 2}};
  for (const auto& [written, count] : cases) {
    const std::string constraint = written;
    CAPTURE(constraint);
    const std::string space = edited(scale_space, "n % VEC == 0", constraint) + "derived: {good: \"[(128, 1)]\"}\n";
    CHECK(workload_from(space).variants().size() == count);
  }
}

}  // namespace memtune
