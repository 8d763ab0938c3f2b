// What version 0.1.3 stored still belongs to its space.
#include "formats/catalog.h"
#include "results/result_json.h"
#include "results/store.h"
#include "support/support.h"

namespace memtune {

TEST_CASE("a space has the fingerprint that 0.1.3 gave it") {
  const TempFolder folder;
  folder.write("tile.h", "#pragma once\n#define TILE 32\n");
  folder.write("in.raw", std::string(16, 'a'));
  folder.write("k.cu",
               "#include <vector>\n#include \"tile.h\"\nconst int PAD = 1, STEP = 2;\n"
               "__global__ void k(float* out, const float* in) { out[TILE] = in[PAD * STEP]; }\nint main() {}\n");
  const Path path = folder.write(
      "k.yaml",
      "kernel: {source: k.cu, entry: k}\nparameters: {TILE: [32], PAD: [0, 1]}\nlaunch: {grid: 1, block: TILE}\n"
      "arguments: [{name: out, type: f32, role: out, count: 64}, {name: in, type: f32, role: in, count: 4, fill: "
      "{file: in.raw}}]\n");
  const Subject released{.fingerprint = "3424c4a49ab8a8789a65abc1f515a105"};
  CHECK(is_current(released, *open_space(path.string())));
  folder.write("in.raw", std::string(16, 'b'));
  CHECK_FALSE(is_current(released, *open_space(path.string())));
}

// The folder holds a result of each built-in, as 0.1.3 wrote it.
TEST_CASE("the built-ins' results of format 1 open whole, and still serve") {
  const Listing listing = Store(project_path("tests/results/format_1")).list();
  CHECK(listing.unreadable.empty());
  REQUIRE(listing.results.size() == 8);
  for (const Result& result : listing.results) {
    CAPTURE(result.subject.kernel);
    // If this fails after an edit that leaves the machine code alone, renew search_spaces/released.json.
    CHECK(is_current(result.subject, *open_space(result.subject.kernel)));
    const Json stored = parse_json(read_file(result.file)).flatten();
    const Json opened = Json(result).flatten();
    for (const auto& [field, value] : stored.items()) CHECK_MESSAGE(opened.value(field, Json()) == value, field);
  }
}

}  // namespace memtune
