// Profile, capture and the kinds of argument, through the program itself and a real driver.
#include <map>

#include "base/shell.h"
#include "compile/toolkit.h"
#include "gpu/on_gpu.h"
#include "support/run_program.h"

namespace memtune {
namespace {

// What it prints on stdout.
std::string succeed_in(const Path& folder, const std::vector<std::string>& arguments) {
  // The suite's own measurer must not hold the GPU meanwhile.
  gpu_measurer().end();
  const Finished finished = RunningProgram(folder, arguments).wait();
  REQUIRE_MESSAGE(finished.exit_code == 0, finished.err);
  return finished.out;
}

Path built_with_nvcc(const Path& source, const Path& program) {
  const ShellReply built = run_in_shell({toolkit().nvcc, "-std=c++17", "-O2", "-arch=native", source, "-o", program});
  REQUIRE_MESSAGE(built.exit_code == 0, built.output);
  return program;
}

Path launches_program() {
  static const TempFolder folder;
  static const Path program = built_with_nvcc(project_path("tests/gpu/programs/launches.cu"), folder / "launches");
  return program;
}

bool has_clusters_and_tensor_maps() {
  if (gpu_measurer().gpu().compute_capability >= 90) return true;
  MESSAGE("skipped: it needs sm_90");
  return false;
}

TEST_CASE("profile counts launches on every stream, and each kind is captured and tuned with no edit") {
  if (!has_clusters_and_tensor_maps()) return;
  const TempFolder folder;
  const Path program = launches_program();
  const std::string profile = succeed_in(folder.path(), {"profile", "--no-counters", "--json", "--", program, "kinds"});
  const std::map<std::string, std::string> sources{
      {"move", "examples/arguments/particles.cu"},     {"difference", "examples/arguments/difference.cu"},
      {"stack", "examples/arguments/stack.cu"},        {"mirror", "examples/arguments/mirror.cu"},
      {"row_max", "examples/arguments/row_max.cu"},    {"twice", "examples/arguments/tiles.cu"},
      {"grey", "tests/gpu/programs/plain_kernels.cu"}, {"keep_large", "tests/gpu/programs/plain_kernels.cu"}};
  for (const auto& [kernel, source] : sources) {
    INFO(std::string(source));
    CHECK_CONTAINS(profile, kernel);
    succeed_in(folder.path(),
               {"capture", kernel, "--source", project_path(source), "-o", kernel, "--", program, "kinds"});
    succeed_in(folder.path(), {folder / kernel, "--budget", "3", "--no-automatic"});
  }
}

TEST_CASE("kernels that wait for each other still overlap under profile") {
  gpu_measurer();
  const TempFolder folder;
  CHECK_CONTAINS(succeed_in(folder.path(), {"profile", "--no-counters", "--", launches_program(), "handshake"}),
                 "100000 blocks: overlapped");
}

TEST_CASE("a constant that changes the answer is not tuned, although the program's own data would pass it") {
  if (!has_clusters_and_tensor_maps()) return;
  const TempFolder folder;
  succeed_in(folder.path(), {"capture", "inner", "--source", project_path("tests/gpu/programs/plain_kernels.cu"), "--",
                             launches_program(), "kinds"});
  for (const char* part : {"PADDING: [2]", "role: out, count: n, align: 4", "fill: {range: [0.5, 1]}"})
    CHECK_CONTAINS(read_file(folder / "inner/space.yaml"), part);
  succeed_in(folder.path(), {"inner", "--budget", "3", "--no-automatic"});
}

TEST_CASE("each kind of argument is tuned, and is right through its header") {
  if (!has_clusters_and_tensor_maps()) return;
  const TempFolder folder;
  for (const auto& entry : std::filesystem::directory_iterator(project_path("examples/arguments"))) {
    if (entry.path().extension() != ".yaml") continue;
    succeed_in(folder.path(), {entry.path()});
    succeed_in(folder.path(), {"header", entry.path(), "-o", entry.path().stem().string() + ".cuh"});
  }
  const Path caller = folder.write("main.cu", read_file(project_path("examples/arguments/main.cu")));
  const ShellReply called = run_in_shell({built_with_nvcc(caller, folder / "main")});
  CHECK_MESSAGE(called.exit_code == 0, called.output);
}

TEST_CASE("a gather's bytes are those that it touches, in a batch too") {
  const TempFolder folder;
  folder.write("gather.cu", R"(
__global__ void gather(float* out, const float* table, const int* at, int n) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = table[at[i]];
})");
  const Path space = folder.write("gather.yaml", R"(
kernel: {source: gather.cu, entry: gather}
problem: {n: 100000}
parameters: {block: [256]}
launch: {grid: 'ceil_div(n, block)', block: block}
arguments:
  - {name: out, type: f32, role: out, count: n}
  - {name: table, type: f32, role: in, count: 50 * n}
  - {name: at, type: i32, role: in, count: n, fill: {formula: 50 * i}}
  - {name: n, type: i32, value: n}
)");
  constexpr std::int64_t touched = 3 * 4 * std::int64_t{100'000};
  CHECK(tune_on_gpu(space).tuning.result.bytes == touched);
  succeed_in(folder.path(), {"batch", folder.write("plan.yaml", "kernels: [{kernel: gather.yaml}]")});
  CHECK(Store(folder / "results").list("gather").results.at(0).bytes == touched);
}

}  // namespace
}  // namespace memtune
