#include "space/larger_sizes.h"

#include "space/other_sizes.h"
#include "support/space_text.h"

namespace memtune {
namespace {

const std::string rows_space = R"yaml(kernel: {source: k.cu, entry: k}
problem: {rows: 1024, cols: 8192}
launch: {grid: rows, block: 256}
arguments: [{name: x, type: f32, role: inout, shape: [rows, cols]}]
)yaml";

std::string grown_problem(const Workload& workload, const Growth& growth,
                          const std::vector<Expression>& conditions = {}) {
  const auto problem = larger_problem(workload, conditions, growth);
  return problem ? to_string(*problem) : "none";
}

}  // namespace

TEST_CASE("one size grows far while the others are small, to a round number and to a ragged one") {
  const Workload workload = workload_from(rows_space);
  CHECK(grown_problem(workload, {"cols", 2}) == "rows=37 cols=16384");
  CHECK(grown_problem(workload, {"cols", 2, true}) == "rows=37 cols=16347");
  CHECK(grown_problem(workload, {"cols", 1024}) == "rows=3 cols=8388608");
  CHECK(grown_problem(workload, {"cols", 1 << 20}) == "none");
  CHECK(affordable_factor(workload, "cols", 512, 4096) == 1024);
  CHECK(grown_problem(workload, {"cols", 2, true}, {parse_expression("cols % 4 == 0")}) == "rows=37 cols=16348");
  CHECK(grown_problem(workload, {"cols", 2}, {parse_expression("cols <= 8192")}) == "none");
}

TEST_CASE("all sizes grow together, but none past its ceiling") {
  const Workload workload = workload_from(rows_space);
  CHECK(growth_directions(workload, true) == std::vector<Symbol>{"rows", "cols", buffer_elements});
  CHECK(grown_problem(workload, {buffer_elements, 16}) == "rows=4096 cols=32768");
  CHECK(grown_problem(workload, {buffer_elements, 16, false, {{"cols", 8192}}}) == "rows=16384 cols=8192");
  CHECK(grown_problem(workload, {buffer_elements, 128}) == "none");
}

TEST_CASE("no size is tried past 2^31 elements unless the space is written for it") {
  const std::string bytes =
      edited(edited(rows_space, "f32", "u8"), "{rows: 1024, cols: 8192}", "{rows: 32768, cols: 49152}");
  CHECK(grown_problem(workload_from(bytes), {buffer_elements, 2}) == "none");
  CHECK(grown_problem(workload_from(bytes + "wide_indices: true\n"), {buffer_elements, 2}) == "rows=65536 cols=49152");
  CHECK(is_past_narrow_indices(workload_from(bytes, {{"rows", 65536}})));
}

TEST_CASE("smaller sizes stay below the tuned ones, and one comes close") {
  const std::vector<Problem> problems = smaller_sizes(workload_from(rows_space), {});
  CHECK(to_string(problems.back()) == "rows=987 cols=8155");
  for (const Problem& problem : problems) CHECK(to_integer(problem.at("rows")) < 1024);
}

}  // namespace memtune
