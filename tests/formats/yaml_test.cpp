#include "support/space_text.h"

namespace memtune {
namespace {

std::string yaml_error(const std::string& text) {
  return error_of([&] { parse_yaml(text, "s.yaml"); });
}

std::string tree_of(const std::string& text) { return canonical_text(parse_yaml(text, "s.yaml")); }

}  // namespace

TEST_CASE("anchors and merges give the tree that is written out") {
  CHECK(tree_of("a: &x {p: 1, q: 2}\nb: {<<: *x, q: 3}\nc: *x") ==
        tree_of("a: {p: 1, q: 2}\nb: {p: 1, q: 3}\nc: {p: 1, q: 2}"));
  CHECK(tree_of("a: {<<: [{p: 1}, {p: 2, q: 2}]}") == tree_of("a: {p: 1, q: 2}"));
}

TEST_CASE("a call is whole although YAML splits it at its commas") {
  CHECK(tree_of("a: [ceil_div(n, 32), 1]") == tree_of("a: ['ceil_div(n, 32)', 1]"));
  CHECK(tree_of("{a: min(n, max(m, 32)) * 2, b: min(k, 32), c: min(j, 32)}") ==
        tree_of("{a: 'min(n, max(m, 32)) * 2', b: 'min(k, 32)', c: 'min(j, 32)'}"));
  CHECK(parse_yaml("- (a\n- b)", "s.yaml").list().size() == 2);
}

TEST_CASE("words that YAML would convert stay as they are written") {
  const Node map = parse_yaml("n: 010\ny: no", "s.yaml");
  CHECK(map.at("n").scalar() == "010");
  CHECK(map.at("y").scalar() == "no");
}

TEST_CASE("what yaml-cpp would pass over is refused at its place") {
  CHECK(yaml_error("a: 1\nb: 2\na: 3") == "s.yaml:3:1: the key 'a' appears twice");
  CHECK_CONTAINS(yaml_error("a: 1\n---\nb: 2"), "s.yaml:3:1: a second YAML document");
  CHECK_CONTAINS(yaml_error("a: &x [1, *x]"), "contains it");
  CHECK_CONTAINS(yaml_error("- !a && b"), "write 'not'");
  CHECK_CONTAINS(yaml_error("- ! a"), "write 'not'");
  CHECK_CONTAINS(yaml_error(","), "not valid YAML");
}

TEST_CASE("an unclosed quote is reported where it opens") {
  for (const char* rest : {"\nc: 3\n", "\nc: 3", "\nc: \"3\"\n", "\nc: {d: \"3\"}\n", "\nc: 3\"\n", "\n"}) {
    CHECK(yaml_error(std::string("# it's\na: 'x'\nb: \"two") + rest) == "s.yaml:3:4: this quote is never closed");
  }
  CHECK(yaml_error("a:\n  - 'x > 1\n  - y < 2'\n") == "s.yaml:2:5: this quote is never closed");
  CHECK(tree_of("a: \"x\n   - y\"\nb: 'it''s'") == tree_of("a: x - y\nb: it's"));
}

TEST_CASE("a syntax error names its likely cause") {
  CHECK_CONTAINS(yaml_error("a:\n\tb: 1\n\tc: [2]: 3"), "not tabs");
  CHECK_CONTAINS(yaml_error("a: [1, 2\nb: 3\nc: 4"), "'[' is never closed");
  CHECK_CONTAINS(yaml_error("a: [1, 2] + [3]"), "in quotes");
  CHECK_CONTAINS(yaml_error("a:\n   b: 1\n  c: 2"), "indentation");
}

TEST_CASE("files past a limit are refused") {
  std::string bomb = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n";
  for (int i = 1; i < 12; ++i)
    bomb += fmt::format("a{0}: &a{0} [*a{1}, *a{1}, *a{1}, *a{1}, *a{1}, *a{1}]\n", i, i - 1);
  CHECK_CONTAINS(yaml_error(bomb), "expands to over 100,000 nodes");
  CHECK_CONTAINS(yaml_error(std::string(5000, '[') + std::string(5000, ']')), "nests over 32");
  const TempFolder folder;
  CHECK_CONTAINS(error_of([&] { read_yaml(folder.write("big.yaml", std::string(max_document_bytes + 1, '#'))); }),
                 "over the limit");
  CHECK_CONTAINS(error_of([&] {
                   read_yaml(folder.write("wide.yaml", std::string("\xFF\xFE"
                                                                   "a\0:\0",
                                                                   6)));
                 }),
                 "save it as UTF-8");
}

}  // namespace memtune
