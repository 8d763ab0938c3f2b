#include "formats/catalog.h"
#include "support/support.h"

namespace memtune {
namespace {

std::string error_with(const std::string& parameter, const std::string& source, const std::string& entry = "k") {
  const TempFolder folder;
  folder.write("k.cu", source);
  const Path space = folder.write("k.yaml", fmt::format(R"(kernel: {{source: k.cu, entry: "{1}"}}
parameters: {{{0}: [128, 256]}}
launch: {{grid: 1, block: {0}}}
arguments: [{{name: x, type: f32, role: inout, count: 256}}]
)",
                                                        parameter, entry));
  return error_of([&] { open_space(space); });
}

}  // namespace

TEST_CASE("case misnamed_parameter: one that misses the source's name by its case is refused, naming both") {
  const std::string use = "__global__ void k(float* x) { x[blockIdx.x * BLOCK_SIZE + threadIdx.x] *= 2; }";
  for (const char* definition : {"#define BLOCK_SIZE 256\n", "constexpr int BLOCK_SIZE = 256;\n", ""})
    CHECK_CONTAINS(error_with("block_size", definition + use),
                   "'block_size' does not reach the kernel, whose source says 'BLOCK_SIZE'");
  CHECK_CONTAINS(error_with("TILE", "__global__ void k(float* x) { x[tile + 1] = 0; }"), "says 'tile'");
  CHECK_CONTAINS(error_with("wide", "__global__ void k(float* x) {\n#if WIDE > 128\n*x = 1;\n#endif\n}"),
                 "says 'WIDE'");
}

TEST_CASE("a variable, a type, a template parameter or a macro of the host may differ from a parameter in case") {
  CHECK(error_with("BLOCK", "__global__ void k(float* x) { const int block = blockDim.x; x[block - 1] = 0; }") ==
        "no error");
  CHECK(error_with("block", "struct Block { int a; }; __global__ void k(float* x) { Block b{1}; *x = b.a; }") ==
        "no error");
  CHECK(error_with("block", "template <int BLOCK> __global__ void k(float* x) { *x = BLOCK; }", "k<block>") ==
        "no error");
  CHECK(error_with("block",
                   "#define BLOCK 256\n__global__ void k(float* x) { *x = 1; }\nint main() { k<<<1, BLOCK>>>(0); }") ==
        "no error");
}

}  // namespace memtune
