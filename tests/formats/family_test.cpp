#include "space/family.h"

#include "formats/catalog.h"
#include "results/store.h"
#include "space/problem.h"
#include "support/support.h"

namespace memtune {
namespace {

struct FamilyFolder : TempFolder {
  FamilyFolder() {
    write("term.inc", "x\n");
    write("k.cu", "template <int... k> __global__ void k(float* y) { y[0] =\n#include \"term.inc\"\n; }\n");
    write("part.yaml", "functions:\n  half(n): n // 2\nproblem:\n  pad: 3\n");
    write("space.yaml", R"yaml(
include: part.yaml
kernel: {source: k.cu, entry: "k<picks>"}
problem:
  side: {default: 8, filed: false}
  shape: {kind: sizes, default: [side, side], rules: {len(shape) <= 3: at most three}}
  picks: {kind: list, default: [0]}
  term: {kind: code, default: x + 1, file: term.inc}
launch: {grid: half(prod(shape)), block: 32}
arguments:
  - {name: y, type: f32, role: out, shape: shape}
  - {each: p in picks, only_if: p != 1, name: "'x' + str(p)", type: f32, role: in, count: "shape[p] + pad"}
  - {name: step, type: i32, values: "[1] + shape[1:]"}
)yaml");
  }

  std::shared_ptr<const Space> open() const { return open_space((*this / "space.yaml").string()); }
};

Bindings texts(std::initializer_list<std::pair<const char*, const char*>> entries) {
  Bindings given;
  for (const auto& [name, text] : entries) given.set(name, Symbol(text));
  return given;
}

}  // namespace

TEST_CASE("each form of a family is an ordinary space") {
  const FamilyFolder folder;
  const auto family = folder.open();
  CHECK(to_string(make_problem(*family, {{"side", 5}})) == "pad=3 shape=5x5 picks=0 term=x + 1");
  const Problem problem =
      make_problem(*family, texts({{"shape", "4x5x6"}, {"picks", "[2, 1, 0]"}, {"term", " 2 * x "}}));
  CHECK(problem_flags(problem) == " --pad 3 --shape 4x5x6 --picks 2,1,0 --term '2 * x'");
  CHECK(make_problem(*family, problem) == problem);

  const Workload workload(family, problem, nominal_gpu());
  const Space& space = workload.space();
  CHECK(space.fingerprint == family->fingerprint);
  CHECK(workload.build(space.kernel, {}).entries == std::vector<std::string>{"k<2, 1, 0>"});
  CHECK_CONTAINS(space.kernel.source.text, "#line 1 \"--term\"\n2 * x\n");
  const Launch launch = workload.call(space.kernel, {}).launches.at(0);
  CHECK(launch.grid[0] == 60);
  std::string operands;
  for (const Operand& operand : launch.operands)
    operands += operand.buffer >= 0 ? operand.name + " " : std::to_string(operand.bits) + " ";
  CHECK(operands == "y x2 x0 1 5 6 ");
  CHECK(workload.buffers()[1].elements() == 9);

  const Workload larger = workload.at(make_problem(space, {{"shape.0", 40}}));
  CHECK(&larger.space() == &space);
  CHECK(larger.problem().at("term") == problem.at("term"));
  CHECK_FALSE(has_form_of(space, make_problem(space, texts({{"shape", "4x5x6"}, {"picks", "0"}}))));
}

TEST_CASE("a family's mistakes name the flag and the place") {
  const FamilyFolder folder;
  const auto family = folder.open();
  const std::array<const char*, 3> cases[] = {
      {"shape", "2x2x2x2", "--shape 2x2x2x2: at most three"},
      {"shape", "4x0", "--shape must be at least 1"},
      {"shape", "4x2.5", "--shape takes a whole number"},
      {"shap", "4", "did you mean 'shape'?"},
      {"term", "f(x, (1)", "--term: this bracket is never closed, at column 2: f>>>(x, (1)"},
      {"term", "x); evil(", "closes none, at column 2"},
      {"term", "x // c", "cannot be part of an expression"},
      {"term", "x\n#error", "one line"},
      {"term", "x *", "nothing follows this operator, at column 3"},
      {"term", "x, 2", "a comma drops what is before it, at column 2"},
      {"term", "x ** 2", "write pow(x, y)"}};
  for (const auto& each : cases)
    CHECK_CONTAINS(error_of([&] { make_problem(*family, texts({{each[0], each[1]}})); }), each[2]);
}

TEST_CASE("an edit of a part that a space includes changes its fingerprint") {
  const FamilyFolder folder;
  const std::string before = folder.open()->fingerprint;
  folder.write("part.yaml", "functions:\n  half(n): n // 4\nproblem:\n  pad: 3\n");
  CHECK(folder.open()->fingerprint != before);
}

TEST_CASE("a form's results are found again, and kept apart from those of other forms") {
  const FamilyFolder folder;
  const auto family = folder.open();
  const Store store(folder / "results");
  std::vector<Problem> problems;
  for (const char* term : {"max(x, 1)", "max(x, -1)", "1"}) {
    problems.push_back(make_problem(*family, texts({{"shape", "4x5"}, {"picks", "1,0"}, {"term", term}})));
    store.save({.subject = {nominal_gpu(), family->name, problems.back(), CacheMode::cold, family->fingerprint},
                .best = {.time_us = 1}});
  }
  CHECK(store.list(*family).results.size() == 3);
  for (const Problem& problem : problems) {
    const std::vector<Result> results = store.list(*space_for(family, problem)).results;
    REQUIRE(results.size() == 1);
    CHECK(results[0].subject.problem == problem);
    CHECK(store.result_path(results[0].subject) == results[0].file);
  }
}

TEST_CASE("the general kernels read their problems off a call's arrays") {
  const auto problem_of = [](const char* kernel, const Bindings& given, const std::vector<ArrayLayout>& arrays) {
    const auto space = open_space(kernel, Reading::without_sources);
    return to_string(make_problem(*space, space->family.lock()->entries_from(arrays, given)));
  };
  CHECK(problem_of("permute", texts({{"order", "1,0"}}), {{"u8", {5, 4}}, {"u8", {4, 5}}}) ==
        "shape=4x5 order=1,0 dtype=u8");
  CHECK(problem_of("map", texts({{"expression", "a + b"}, {"in_place", "b"}}),
                   {{"f16", {4, 5}}, {"f32", {4, 5}, {1, 4}}}) ==
        "expression=a + b inputs=a,b shape=4x5 orders=1x0,() strided=a stride=1x4 in_types=f32,f16 in_place=b "
        "out_dtype=f16");
  CHECK(problem_of("reduce", texts({{"expression", "a * b"}, {"axes", "-1"}}),
                   {{"f32", {4}}, {"f16", {4, 5}}, {"f16", {5}}}) ==
        "expression=a * b inputs=a,b shape=4x5 spans=1x1,1 in_types=f16,f16 axes=-1 op=sum out_dtype=f32");
  CHECK_CONTAINS(problem_of("stencil", {{"channels", 3}}, {{"u8", {4, 5, 3}}, {"u8", {6, 7, 3}}}), "shape=6x7 op");
}

TEST_CASE("the general kernels refuse a problem by the flag that is wrong") {
  const std::array<const char*, 6> cases[] = {
      {"permute", "shape", "1e10x1e10", "dtype", "u8", "over 2^48 elements"},
      {"map", "shapes", "4x5,6", "dtype", "u8", "--shapes 4x5,6: they cannot be broadcast"},
      {"map", "strides", ",-1x2", "shape", "4x5", "cannot run backwards"},
      {"map", "expression", "x1 + y1", "shape", "4x5", "--inputs: the expression has no array"},
      {"stencil", "radius", "2", "window", "3,3", "only one of --radius, --window and --taps"},
      {"stencil", "weights", "1e20,1,1", "shape", "9x9", "under 1e30"}};
  for (const auto& each : cases) {
    const auto space = open_space(each[0], Reading::without_sources);
    CHECK_CONTAINS(error_of([&] { make_problem(*space, texts({{each[1], each[2]}, {each[3], each[4]}})); }), each[5]);
  }
}

TEST_CASE("the default output of map holds the values of all its inputs") {
  const auto space = open_space("map", Reading::without_sources);
  const std::pair<const char*, const char*> cases[] = {
      {"u8,i8", "i16"}, {"bool,u8", "u8"}, {"i32,u32", "u32"}, {"i64,f16", "f16"}, {"bf16,f16", "f32"}};
  for (const auto& [types, output] : cases)
    CHECK(to_string(make_problem(*space, texts({{"types", types}})).at("out_dtype")) == output);
}

}  // namespace memtune
