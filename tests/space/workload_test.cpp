#include "support/space_text.h"

namespace memtune {
namespace {

const std::string staged_space = R"yaml(kernel: {source: sum.cu, max_registers: cap}
problem:
  n: 4096
  rows: n
  dtype: {default: f32, values: [f16, f32]}
parameters:
  splits: "[1] + [k * device.multiprocessors for k in (1, 2)]"
  wide: [f32, f64]
  cap: [0, 32]
  UNROLL: 4
derived:
  ROWS_EACH: ceil_div(rows, splits)
constraints: splits == 1 or rows > 200
steps:
  - {zero: out, when: splits > 1}
  - {entry: "sums::partial<dtype, wide>", launch: {grid: [splits, 2], block: 256, shared_bytes: 1024 * splits}}
  - {entry: finish, when: splits > 1, launch: {grid: 1, block: 32}, arguments: [out, splits]}
arguments:
  - {name: out, type: f32, role: out, count: 1, tolerance: {absolute: rows / 1024}}
  - {name: in, type: dtype, role: in, shape: [rows, 10], pitch: 16, fill: {formula: i % rows}}
  - {name: partial, type: f64, role: scratch, count: splits - 1}
  - {name: weights, type: f32, role: in, count: 3, constant: true}
  - {name: splits, type: i32, value: splits}
baseline: {splits: device.multiprocessors, wide: double}
flops: rows * 10
)yaml";

Workload staged_workload(const Bindings& given = {}) {
  const TempFolder folder;
  folder.write("sum.cu",
               "__constant__ float weights[3];\n"
               "__global__ void finish(float* out, int splits) { *out = UNROLL * ROWS_EACH; }\nnamespace sums { "
               "template <class, class> __global__ void partial(); }");
  return workload_of(folder.write("space.yaml", staged_space), given);
}

}  // namespace

TEST_CASE("the fixed transpose has 560 variants, and fewer at an odd size") {
  const std::string path = project_path("tools/bench/fixed_transpose");
  CHECK(workload_of(path).variants().size() == 560);
  CHECK(workload_of(path, {{"n", 2047}}).variants().size() == 216);
}

TEST_CASE("a problem is filed under the entries that are used") {
  CHECK(to_string(staged_workload({{"n", 64}, {"dtype", Symbol("half")}}).problem()) == "rows=64 dtype=f16");
  CHECK(staged_workload().space().name == "partial");
  CHECK_CONTAINS(error_of([] { staged_workload({{"row", 1}}); }), "did you mean 'rows'?");
  CHECK_CONTAINS(error_of([] { staged_workload({{"n", 0}}); }), "at least 1");
  const ProblemEntry size{"n"};
  CHECK(to_integer(parse_problem_value(size, " 2**20 ")) == 1048576);
  CHECK(to_integer(parse_problem_value(size, "1e6")) == 1000000);
  for (const char* text : {"1.5", "4k", "1,024", "", "big"}) {
    CHECK_CONTAINS(error_of([&] { parse_problem_value(size, text); }), "--n takes a whole number");
  }
}

TEST_CASE("buffers follow from the problem") {
  const Workload workload = staged_workload({{"dtype", Symbol("f16")}});
  CHECK(workload.buffers()[0].tolerance->absolute == 4);
  CHECK(workload.buffers()[1].bytes_with_padding() == 4096 * 16 * 2);
  CHECK(workload.buffers()[1].fill.text == "i % 4096");
  CHECK(workload.bytes() == 4 + 4096 * 10 * 2 + 12);
  CHECK(workload.flops() == 40960);
}

TEST_CASE("a build and a call follow from the variant") {
  const Workload workload = staged_workload();
  const Program& kernel = workload.space().kernel;
  const Config split = workload.baseline().value().with({{"cap", 32}});
  CHECK(to_string(split) == "splits=132 wide=f64 cap=32 UNROLL=4");
  const Build build = workload.build(kernel, split);
  CHECK((build.entries == std::vector<std::string>{"sums::partial<float, double>", "finish"}));
  CHECK((build.macros == std::vector<Macro>{{"UNROLL", "4"}, {"ROWS_EACH", "32"}}));
  CHECK((build.options == std::vector<std::string>{"--maxrregcount=32"}));

  const Call call = workload.call(kernel, split);
  REQUIRE(call.launches.size() == 3);
  CHECK(call.launches[0].zeroes == 0);
  CHECK((call.launches[1].grid == Extent{132, 2, 1}));
  CHECK(call.launches[1].operands.size() == 4);
  CHECK(call.launches[2].operands[1].bits == 132);
  CHECK(call.scratch_bytes[2] == 131 * 8);
  CHECK_FALSE(exceeded_limit(call, workload.gpu()));
  CHECK_CONTAINS(exceeded_limit(workload.call(kernel, split.with({{"splits", 264}})), workload.gpu()).value(),
                 "shared memory");
  CHECK(workload.call(kernel, split.with({{"splits", 1}})).launches.size() == 1);
}

TEST_CASE("pins narrow a space, and constraints may rule the baseline out") {
  const Workload workload = staged_workload();
  CHECK(workload.variants().size() == 12);
  CHECK(workload.variants({{"wide", Symbol("float")}}).size() == 6);
  CHECK_CONTAINS(error_of([&] { workload.variants({{"cap", 33}}); }), "the choices are 0, 32");
  CHECK_CONTAINS(error_of([&] { workload.variants({{"unroll", 4}}); }), "did you mean 'UNROLL'?");
  CHECK_FALSE(staged_workload({{"n", 100}}).baseline());
}

}  // namespace memtune
