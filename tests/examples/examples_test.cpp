#include "compiling.h"
#include "formats/array_file.h"

namespace memtune {

TEST_CASE("every example's first and last variants compile, fit their arguments and have their data") {
  const std::pair<const char*, double> examples[] = {
      {"saxpy", 12},     {"jacobi", 27},    {"spmv", 18},   {"convolution", 24}, {"reduction", 36},
      {"histogram", 24}, {"layer_norm", 8}, {"volume", 24}, {"palette", 6},      {"t1/fir.json", 28}};
  for (const auto& example : examples) {
    const std::string name = example.first;
    CAPTURE(name);
    const Workload workload = workload_of(project_path("examples") / name);
    const VariantSet variants = workload.variants();
    CHECK(variants.size() == example.second);
    const Config last = variants.config_of(variants.at(static_cast<std::uint64_t>(variants.size()) - 1));
    CHECK(first_compile_failure(workload, {workload.baseline().value(), last}) == "");
  }
}

TEST_CASE("the palette example's answer is its image, flipped and looked up") {
  const Workload workload = workload_of(project_path("examples/palette"));
  const std::string colours = expected_elements(workload.buffers()[0]);
  const std::string image = initial_elements(workload.buffers()[1]);
  const std::string palette = initial_elements(workload.buffers()[2]);
  std::string looked_up;
  for (int y = 23; y >= 0; --y) {
    for (const unsigned char index : image.substr(y * 100, 100)) looked_up += palette.substr(4 * index, 4);
  }
  CHECK((looked_up == colours));
}

}  // namespace memtune
