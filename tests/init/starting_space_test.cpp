#include "init/starting_space.h"

#include "support/run_program.h"
#include "support/space_text.h"

namespace memtune {
namespace {

std::string start_for(const Path& path, const std::string& name = "") {
  const std::array folders{path.parent_path() / "include"};
  const auto used = std::span(folders).first(exists(folders[0]) ? 1 : 0);
  return starting_space(survey_kernel(read_source(path, used), name), path, used);
}

std::string start_for_text(const std::string& source, const std::string& name = "") {
  const TempFolder folder;
  std::string yaml = start_for(folder.write("my \"kernel\": 1.cu", source), name);
  CHECK(workload_of(folder.write("space.yaml", yaml)).baseline());
  return yaml;
}

}  // namespace

TEST_CASE("init takes the count of a __constant__ array from the compiler, and scales its tolerance to the signal") {
  const TempFolder folder;
  folder.write("k.cu", R"(
#include <strings.h>  // which only nvcc has
#define REACH 2
#define TAPS (2 * REACH + 1)
__constant__ float weights[TAPS];
__constant__ float2 pairs[sizeof(int) - 1];
__device__ float table[20000];
__global__ void smooth(float* out, int n) { out[threadIdx.x] += weights[n] * pairs[n].x + table[n]; })");
  REQUIRE(run_memtune(folder.path(), {"init", "k.cu"}).exit_code == 0);
  const Workload workload = workload_of(folder / "space.yaml");
  CHECK(workload.buffers().at(0).tolerance->is_automatic);
  CHECK(workload.buffers().at(1).elements() == 5);
  CHECK(workload.buffers().at(2).elements() == 6);
  CHECK(workload.buffers().at(3).bytes_with_padding() == 80000);
}

TEST_CASE("init finds the macros that nothing defines, and only those") {
  const std::string yaml = start_for_text(R"(
#define AT(r, c) ((r) * LANES + (c))
typedef unsigned int index_type;
struct Pair { float a, b; };
__device__ float twice(float x) { return 2 * x; }
extern "C" __global__ void step(REAL* y, const REAL* __restrict__ x, index_type* hits, float4 marks[], float gain, size_t count) {
  int i = blockIdx.x * block_size_x + threadIdx.x, j;
  float low, high;
  Pair* pair = nullptr;
#if FAST && !defined(DEBUG) && __CUDA_ARCH__ > 800
#pragma unroll loop_unroll_factor
  for (j = 0; j < warpSize; ++j) y[AT(i, j)] += twice(x[i]) * gain + FLT_MAX + M_PI + low * high + pair->a;
#endif
  if (i < count) marks[i].x = hits[i];
})");
  const Workload workload = workload_from(yaml);
  std::string names;
  for (const Axis& axis : workload.axes()) names += axis.name.str() + " ";
  CHECK(names == "block_size_x LANES FAST loop_unroll_factor ");
  CHECK(to_string(workload.problem()) == "n_count=16777216 REAL=f32");
  for (const char* part :
       {"grid: [ceil_div(n_count, block_size_x)]", "{name: y, type: REAL, role: inout,",
        "{name: x, type: REAL, role: in,", "{name: hits, type: u32, role: in,",
        "{name: marks, type: f32, role: out, count: n_count * 4,", "{name: count, type: u64, value: n_count}"}) {
    CHECK_CONTAINS(yaml, part);
  }
}

TEST_CASE("init reads template parameters, __constant__ arrays and dynamic shared memory") {
  const std::string source = R"(
#define TAPS 3
namespace image {
enum class Edge { clamp, wrap = 4 };
__constant__ float weights[TAPS][TAPS + 1];
__global__ void blur_reference(float* out) { out[0] = 0; }
template <typename T, int TILE = 16, bool cached, Edge edge>
__global__ void blur(T* out, int height, int width) {
  extern __shared__ float held[];
  out[(blockIdx.y * TILE + threadIdx.y) * width + blockIdx.x * TILE + threadIdx.x] = weights[0][0];
}
})";
  const std::string yaml = start_for_text(source);
  for (const char* part :
       {"entry: image::blur<T, TILE, cached, image::Edge::edge>", "also has image::blur_reference", "TILE: [8, 16, 32]",
        "edge: [clamp, wrap]", "# TAPS: [3]", "count: 12, constant: true",
        "shared_bytes:", "grid: [ceil_div(width, TILE), ceil_div(height, TILE)]", "baseline: {TILE: 16}"}) {
    CHECK_CONTAINS(yaml, part);
  }
  CHECK_CONTAINS(start_for_text(source, "blur_reference"), "entry: image::blur_reference");
  CHECK_CONTAINS(error_of([&] { start_for_text(source, "image::blurr"); }), "did you mean 'image::blur'?");
}

TEST_CASE("init gives a whole program's launch, with its own constants as the baseline") {
  const Workload workload = workload_from(start_for(project_path("examples/jacobi/jacobi.cu")));
  const Config baseline = workload.baseline().value();
  CHECK(to_string(baseline) == "BLOCK_X=32 BLOCK_Y=8 ROWS_PER_THREAD=1");
  const Launch launch = workload.call(workload.space().kernel, baseline.with({{"ROWS_PER_THREAD", 2}})).launches.at(0);
  CHECK((launch.grid == Extent{128, 256, 1}));
}

TEST_CASE("init refuses a signature that no space can fill") {
  CHECK_CONTAINS(error_of([] { start_for_text("int main() {}"); }), "no __global__ function");
  CHECK_CONTAINS(error_of([] { start_for_text("__global__ void k(float** rows) {}"); }), "'rows' points to pointers");
  CHECK_CONTAINS(error_of([] { start_for_text("struct P { int a; };\n__global__ void k(P p) {}"); }),
                 "passed by value");
  CHECK_CONTAINS(error_of([] { start_for_text("template <int... n> __global__ void k() {}"); }),
                 "a space cannot set it");
}

}  // namespace memtune
