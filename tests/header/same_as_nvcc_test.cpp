// Sources made at random of language features, through a space and into a header. The header's kernel must have the
// instructions that plain nvcc makes of the file once its values have been edited by hand.
//   MEMTUNE_TEST_SEED=2 build/tests/header_test -tc='*plain nvcc*'
#include <boost/algorithm/string/replace.hpp>
#include <numeric>
#include <random>

#include "header_support.h"
#include "language_features.h"

namespace memtune {
namespace {

constexpr std::size_t features_per_source = 10;

void write_source(const TempFolder& folder, const Path& place, std::span<const std::size_t> features,
                  const char* value) {
  std::string before;
  std::string body;
  std::string after;
  for (const std::size_t number : features) {
    const auto filled = [&](std::string_view text) {
      return boost::replace_all_copy(boost::replace_all_copy(std::string(text), "@", std::to_string(number)), "$",
                                     value) +
             '\n';
    };
    const LanguageFeature& feature = language_features[number];
    before += filled(feature.before_kernel);
    body += fmt::format("  out[i * 64 + {}] = {};", number, filled(feature.term));
    after += filled(feature.after_kernel);
    if (!feature.header.empty()) folder.write(place / fmt::format("header{}.h", number), filled(feature.header));
  }
  folder.write(place / "k.cu", before +
                                   "extern \"C\" __global__ void k(float* out) {\n  const unsigned i = threadIdx.x;\n  "
                                   "const float x = out[i];\n" +
                                   body + "}\n" + after + "int main() {}\n");
}

std::string instructions_in(const TempFolder& folder, const std::string& cubin) {
  const Shell dump = shell_in(folder, "readelf -x .text.k " + cubin + " 2>/dev/null | grep 0x0");
  REQUIRE(dump.succeeded);
  return dump.output;
}

TEST_CASE("a header holds the instructions that plain nvcc makes of the file") {
  const char* seed = std::getenv("MEMTUNE_TEST_SEED");
  std::vector<std::size_t> order(std::size(language_features));
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), std::mt19937(seed != nullptr ? std::stoi(seed) : 1));
  for (std::span<const std::size_t> rest = order; !rest.empty();) {
    const auto features = rest.first(std::min(rest.size(), features_per_source));
    rest = rest.subspan(features.size());
    const TempFolder folder;
    write_source(folder, "written", features, "3");
    write_source(folder, "edited", features, "5");
    CAPTURE(read_file(folder / "written/k.cu"));
    std::string parameters = "block: [32]";
    for (const std::size_t number : features) {
      const LanguageFeature& feature = language_features[number];
      if (fmt::format("{}{}", feature.before_kernel, feature.header).find('$') != std::string::npos)
        parameters += fmt::format(", N{}: [5]", number);
    }
    const auto space = open_space(
        folder
            .write(
                "written/k.yaml",
                "kernel: {source: k.cu, entry: k}\nparameters: {" + parameters +
                    "}\nlaunch: {grid: 1, block: block}\narguments: [{name: out, type: f32, role: inout, count: 4096}]")
            .string());
    // With a baseline that failed there is no general variant, and so less to compile.
    Result result = made_up_result(space, {}, {});
    result.baseline.reset();
    folder.write("k.cuh", header_of(space, {&result, 1}).text);
    // The first image is the cubin of the tuned architecture.
    folder.write("dump.cpp", R"(#include <cstdio>
#include "k.cuh"
char bytes[1 << 20];
int main() {
  const auto pack = memtune::k_detail::Tuning::images[0].pack;
  memtune::detail::unpack(pack, bytes);
  std::fwrite(bytes, 1, pack.bytes, stdout);
})");
    const Shell built = shell_in(folder, fmt::format("{} -std=c++17 {} dump.cpp -o dump && ./dump > header.cubin && {} "
                                                     "-w -cubin -arch=sm_90 edited/k.cu -o plain.cubin",
                                                     MEMTUNE_HOST_COMPILER, cuda_include_flag(), MEMTUNE_NVCC));
    REQUIRE_MESSAGE(built.succeeded, built.output);
    CHECK((instructions_in(folder, "header.cubin") == instructions_in(folder, "plain.cubin")));
  }
}

}  // namespace
}  // namespace memtune
