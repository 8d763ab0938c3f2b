// Generated headers, compiled and called.
#include <fmt/ranges.h>

#include "header/interface.h"
#include "header_support.h"

namespace memtune {
namespace {

std::shared_ptr<const Space> templated_space(const TempFolder& folder) {
  folder.write("scale.cu", R"(
template <int bytes, int vec>
__global__ void scale(void* out, const void* in, int rows, int cols, long long pitch, float factor, double share) {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;");
#endif
}
__global__ void gather(void* partial, const void* in) {}
)");
  return open_space(folder
                        .write("scale.yaml", R"(
description: "ends a line with a backslash \\"
kernel: {source: scale.cu, macros: []}
problem: {rows: 64, cols: 64, pitch: cols, dtype: {default: f32, values: [f32, i32, i64]}}
parameters: {vec: [1, 2, 4], block: [256, 1024], flat: [0, 1], shared: [0, 65536], split: [0, 1, 2], dependent: [0, 1]}
derived:
  bytes: sizeof(dtype)
  across: ceil_div(cols, block * vec)
  splits: split == 1 or (split == 2 and cols > 2**22)
constraints: [cols % vec == 0, not splits or rows < 100]
steps:
  - {zero: partial, when: splits}
  - {entry: gather, when: splits, launch: {grid: device.multiprocessors, block: 32, dependent: dependent}, arguments: [partial, in]}
  - entry: scale<bytes, vec>
    launch: {grid: [across * rows if flat else across, 1 if flat else rows], block: block, shared_bytes: shared, dependent: dependent}
    arguments: [out, in, rows, cols, pitch, factor, share]
arguments:
  - {name: out, type: dtype, role: out, shape: [rows, cols], pitch: pitch, align: bytes * vec}
  - {name: in, type: dtype, role: in, shape: [rows, cols], pitch: pitch, align: bytes * vec}
  - {name: partial, type: f32, role: scratch, count: rows * device.multiprocessors if splits else 0, align: 4}
  - {name: rows, type: i32, value: rows}
  - {name: cols, type: i32, value: cols}
  - {name: pitch, type: i64, value: pitch}
  - {name: factor, type: f32, value: 2.5}
  - {name: share, type: f64, value: 1 / cols}
baseline: {flat: 1, split: 2}
wide_indices: true
)")
                        .string());
}

std::shared_ptr<const Space> macro_style_space(const TempFolder& folder) {
  folder.write("blur.cu", R"(
__constant__ float weights[WIDTH];
enum Edge { clamp, wrap };
extern "C" __global__ void blur(float* out, const float* in, int bins) { *out = weights[TILE % N] + EDGE; }
)");
  const std::string text = R"yaml(
problem: {N: 1000, WIDTH: {default: 3, values: [3, 5]}, EDGE: {default: clamp, values: [clamp, wrap]}}
parameters: {TILE: [32, 64]}
launch: {grid: "ceil_div(N, TILE)", block: TILE}
arguments:
  - {name: out, type: f32, role: out, count: 16}
  - {name: in, type: f32, role: in, count: N}
  - {name: weights, type: f32, role: in, count: WIDTH, constant: true}
  - {name: bins, type: i32, value: 16}
on_empty_input: zero
kernel: {source: blur.cu, entry: blur, max_registers: TILE, options: [--fmad=false]})yaml";
  return open_space(folder.write("blur.yaml", text).string());
}

// One of its inputs may be empty.
std::shared_ptr<const Space> joining_space(const TempFolder& folder) {
  folder.write("join.cu", "__global__ void join(float* out, const signed char* a, const float* b, int n, int m) {}");
  return open_space(folder
                        .write("join.yaml", R"yaml(
kernel: {source: join.cu, entry: join}
problem: {n: 64, m: {default: 16, min: 0}}
parameters: {block: [32, 64, 128]}
launch: {grid: "ceil_div(n + m, block)", block: block}
arguments:
  - {name: out, type: f32, role: out, count: n + m}
  - {name: a, type: i8, role: in, count: n}
  - {name: b, type: f32, role: in, count: m}
  - {name: n, type: i32, value: n}
  - {name: m, type: i32, value: m}
nearness: [log2(n), 4 * (n % 2)]
)yaml")
                        .string());
}

// These tests are about the launcher, and NVRTC is ten times as quick as nvcc.
Header quick_header(const std::shared_ptr<const Space>& space, std::vector<Result> results,
                    const HeaderOptions& options = {}) {
  for (Result& result : results) result.best.code.compiler = result.baseline->code.compiler = "NVRTC";
  return header_of(space, results, options);
}

TEST_CASE("the launcher selects, falls back and refuses as it should") {
  const TempFolder folder;
  const auto scale = templated_space(folder);
  const auto tuned = [&](std::int64_t rows, std::int64_t cols, const std::string& changes,
                         const std::string& gpu = "Model A") {
    Config config{{"split", 0}, {"flat", 0}};
    for (const std::string_view change : split(changes, ' '))
      config.set(split(change, '=')[0], parse_value(split(change, '=')[1]));
    return made_up_result(scale, {{"rows", rows}, {"cols", cols}}, config, made_up_gpu(gpu));
  };
  std::vector<Result> results{tuned(2048, 2048, "vec=4 block=1024 shared=65536 dependent=1"),
                              tuned(301, 301, "vec=1"),
                              tuned(500000, 3, "flat=1"),
                              tuned(64, 64, "vec=2"),
                              tuned(2, 1000000, "split=1 dependent=1"),
                              tuned(8, 8, "vec=4", "Model B"),
                              tuned(8, 8, "vec=2", "\"*/ ?\?/\n\\ \xff\\")};
  results[3].best.valid_at_other_sizes = false;
  results.push_back(tuned(100, 100, "vec=1", "Model N"));
  results.back().nearby = tuned(100, 100, "vec=2").best;
  results.push_back(tuned(16, 16, "vec=4", "Model F"));
  results.back().fallbacks = {tuned(16, 16, "vec=2 split=1 shared=65536").best};
  for (const std::int64_t multiprocessors : {4, 16}) {
    Gpu& gpu = results.emplace_back(tuned(multiprocessors, 8, "vec=2", "Namesake")).subject.gpu;
    std::tie(gpu.multiprocessors, gpu.l2_bytes) = std::pair(multiprocessors, 0);
  }
  folder.write("scale.cuh", quick_header(scale, results, {.serves_older_drivers = true}).text);
  folder.write("scale_renamed.cuh", quick_header(scale, results, {.name_space = "other::place"}).text);
  std::vector<Result> own_sizes_only{tuned(4096, 4096, "vec=4"), tuned(18, 18, "vec=2")};
  for (Result& result : own_sizes_only) result.best.valid_at_other_sizes = false;
  own_sizes_only[0].fallbacks = {tuned(4096, 4096, "vec=4").best, tuned(4096, 4096, "vec=2").best};
  own_sizes_only[1].fallbacks = {tuned(18, 18, "vec=2 block=1024").best, tuned(18, 18, "vec=1").best};
  own_sizes_only[1].fallbacks[0].valid_at_other_sizes = false;
  folder.write("scale_fallbacks.cuh", quick_header(scale, own_sizes_only, {.name_space = "fallbacks"}).text);
  const auto blur = macro_style_space(folder);
  folder.write("blur.cuh", quick_header(blur, std::vector{made_up_result(blur, {{"N", 100}}, {{"TILE", 64}})}).text);
  const auto join = joining_space(folder);
  const auto joined = [&](std::int64_t n, std::int64_t m, std::int64_t block) {
    return made_up_result(join, {{"n", n}, {"m", m}}, {{"block", block}});
  };
  folder.write("join.cuh",
               quick_header(join, std::vector{joined(1024, 8, 32), joined(1024, 16, 64), joined(255, 8, 128)}).text);

  const std::string flags = "-pthread " + cuda_include_flag();
  CHECK(output_of_program(folder, project_path("tests/header/programs/launcher_checks.cpp"), flags) == "done\n");
  CHECK(shell_in(folder, "./program none && ./program one").output == "done\ndone\n");
}

// As the program below prints a plan.
std::string plan_text(const Call& call) {
  std::string text;
  for (const Launch& launch : call.launches) {
    text += fmt::format("{} {} {}", fmt::join(launch.grid, " "), fmt::join(launch.block, " "), launch.shared_bytes);
    for (const Operand& operand : launch.operands)
      text += operand.buffer < 0 && operand.name != "centre" && operand.name != "neighbour"
                  ? fmt::format(" {}", operand.bits)
                  : " 0";
    text += ';';
  }
  return text;
}

constexpr std::string_view plan_printer = R"(#include <cstdio>
template <typename Tuning>
void show(int kind, typename Tuning::Sizes sizes) {
  const memtune::Gpu gpu{"Model A", 90, 100, 1 << 25, 200000, 200000, 2048};
  memtune::Choice<Tuning> choice{};
  memtune::detail::lay_out(Tuning{}, kind, sizes, gpu, choice);
  memtune::detail::take_first_accepted(Tuning{}, kind, sizes, gpu, choice, [](auto&) { return true; });
  std::printf("%s|", choice.match == memtune::Match::model ? "tuned" : "general");
  for (std::size_t i = 0; i < choice.plan.step_count; ++i) {
    const auto& s = choice.plan.steps[i];
    std::printf("%u %u %u %u %u %u %u", s.grid[0], s.grid[1], s.grid[2], s.block[0], s.block[1], s.block[2], s.shared_bytes);
    for (std::size_t k = 0; k < s.operand_count; ++k) std::printf(" %llu", (unsigned long long)choice.plan.computed[s.operands[k]]);
    std::printf(";");
  }
  std::printf("\n");
}
)";

