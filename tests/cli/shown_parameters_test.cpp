#include <string>

#include "support/run_program.h"

namespace memtune {

TEST_CASE("a winner is printed without the parameters of other methods, and stored with them") {
  const TempFolder folder;
  replace_file(folder / "plan.yaml", "kernels: {kernel: transpose, budget: 8, sizes: {n: 4096}}\n",
               Durability::survives_kill);
  REQUIRE(run_memtune(folder.path(), {"batch", "plan.yaml", "--replay", "made-up"}).exit_code == 0);

  // Only `narrow` has a span, and it is not offered for two long sides.
  const std::string text = run_memtune(folder.path(), {"show", "transpose", "--n", "4096"}).out;
  CHECK_CONTAINS(text, "winner: method=");
  CHECK(text.find("span=") == std::string::npos);
  CHECK(text.find("tile_rows=0") == std::string::npos);
  CHECK_CONTAINS(run_memtune(folder.path(), {"show", "transpose", "--n", "4096", "--json"}).out, "\"span\": 0");
}

}  // namespace memtune
