#include "space/other_sizes.h"

#include "formats/catalog.h"
#include "support/support.h"

namespace memtune {

TEST_CASE("other sizes are tiny and ragged, as far as the constraints allow") {
  const Workload workload = workload_of(project_path("tools/bench/fixed_transpose"));
  const Config config = workload.baseline()->with({{"VEC", 4}});
  const std::vector<Problem> problems = other_sizes(workload, validity_conditions(workload, config));
  REQUIRE(problems.size() == 5);
  CHECK(to_string(problems[0]) == "rows=4 cols=4");
  CHECK(to_string(problems[1]) == "rows=40 cols=68");
  CHECK(to_string(problems[4]) == "rows=8 cols=4100");
}

TEST_CASE("a size that is compiled in stays as it is") {
  const TempFolder folder;
  folder.write("k.cu", "__global__ void k(int* out) { *out = WIDTH; }");
  const Workload workload = workload_of(folder.write("k.yaml", R"(
kernel: {source: k.cu, entry: k}
problem: {rows: 64, cols: 3}
derived: {WIDTH: cols}
launch: {grid: rows, block: 1}
arguments: [{name: out, type: i32, role: out, count: rows * cols}]
)"));
  const std::vector<Problem> problems = other_sizes(workload, validity_conditions(workload, {}));
  CHECK(problems.size() >= 3);
  for (const Problem& problem : problems) CHECK(to_integer(problem.at("cols")) == 3);
}

TEST_CASE("every built-in's variants can be tried at other sizes, compiled as they are") {
  Random random;
  for (const std::string& name : builtin_names()) {
    const Workload workload = workload_of(name);
    const VariantSet variants = workload.variants();
    for (int i = 0; i < 4; ++i) {
      const Config config = i == 0 ? *workload.baseline() : variants.config_of(*variants.sample(random));
      const std::string variant = name + " " + to_string(config);
      CAPTURE(variant);
      const std::vector<Problem> problems = other_sizes(workload, validity_conditions(workload, config));
      CHECK(problems.size() >= 2);
      for (const Problem& problem : problems) {
        const Workload other = workload.at(problem);
        CHECK(other.allows(config));
        CHECK(other.build(other.space().kernel, config).entries ==
              workload.build(workload.space().kernel, config).entries);
      }
    }
  }
}

}  // namespace memtune
