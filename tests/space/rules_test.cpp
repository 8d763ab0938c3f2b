// What must hold, what is worth trying, and the parameters that only some cases have.
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "space/other_sizes.h"
#include "support/space_text.h"

namespace memtune {
namespace {

using Texts = std::set<std::string>;

Texts texts_of(const VariantSet& variants) {
  Texts texts;
  for (std::uint64_t i = 0; i < static_cast<std::uint64_t>(variants.size()); ++i)
    texts.insert(to_string(variants.config_of(variants.at(i))));
  return texts;
}

bool serves_size(const Workload& workload, const Config& config, std::int64_t n) {
  return all_hold(validity_conditions(workload, config), {{"n", n}});
}

const std::string picky_space = scale_space + R"yaml(worth_trying:
  - VEC > 1
  - BLOCK * VEC <= n // 2
baseline: {BLOCK: 256, VEC: 1}
)yaml";

const std::string two_method_space = R"yaml(kernel: {source: scale.cu}
problem: {n: 1000}
parameters:
  method: [plain, tiled]
  tile: {values: [16, 32], otherwise: 0}
  pad: "[0, 1] if n > 100 else [0]"
cases:
  - when: method == 'plain'
    steps: {entry: plain, launch: {grid: n, block: 1}}
  - when: method == 'tiled'
    parameters: [tile, pad]
    constraints: [n % (tile // 2) == 0]
    worth_trying: [pad == 1 or n <= 100]
    steps:
      - {entry: "tiled<Policy<tile, pad>>", launch: {grid: n // tile, block: tile}}
      - {entry: rest, when: n % tile != 0, launch: {grid: 1, block: tile}}
arguments:
  - {name: out, type: f32, role: out, count: n}
)yaml";

std::string error_with_cases(std::string_view from, std::string_view to) {
  return error_of([&] { meaning_of(workload_from(edited(two_method_space, from, to))); });
}

}  // namespace

TEST_CASE("a search passes over what is not worth trying") {
  const Workload workload = workload_from(picky_space);
  CHECK(texts_of(workload.variants()) == Texts{"BLOCK=128 VEC=2"});
  CHECK(workload.valid_variants().size() == 6);
  CHECK(workload.allows({{"BLOCK", 256}, {"VEC", 4}}));
}

TEST_CASE("a pin waives only the speed rules that would leave nothing, and never a constraint") {
  const Workload workload = workload_from(picky_space, {{"n", 502}});
  CHECK(texts_of(workload.variants({{"VEC", 1}})) == Texts{"BLOCK=128 VEC=1"});
  CHECK(texts_of(workload.variants({{"BLOCK", 256}})) == Texts{"BLOCK=256 VEC=2"});
  CHECK(texts_of(workload.variants({{"BLOCK", 256}, {"VEC", 1}})) == Texts{"BLOCK=256 VEC=1"});
  CHECK(workload.variants({{"VEC", 4}}).empty());
  CHECK_FALSE(workload.allows({{"BLOCK", 128}, {"VEC", 4}}));
}

TEST_CASE("a problem at which nothing is worth trying is still tuned, and its winner serves it") {
  const Workload workload = workload_from(picky_space, {{"n", 1001}});
  CHECK(texts_of(workload.variants()) == Texts{"BLOCK=128 VEC=1", "BLOCK=256 VEC=1"});
  CHECK(serves_size(workload, {{"BLOCK", 128}, {"VEC", 1}}, 1001));
  CHECK_FALSE(serves_size(workload, {{"BLOCK", 128}, {"VEC", 1}}, 101));
}

TEST_CASE("a winner serves no size at which it is slow, but the baseline serves all") {
  const Workload workload = workload_from(picky_space);
  const Config winner{{"BLOCK", 128}, {"VEC", 2}};
  CHECK(serves_size(workload, winner, 512));
  CHECK_FALSE(serves_size(workload, winner, 510));
  CHECK(to_string(workload.baseline().value()) == "BLOCK=256 VEC=1");
  CHECK(serves_size(workload, *workload.baseline(), 3));
}

TEST_CASE("a case's parameters vary only where it holds, and so do its rules") {
  CHECK(texts_of(workload_from(two_method_space, {{"n", 1024}}).variants()) ==
        Texts{"method=plain tile=0 pad=0", "method=tiled tile=16 pad=1", "method=tiled tile=32 pad=1"});
  CHECK(texts_of(workload_from(two_method_space).valid_variants()) ==
        Texts{"method=plain tile=0 pad=0", "method=tiled tile=16 pad=0", "method=tiled tile=16 pad=1"});
  CHECK(texts_of(workload_from(two_method_space, {{"n", 7}}).variants()) == Texts{"method=plain tile=0 pad=0"});
  CHECK(workload_from(two_method_space).variants({{"method", Symbol("plain")}, {"tile", 16}}).empty());
}

TEST_CASE("a case's steps run where it holds") {
  const auto entries_at = [](std::int64_t n, const char* method, int tile) {
    const Workload workload = workload_from(two_method_space, {{"n", n}});
    return workload.build(workload.space().kernel, {{"method", Symbol(method)}, {"tile", tile}, {"pad", 0}}).entries;
  };
  using Entries = std::vector<std::string>;
  CHECK(entries_at(1000, "plain", 0) == Entries{"plain"});
  CHECK(entries_at(1024, "tiled", 16) == Entries{"tiled<Policy<16, 0>>"});
  CHECK(entries_at(1000, "tiled", 16) == Entries{"tiled<Policy<16, 0>>", "rest"});
}

TEST_CASE("'otherwise' may be one of the values, or depend on other parameters") {
  const auto variants_with = [](std::string_view otherwise) {
    return texts_of(workload_from(edited(two_method_space, "otherwise: 0", otherwise), {{"n", 64}}).variants());
  };
  const Texts expected{"method=plain tile=32 pad=0", "method=tiled tile=16 pad=0", "method=tiled tile=32 pad=0"};
  CHECK(variants_with("otherwise: 32") == expected);
  CHECK(variants_with("otherwise: 32 if method == 'plain' else 16") == expected);
}

TEST_CASE("a variant does not serve a size at which a parameter that it lacks would apply") {
  const std::string yaml = edited(scale_space, "[1, 2, 4]", "[1]\n  SPLIT: {values: [2, 4], otherwise: 0}") +
                           "cases: {when: n > 5000, parameters: SPLIT}\n";
  const Workload workload = workload_from(yaml);
  const Config config{{"BLOCK", 128}, {"VEC", 1}, {"SPLIT", 0}};
  CHECK(workload.variants().find(config));
  CHECK(serves_size(workload, config, 5000));
  CHECK_FALSE(serves_size(workload, config, 5001));
}

TEST_CASE("only the parameters that apply are shown, unless the config is not the space's") {
  const Workload workload = workload_from(two_method_space);
  const auto shown = [&](const Config& config) {
    return to_string(applied_parameters(workload.space(), workload.scope(), config));
  };
  CHECK(shown({{"method", Symbol("plain")}, {"tile", 0}, {"pad", 0}}) == "method=plain");
  CHECK(shown({{"method", Symbol("tiled")}, {"tile", 16}, {"pad", 0}}) == "method=tiled tile=16 pad=0");
  CHECK(shown({{"tile", 0}, {"pad", 0}}) == "tile=0 pad=0");
  CHECK(shown({{"method", Symbol("plain")}, {"tile", 0}, {"gone", 1}}) == "method=plain tile=0 gone=1");
}

TEST_CASE("mistakes in cases and speed rules are named with their place") {
  CHECK_CONTAINS(error_with_cases("[tile, pad]", "[tile, padd]"),
                 "s.yaml:11:24: unknown parameter 'padd' in a case; did you mean 'pad'?");
  CHECK_CONTAINS(error_with_cases("[tile, pad]", "{tile: [16]}"), "give their values at the top");
  CHECK_CONTAINS(error_with_cases("[tile, pad]", "[tile, method]"), "'method' decides whether this case holds");
  CHECK_CONTAINS(error_with_cases("[tile, pad]", "[pad]"), "s.yaml:5:39: 'tile' always applies");
  CHECK_CONTAINS(error_with_cases("- when: method == 'plain'\n   ", "-"), "the key 'when' is missing");
  CHECK_CONTAINS(error_with_cases("== 'tiled'", "== 'tilde'"), "'tilde' is not a value of method");
  CHECK_CONTAINS(error_with_cases("worth_trying", "worth_tying"), "did you mean 'worth_trying'?");
  CHECK_CONTAINS(error_with_cases("pad == 1 or n <= 100", "\"'fast'\""), "must be true or false, but this is text");
  CHECK_CONTAINS(error_with_cases("otherwise: 0", "otherwise: [0, 1]"), "'otherwise' takes one value");
  CHECK_CONTAINS(error_with_cases("[0, 1] if n > 100 else [0]", "range(n)"), "'pad' needs a value for where");
  CHECK_CONTAINS(error_with_cases("values: [16, 32]", "values: range(n)"), "0 is also computed as one of its values");
}

}  // namespace memtune