TEST_CASE("a built-in's header plans what the tuner would launch, at shapes that were not tuned") {
  const TempFolder folder;
  Gpu gpu = made_up_gpu("Model A");
  gpu.multiprocessors = 100;
  gpu.shared_bytes_per_block = 200000;
  Random random;
  std::string includes;
  std::string calls;
  std::vector<std::pair<Workload, std::vector<Config>>> asked;
  for (const std::string& name : builtin_names()) {
    const auto space = open_space(name);
    const Interface interface(*space);
    const Workload tuned = workload_of(name);
    const VariantSet variants = tuned.variants();
    const Config winner = variants.config_of(*variants.sample(random));
    folder.write(name + ".h",
                 header_of(space, std::vector{made_up_result(space, {}, winner)}, {.config_only = true}).text);
    includes += fmt::format("#include \"{}.h\"\n", name);
    for (int i = 0; i < 20; ++i) {
      Bindings given;
      for (const ProblemEntry* size : interface.sizes()) {
        const auto length = static_cast<std::int64_t>(5 + random() % (std::uint64_t{4} << random() % 9));
        if (!size->name.str().ends_with("pitch")) given.set(size->name, length * (i % 2 == 0 ? 16 : 1));
      }
      const Workload workload(space, make_problem(*space, given), gpu);
      std::vector<std::string> sizes;
      for (const ProblemEntry* size : interface.sizes()) sizes.push_back(to_string(workload.problem().at(size->name)));
      calls += fmt::format("show<memtune::{}_detail::Tuning>({}, {{{}}});\n", name,
                           interface.kind_of(workload.problem()), fmt::join(sizes, ", "));
      asked.emplace_back(workload, std::vector{winner, *tuned.baseline()});
    }
  }
  const std::string output = output_of_program(
      folder, folder.write("main.cpp", fmt::format("{}{}int main() {{\n{}}}\n", includes, plan_printer, calls)));
  const auto lines = split(output, '\n');
  auto line = lines.begin();
  for (const auto& [workload, configs] : asked) {
    const auto parts = split(*line++, '|');
    const Config& config = configs[parts[0] == "tuned" ? 0 : 1];
    CAPTURE(workload.space().name);
    CHECK(workload.allows(config));
    CHECK(parts[1] == plan_text(workload.call(workload.space().kernel, config)));
  }
  CHECK(std::ranges::count_if(lines, [](std::string_view text) { return text.starts_with("tuned|"); }) >
        std::ssize(asked) / 3);
}

