// Sources as they are found in the wild, through the real compilers.
#include <numbers>

#include "base/error.h"
#include "compile/nvrtc_program.h"
#include "compile/standard_headers.h"
#include "compiling.h"
#include "init/starting_space.h"

namespace memtune {
namespace {

// Empty if there is neither an error nor a warning.
std::string nvrtc_log(const std::string& text) { return run_nvrtc(prelude_for(text) + text, {}, {"-arch=sm_90"}).log; }

// From a bare source to compiled variants, with the space that init writes and no edit.
std::string failure_after_init(const std::string& source) {
  const TempFolder folder;
  const Path path = folder.write("k.cu", source);
  const Workload workload =
      workload_of(folder.write("space.yaml", starting_space(survey_kernel(read_source(path, {}), ""), "k.cu", {})));
  const VariantSet variants = workload.variants();
  return first_compile_failure(workload, {variants.config_of(variants.at(0))});
}

}  // namespace

TEST_CASE("the C library's names need no include and have the host's values") {
  CHECK(nvrtc_log(fmt::format(R"(
static_assert(sizeof(uint32_t) == 4 && sizeof(std::int64_t) == 8 && INT32_MIN == {} && UINT64_MAX == {}ULL, "");
static_assert(FLT_MAX == {:a}f && FLT_MIN == {:a}f && FLT_EPSILON == {:a}f && DBL_MAX == {:a} && M_PI == {:a}, "");
constexpr float lowest = -INFINITY;
static_assert(lowest < -FLT_MAX, "");
__global__ void k(float* p, std::size_t n) {{ assert(n > 0); p[0] = std::isnan(p[1]) ? NAN : std::sqrt(std::abs(p[2])); }}
)",
                              INT32_MIN, UINT64_MAX, std::numeric_limits<float>::max(),
                              std::numeric_limits<float>::min(), std::numeric_limits<float>::epsilon(),
                              std::numeric_limits<double>::max(), std::numbers::pi)) == "");
}

TEST_CASE("the common type traits come without libcu++, and any other brings it in") {
  const std::string common = R"(#include <type_traits>
static_assert(std::is_same<std::conditional_t<false, int, float>, std::enable_if_t<true, float>>::value, "");
static_assert(std::is_integral_v<const uint8_t> && !std::is_integral<float>{} && !std::is_floating_point_v<float*>, "");
)";
  CHECK(nvrtc_log(common + "#ifdef CCCL_VERSION\n#error slow\n#endif\n") == "");
  CHECK(prelude_for(common + "std::decay_t<int> x;").find("MEMTUNE_FEW_TRAITS") == std::string::npos);
  CHECK(prelude_for(common + "using namespace std;").find("MEMTUNE_FEW_TRAITS") == std::string::npos);
}

TEST_CASE("every stand-in header compiles, beside the toolkit's own") {
  std::string text;
  for (const StandardHeader& header : standard_headers()) text += "#include <" + header.name + ">\n";
  const CompilerOutput output = run_nvrtc(standard_prelude() + text + R"(
#include <cuda.h>
#include <cuda_runtime.h>
#include <cuda_fp16.h>
#include <cuda_bf16.h>
using namespace std;
struct Pair { char a; int b; };
static_assert(std::is_same_v<std::conditional_t<true, int, float>, int> && offsetof(Pair, b) == 4, "");
__global__ void k(float* p, __half h) {
  __shared__ cub::WarpReduce<float>::TempStorage storage;
  std::array<float, 2> pair{std::numeric_limits<float>::lowest(), std::min(p[0], p[1])};
  std::swap(pair[0], pair[1]);
  p[0] = cub::WarpReduce<float>(storage).Sum(std::exp(pair[0])) + __half2float(h) + min(1, 2) + INFINITY;
})",
                                          {}, {"-arch=sm_90"});
  CHECK_MESSAGE(!output.cubin.empty(), output.log);
}

TEST_CASE("a program with host code compiles from the space that init writes") {
  CHECK(failure_after_init(R"(
#include <stdio.h>
#include <sys/time.h>
#include <algorithm>
#include <iostream>
#include <limits>
#include <vector>
#include <chrono>
#include <cstdint>
#include <string>
using namespace std;
using namespace std::chrono;
#define CHECK(call) do { if ((call) != cudaSuccess) { cerr << #call; exit(1); } } while (0)
const int TILE_DIM = 32;
struct Options { string name; vector<int> sizes; } options;
struct Range { float low, high; void print() const { cout << low; } };
template <typename T> __host__ __device__ T limited(T x, Range r) { return x < r.low ? r.low : min(x, r.high); }
template <typename T, bool flip>
__global__ void tiles(T* out, const T* in, int width, int height) {
  __shared__ T tile[TILE_DIM][TILE_DIM + PAD];
  const uint32_t x = blockIdx.x * TILE_DIM + threadIdx.x, y = blockIdx.y * TILE_DIM + threadIdx.y;
  tile[threadIdx.y][threadIdx.x] = limited<float>(in[y * width + x], {0, numeric_limits<float>::max()});
  out[y * width + x] = flip ? -tile[threadIdx.y][threadIdx.x] : tile[threadIdx.y][threadIdx.x];
}
template <typename T> void tiles(vector<T>& v) { tiles<T, true><<<1, 1>>>(nullptr, nullptr, 0, 0); }
int main() { CHECK(cudaDeviceSynchronize()); }
)") == "");
}

TEST_CASE("a bracket that is left open in a branch that is not taken hides no kernel") {
  for (const std::string dead : {"void draw(int a, (float b);", "1) an old idea }", "struct Old { void f( };"}) {
    CHECK(failure_after_init("#ifdef __cplusplus\nextern \"C\" {\n#endif\n#if 0\n" + dead + R"(
#endif
void show();
#ifdef __cplusplus
}
#endif
constexpr int TILE = 32;
__global__ void k(float* out, int n) { if (threadIdx.x < n) out[threadIdx.x] = TILE; }
)") == "");
  }
}

TEST_CASE("a compile error is reported at the user's own line") {
  const std::string source =
      "int main() {\n}\n#define BLOCK 64\n__global__ void k(float* p) {\n  p[BLOCK] = missing();\n}\n";
  CHECK_CONTAINS(error_of([&] { failure_after_init(source); }), "k.cu(5)");
}

}  // namespace memtune
