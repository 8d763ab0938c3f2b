#include <boost/algorithm/string/replace.hpp>

#include "formats/catalog.h"
#include "support/space_text.h"

namespace memtune {

TEST_CASE("a space means the same however people write it") {
  const std::string clean = meaning_of(workload_from(scale_space));
  CHECK_CONTAINS(clean, "out float 1000;in float 1000;BLOCK=128 VEC=1 8x1 128x1;");
  const std::pair<const char*, const char*> edits[] = {
      {"n: 1000", "n: '1000'  # elements"},
      {"n: 1000", "n: 1e3"},
      {"n: 1000", "n: 1_000"},
      {"n: 1000", "n: {default: 10**3}"},
      {"[128, 256]", "[\"128\", '256']"},
      {"[128, 256]", "\n    - 128\n    - 256"},
      {"[128, 256]", "128, 256"},
      {"[128, 256]", "[128, 256, 128.0, ]"},
      {"[128, 256]", "range(128, 257, 128)"},
      {"[1, 2, 4]", "[2**k for k in (0, 1, 2)]"},
      {"[1, 2, 4]", "\"[1] + [2, 4]\""},
      {"\n  - n % VEC == 0", " n % VEC == 0"},
      {"n % VEC == 0", ">\n    n % VEC\n    == 0"},
      {"\"ceil_div(n, BLOCK * VEC)\"", "ceil_div(n, BLOCK * VEC)"},
      {"\"ceil_div(n, BLOCK * VEC)\"", "[ceil_div(n, BLOCK * VEC), 1]"},
      {"\"ceil_div(n, BLOCK * VEC)\"", "(ceil_div(n, BLOCK * VEC), 1, 1)"},
      {"type: f32", "type: float"},
      {"type: i32", "type: int32_t"},
      {"count: n}", "shape: [n]}"},
      {"kernel:", "---\nkernel:"},
      {"{name: out, type: f32, role: out, count: n}\n  - {name: in, type: f32, role: in, count: n}",
       "&out {name: out, type: f32, role: out, count: n}\n  - {<<: *out, name: in, role: in}"}};
  for (const auto& [from, to] : edits) {
    const std::string written = to;
    CAPTURE(written);
    CHECK(meaning_of(workload_from(edited(scale_space, from, to))) == clean);
  }
}

TEST_CASE("a byte order mark, CRLF and an odd path change neither the meaning nor the fingerprint") {
  const TempFolder folder;
  const std::string source = "__global__ void scale(float* out, const float* in, int n) {\n  out[0] = in[VEC];\n}\n";
  const auto from_windows = [](const std::string& text) {
    return "\xEF\xBB\xBF" + boost::replace_all_copy(text, "\n", "\r\n");
  };
  folder.write("scale.cu", source);
  folder.write("mes données/scale.cu", from_windows(source));
  const Workload clean = workload_of(folder.write("space.yaml", scale_space));
  const Workload saved = workload_of(folder.write("mes données/space.yaml", from_windows("# é\n" + scale_space)));
  CHECK(meaning_of(saved) == meaning_of(clean));
  CHECK(saved.space().name == "scale");
  const std::string old_mac = boost::replace_all_copy("description:\n" + scale_space, "\n", "\r");
  CHECK(workload_of(folder.write("mac.yaml", old_mac)).space().fingerprint == clean.space().fingerprint);
  CHECK(saved.space().fingerprint == clean.space().fingerprint);
  folder.write("scale.cu", edited(source, "[0]", "[1]"));
  CHECK(open_space(folder.path())->fingerprint != clean.space().fingerprint);
}

TEST_CASE("what only a header reads makes no result stale, and may use only what a launcher is told") {
  const TempFolder folder;
  folder.write("scale.cu", "__global__ void scale(float* out, const float* in, int n) {}");
  const auto fingerprint = [&](const std::string& text) {
    return open_space(folder.write("s.yaml", text))->fingerprint;
  };
  CHECK(fingerprint(scale_space + "nearness: [log2(n)]\non_empty_input: zero") == fingerprint(scale_space));
  const std::string squared = edited(scale_space, "n: 1000", "side: 10\n  n: side * side");
  CHECK_CONTAINS(error_of([&] { fingerprint(squared + "nearness: [side]"); }), "'nearness' cannot use 'side'");
}

TEST_CASE("a misspelling gives its line, its column and a suggestion") {
  CHECK(error_after("constraints", "constrants") ==
        "s.yaml:7:1: unknown key 'constrants'; did you mean 'constraints'?");
  CHECK(error_after("n % VEC", "n % VECT") == "s.yaml:8:5: unknown name 'VECT' in a constraint; did you mean 'VEC'?");
  CHECK(error_after("role: in", "role: inn") == "s.yaml:12:33: unknown role 'inn'; did you mean 'in'?");
  CHECK(error_after("type: f32", "type: f23").starts_with("s.yaml:11:23: unknown type 'f23'"));
  CHECK_CONTAINS(error_after("[128, 256]", "device.multiprocesors * 2"), "did you mean 'device.multiprocessors'?");
  CHECK_CONTAINS(error_after("launch:", "baseline: {block: 128}\nlaunch:"), "did you mean 'BLOCK'?");
}

TEST_CASE("a word in a constraint must be one of the parameter's") {
  const std::string space =
      edited(scale_space, "constraints:", "  layout: [padded, swizzled]\n  sum: [f32, f64]\nconstraints:");
  const auto count = [&](const char* rule) {
    return workload_from(edited(space, "n % VEC == 0", rule)).variants().size();
  };
  CHECK(count("layout == 'padded'") == 12);
  CHECK(count("sum == 'float' and layout != 'dense'") == 12);
  CHECK(count("sum in ('double', 'half')") == 12);
  CHECK_CONTAINS(error_of([&] { count("layout == 'paded'"); }), "did you mean 'padded'?");
  CHECK_CONTAINS(error_of([&] { count("layout == padded"); }), "needs quotes");
  CHECK_CONTAINS(error_of([&] { count("sum == f32"); }), "needs quotes");
}

TEST_CASE("what a space cannot mean is refused") {
  const std::array<const char*, 3> cases[] = {
      {"launch:", "nearness: [VEC]\nlaunch:", "'nearness' may not depend on the parameter 'VEC'"},
      {"launch:", "nearness: [\"'far'\"]\nlaunch:", "a coordinate must be a number"},
      {"launch:", "on_empty_input: zeros\nlaunch:", "did you mean 'zero'?"},
      {"n: 1000", "n: 1,500", "a list stands"},
      {"n: 1000", "n: 0.5", "s.yaml:3:6: --n takes a whole number"},
      {"n: 1000", "n: [1, 2]", "one default"},
      {"n: 1000", "n:", "a value is missing"},
      {"[128, 256]", "[0128]", "octal"},
      {"[128, 256]", "[]", "at least one value"},
      {"[128, 256]", "range(0)", "no values"},
      {"[128, 256]", "[n]", "could be a word"},
      {"[128, 256]", "VEC * 2", "may not depend on the parameter"},
      {"  VEC:", "  n:", "already in use"},
      {"n % VEC == 0", "\"[VEC == 1, 2]\"", "true or false"},
      {"n % VEC == 0", "\"'VEC == 1'\"", "true or false"},
      {"n % VEC == 0", "VEC > 1 ? 1 : 0", "needs quotes"},
      {", block: BLOCK", "", "'block' is missing"},
      {"block: BLOCK", "block: [1, 2, 3, 4]", "one to three"},
      {"block: BLOCK", "block: BLOCK / 3", "not a whole number"},
      {"role: out, count: n", "role: out", "either a 'count' or a 'shape'"},
      {"role: out, count: n", "count: n", "a 'role'"},
      {"role: out, count: n", "role: out, count: n * VEC", "may not depend on the parameter 'VEC'"},
      {"role: out", "role: out, fill: 0", "'fill' does not apply"},
      {"role: in", "role: in, tolerance: 1", "does not apply"},
      {"type: f32", "type: i32, tolerance: 1", "compare exactly"},
      {"role: out", "role: out, tolerance: -1", "negative"},
      {"role: out", "role: out, align: 12", "power of two"},
      {"role: out", "role: out, check: {to: n + 1}", "outside its extent"},
      {"role: in", "role: in, fill: {range: [2, 1]}", "is empty"},
      {"role: in", "role: in, fill: {like: out}", "not an input"},
      {"role: in", "role: in, texture: {address: wrap}", "normalized"},
      {"f32, role: in", "f64, role: in, texture: true", "cannot hold f64"},
      {"f32, role: in", "u8, role: in, texture: {filter: linear}", "linear filter"},
      {"name: in", "name: out", "two arguments"},
      {"value: n", "value: n, count: 1", "a scalar"},
      {"type: i32", "type: i8", "1000 does not fit the type i8"},
      {"count: n", "count: n ** 6", "more than any GPU"},
      {"entry: scale", "entry: scale, options: -arch=sm_80", "remove '-arch=sm_80'"},
      {"launch:", "steps: []\nlaunch:", "each step names its own"},
      {"launch:", "budget: soon\nlaunch:", "neither a positive count"}};
  for (const auto& [from, to, message] : cases) CHECK_CONTAINS(error_after(from, to), message);
  CHECK_CONTAINS(error_of([] { workload_from(""); }), "a space file is a map");
}

TEST_CASE("derived values that double in size are refused") {
  std::string derived = "derived:\n  d0: n\n";
  for (int i = 1; i < 60; ++i) derived += fmt::format("  d{0}: d{1} + d{1}\n", i, i - 1);
  CHECK_CONTAINS(error_after("launch:", derived + "launch:"), "over 20000 nodes");
}

TEST_CASE("-D and -I among the options become defines and include paths") {
  const Workload workload = workload_from(
      edited(scale_space, "entry: scale", "entry: scale, options: [-DA=2, -DB, -Iinc, -O3, --use_fast_math]"));
  CHECK((workload.space().defines == std::vector<Macro>{{"A", "2"}, {"B", "1"}}));
  CHECK((workload.space().include_paths == std::vector<Path>{"inc"}));
  CHECK((workload.space().options == std::vector<std::string>{"--use_fast_math"}));
}

}  // namespace memtune