TEST_CASE("the program that checks headers on a GPU builds") {
  const TempFolder folder;
  folder.write("tuned.cuh", header_of(open_space("copy"), {}).text);
  const Shell built = shell_in(
      folder, fmt::format("{} -ccbin {} -std=c++17 -I. -DKERNEL=copy -c {}", MEMTUNE_NVCC, MEMTUNE_HOST_COMPILER,
                          shell_word(project_path("tools/bench/header_check/builtin.cu").string())));
  CHECK_MESSAGE(built.succeeded, built.output);
}

TEST_CASE("nvcc and a plain compiler build several headers into one program, beside its macros, without a warning") {
  const TempFolder folder;
  const auto blur = macro_style_space(folder);
  folder.write("blur.cuh", quick_header(blur, {made_up_result(blur, {}, {})}).text);
  folder.write("copy.cuh", header_of(open_space("copy"), {}).text);
  const std::string both = R"(#include <cuda_runtime.h>
#include <string>
#define rows 3
#define T float
#define Config )
#define plan "the program's own"
#define detail
#define min(a, b) ((a) < (b) ? (a) : (b))
#define count 5
#include "copy.cuh"
#include "blur.cuh"
#include "copy.cuh"
static_assert(min(rows, count) == 3 && sizeof plan > 4);
static int use(unsigned char* p) { return memtune::copy(p, p, 1) + memtune::blur(0, 0, 0, 16, 1, 3, "wrap"); }
)";
  folder.write("a.cu", both + "int elsewhere();\nint main() { return use(nullptr) + elsewhere(); }\n");
  folder.write("b.cpp", both + "int elsewhere() { return use(nullptr); }\n");
  const Shell built = shell_in(
      folder, fmt::format("{1} -std=c++20 -O2 -Wall -Wextra -Wpedantic -Werror {2} -c b.cpp && "
                          "{0} -ccbin {1} -Werror all-warnings -Xcompiler -Wall,-Wextra,-Werror -std=c++17 a.cu b.o",
                          MEMTUNE_NVCC, MEMTUNE_HOST_COMPILER, cuda_include_flag()));
  REQUIRE_MESSAGE(built.succeeded, built.output);
}

TEST_CASE("a call with other types than the space has does not compile, and the message lists them") {
  const TempFolder folder;
  folder.write("sum.h", header_of(open_space("row_sum"), {}, {.config_only = true}).text);
  folder.write("c.cpp",
               "#include \"sum.h\"\nauto use(double* p) { return memtune::row_sum_choice({}, p, p, p, 1, 2); }\n");
  CHECK_CONTAINS(shell_in(folder, MEMTUNE_HOST_COMPILER " -fsyntax-only c.cpp").output,
                 "row_sum takes only these types: (float* out, const __half* in) or");
}

}  // namespace
}  // namespace memtune
