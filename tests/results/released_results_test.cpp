// What version 0.1.3 stored still belongs to its space.
#include "formats/catalog.h"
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

}  // namespace memtune
