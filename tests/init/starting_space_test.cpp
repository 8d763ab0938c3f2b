#include "init/starting_space.h"

#include <regex>

#include "init/name_hints.h"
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

TEST_CASE("no entry is named as a flag of a command that takes problems") {
  const TempFolder folder;
  const std::regex flag(R"(\n  (?:-\w, )?--(\w+) )");
  for (std::vector<std::string> words :
       {std::vector<std::string>{}, {"check"}, {"explain"}, {"export"}, {"header"}, {"show"}}) {
    words.insert(words.end(), {"copy", "--help"});
    const std::string help = run_memtune(folder.path(), words).out;
    REQUIRE(std::regex_search(help, flag));
    for (auto found = std::sregex_iterator(help.begin(), help.end(), flag); found != std::sregex_iterator(); ++found) {
      const std::string name = (*found)[1];
      if (name != "n") CHECK(entry_name(name) != name);
    }
  }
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

TEST_CASE("init reads only the branches that a compiler takes") {
  const std::string yaml = start_for_text(R"(
#ifdef BIG
constexpr int BLOCK = 512;
typedef double real;
#else
constexpr int BLOCK = 128;
typedef float real;
#endif
__global__ void k(real* y, int n) { y[blockIdx.x * BLOCK + threadIdx.x] = n; }
void run(real* y) {
#if 0
  k<<<1, 32>>>(y, 32);
#endif
  const int n = 4096;
  k<<<n / BLOCK, BLOCK>>>(y, n);
})");
  for (const char* line : {"baseline: {BLOCK: 128}", "n: 4096", "type: f32"}) CHECK_CONTAINS(yaml, line);
  CHECK_CONTAINS(start_for_text("#ifdef WITH_CUDA\n__global__ void k(int* y) { *y = 1; }\n#endif"), "entry: k");
}

TEST_CASE("the baseline has the template arguments of the source's launch") {
  const std::string yaml = start_for_text(R"(
template <class T, int V>
__global__ void k(T* y, int n) { y[(blockIdx.x * blockDim.x + threadIdx.x) * V] = n; }
void run(int* y, int n) { k<int, 2 * 2><<<(n + 1023) / 1024, 256>>>(y, n); })");
  CHECK_CONTAINS(yaml, "T: {default: i32, values: [i32]}");
  CHECK_CONTAINS(yaml, "baseline: {V: 4, threads_x: 256}");
}

TEST_CASE("a launch that repeats a template's argument follows that parameter") {
  const std::string scale = R"(
#define THREADS 256
template <int BLOCK, int ITEMS> __global__ void k(float* out, int n) { out[blockIdx.x * BLOCK * ITEMS + threadIdx.x] = 1; }
void run(float* out, int n) { )";
  for (const std::string launch :
       {"k<THREADS, 4><<<(n + 4 * THREADS - 1) / (4 * THREADS), THREADS>>>", "k<256, 4><<<(n + 1023) / 1024, 256>>>"}) {
    const std::string yaml = start_for_text(scale + launch + "(out, n); }");
    CHECK_CONTAINS(yaml, "grid: [ceil_div(n, ITEMS * BLOCK)]");
    CHECK_CONTAINS(yaml, "block: [BLOCK]");
  }
  const std::string tiled = start_for_text(R"(
template <int TILE> __global__ void k(float* out, int rows, int cols) {
  for (int r = threadIdx.y; r < TILE; r += 8) out[(blockIdx.y * TILE + r) * cols + blockIdx.x * TILE + threadIdx.x] = 1;
}
void run(float* out, int rows, int cols) { k<32><<<dim3(cols / 32, rows / 32), dim3(32, 8)>>>(out, rows, cols); })");
  CHECK_CONTAINS(tiled, "grid: [cols // TILE, rows // TILE]");
  CHECK_CONTAINS(tiled, "block: [TILE, 8]");
}

TEST_CASE("a macro that the source limits has the limited value in the baseline") {
  const std::string yaml = start_for_text(R"(
#define BLOCK_SIZE 512
#if BLOCK_SIZE > 256
#undef BLOCK_SIZE
#define BLOCK_SIZE 256
#endif
__global__ void k(float* out, int n) { out[blockIdx.x * BLOCK_SIZE + threadIdx.x] = 1; }
void run(float* out, int n) { k<<<n / BLOCK_SIZE, BLOCK_SIZE>>>(out, n); })");
  CHECK_CONTAINS(yaml, "baseline: {BLOCK_SIZE: 256}");
  CHECK_CONTAINS(yaml, "block: [BLOCK_SIZE]");
}

TEST_CASE("a constant that sizes a __constant__ array keeps its value") {
  CHECK_CONTAINS(start_for_text("#define TILE 16\n__constant__ float w[2 * TILE];\n"
                                "__global__ void k(float* y, int n) { y[threadIdx.x] = w[n % TILE]; }"),
                 "TILE: [16]");
}

TEST_CASE("a grid that does not follow the size limits it") {
  CHECK_CONTAINS(start_for_text(R"(
__global__ void k(int* y, int n) { y[blockIdx.x * blockDim.x + threadIdx.x] = n; }
void run(int* y) { int n = 4096; k<<<(n / 2 + 255) / 256, 256>>>(y, n / 2); })"),
                 "- n <= 2048");
}

TEST_CASE("a size gets another name where its own is a flag, a type or another size's") {
  const std::string yaml =
      start_for_text("__global__ void k(float* out, int compare, int n_compare, int f32) { *out = 1; }");
  CHECK(to_string(workload_from(yaml).problem()) == "n_compare=256 n_compare_=256 n_f32=256");
  CHECK_CONTAINS(yaml, "{name: n_compare, type: i32, value: n_compare_}");
}

TEST_CASE("a macro counts with the value of the branch that is taken, and not at all where none is") {
  const std::string yaml = start_for_text(R"(
#ifdef TILE_OF_SITE
#define TILE TILE_OF_SITE
#elif defined(TILE_OF_BUILD)
#define TILE TILE_OF_BUILD
#else
#define TILE 16
#endif
#ifdef FIXED
#define tile_count 80
#endif
__global__ void k(float* out, int tile_count) { out[tile_count] = TILE; })");
  CHECK_CONTAINS(yaml, "baseline: {TILE: 16}");
  CHECK(yaml.find("TILE_OF") == std::string::npos);
  CHECK_CONTAINS(yaml, "{name: tile_count, type: i32, value: tile_count}");
}

TEST_CASE("a name that a macro declares is no parameter, unlike its other arguments") {
  const std::string yaml = start_for_text(R"(
#define GETTER(type, name, step) __device__ type get() { extern __shared__ type name[]; return name[step]; }
GETTER(REAL, stage, OFFSET)
__global__ void k(float* out) { *out = get(); })");
  CHECK_CONTAINS(yaml, "OFFSET:");
  CHECK_CONTAINS(yaml, "REAL:");
  CHECK(yaml.find("stage") == std::string::npos);
}

TEST_CASE("a variable of a template's type is no parameter, and an unnamed enum's constant is one") {
  const std::string yaml = start_for_text(R"(
enum { TILE = 16 };
enum Layout { TILE_MAJOR = 2 };
template <int size> struct Fragment { float x[size]; };
__device__ void fill(Fragment<TILE>&, float);
__global__ void k(float* out, int n) {
  Fragment<TILE> piece;
  fill(piece, n > DEPTH ? TILE_MAJOR : 0);
  out[0] = 1;
})");
  CHECK_CONTAINS(yaml, "baseline: {TILE: 16}");
  CHECK_CONTAINS(yaml, "DEPTH:");
  CHECK(yaml.find("piece") == std::string::npos);
  CHECK(yaml.find("TILE_MAJOR") == std::string::npos);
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
        "{name: marks, type: float4, role: out, count: n_count,", "{name: count, type: u64, value: n_count}"}) {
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

TEST_CASE("init reads a launch in the same file, however its grid is rounded up") {
  const std::string kernel =
      "__global__ void k(float* out, float gain, int length) { out[blockIdx.x * blockDim.x + threadIdx.x] = gain; }\n";
  for (const char* launch :
       {"k<<<(size + 127) / 128, 128>>>", "int t = 128, b = (size - 1) / t + 1; k<<<b, t>>>",
        "dim3 block(128); dim3 grid; grid.x = (int)ceil(size / (float)block.x); k<<<grid, block, 0, 0>>>",
        "const dim3 block = {1 << 7, 1}, grid(size / block.x + (size % block.x ? 1 : 0)); k<<<grid, block>>>",
        "k<<<iDivUp(size, WIDE), dim3(WIDE)>>>"}) {
    CAPTURE(std::string(launch));
    const std::string yaml = start_for_text(fmt::format(
        "#define WIDE (2 * 64)\n{}void f(float* p) {{ int size = 5000; {}(p, 0.25f, size); }}", kernel, launch));
    for (const char* part :
         {"length: 5000", "grid: [ceil_div(length, threads_x)]", "baseline: {threads_x: 128}", "value: 0.25}"})
      CHECK_CONTAINS(yaml, part);
  }
  CHECK_CONTAINS(start_for_text(R"(
__global__ void k(float* out, int rows, int cols) { out[blockIdx.y * cols + blockIdx.x] = rows; }
void f(float* p, int side) { k<<<dim3(side, side), 1>>>(p, side, side); })"),
                 "grid: [cols, rows]");
  const std::string tiled = start_for_text(R"(
#define SIDE 16
__global__ void k(float* out, int a, int b) { out[(blockIdx.y * SIDE + threadIdx.y) * b + blockIdx.x * SIDE + threadIdx.x] = a; }
void f(float* p, const Image* image) { dim3 threads(SIDE, SIDE); k<<<dim3(image->w / threads.x, image->h / SIDE), threads>>>(p, image->h, image->w); })");
  for (const char* part :
       {"grid: [b // SIDE, a // SIDE]", "block: [SIDE, SIDE]", "SIDE: [8, 16, 32]", "- b % SIDE == 0"})
    CHECK_CONTAINS(tiled, part);
}

TEST_CASE("init is not misled by qualifiers, complex numbers, function parameters, idle branches or pitches") {
  const std::pair<const char*, const char*> cases[] = {
      {"template <typename E> __global__ void k(E* out, const E* __restrict in) { out[0] = in[0]; }",
       "{name: in, type: E, role: in,"},
      {"__global__ void k(cuDoubleComplex* out, long unsigned int n) { out[0].x = n; }",
       "{name: out, type: double2, role: out,"},
      {"template <typename E> __device__ E twice(const E& x) { return x + x; }\n"
       "template <typename E, E (*F)(const E&)> __global__ void k(E* out) { out[0] = F(1); }",
       "F: {default: twice, values: [twice]}"},
      {"#ifdef LIBRARY_H\n#if LIBRARY_VERSION > 3\n__device__ int old = LIBRARY_OLD;\n#endif\n#endif\n__global__ void "
       "k(float* out) { out[0] = 1; }",
       "values to try\n  threads_x: [128, 256, 512, 1024]\n\n"},
      {"__global__ void k(float* out) { __shared__ float buf[LANES]; buf[threadIdx.x] = blockDim.x; out[0] = buf[0]; }",
       "block: [LANES]"},
      {"__global__ void k(float* out, int cols, int rows, int pitch) { out[blockIdx.y * pitch + threadIdx.x] = 1; }",
       "shape: [rows, cols], pitch: pitch"},
      {"__global__ void k(float* const* out, int n) { out[1][n] = 1; }", "role: out, shape: [4, n], pointers: true"}};
  for (const auto& [source, expected] : cases) CHECK_CONTAINS(start_for_text(source), expected);
}

TEST_CASE("what init writes for structs, vectors, function parameters and a grid's barrier fits the compiled kernel") {
  const TempFolder folder;
  folder.write("k.cu", R"(
#include <cooperative_groups.h>
struct Pair { float a, b; };
typedef struct __align__(16) { char tag; } Tag;
template <typename T> struct Job { T* out; const Pair *pairs, *more; Tag tag; short taps[3]; int n; __device__ int size() const { return n; } };
template <typename E> __device__ E twice(const E& x) { return x + x; }
template <typename T, T (*F)(const T&)>
__global__ void k(Job<T> job, float3 wind) {
  cooperative_groups::this_grid().sync();
  job.out[threadIdx.x] = F(job.pairs[0].a + wind.x);
})");
  REQUIRE(run_memtune(folder.path(), {"init", "k.cu"}).exit_code == 0);
  const Finished check = run_memtune(folder.path(), {"check", "space.yaml", "--set", "threads_x=128"});
  CHECK_MESSAGE(check.exit_code == 0, check.err, read_file(folder / "space.yaml"));
  CHECK_CONTAINS(read_file(folder / "space.yaml"), "{name: more, type: f32, role: in, count: n * 2}");
}

TEST_CASE("init refuses a signature that no space can fill") {
  CHECK_CONTAINS(error_of([] { start_for_text("int main() {}"); }), "no __global__ function");
  CHECK_CONTAINS(error_of([] { start_for_text("__global__ void k(float*** rows) {}"); }), "three levels of pointers");
  CHECK_CONTAINS(error_of([] { start_for_text("union P { int a; };\n__global__ void k(P p) {}"); }), "memtune capture");
  CHECK_CONTAINS(error_of([] { start_for_text("template <int... n> __global__ void k() {}"); }),
                 "a space cannot set it");
}

}  // namespace memtune
