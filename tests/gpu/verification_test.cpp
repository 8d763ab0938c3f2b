#include "gpu/on_gpu.h"

namespace memtune {
namespace {

// The source has a kernel `k` and a macro KIND, whose baseline is `right`.
GpuRun tune_text(const std::string& source, const std::string& space) {
  gpu_measurer();
  const TempFolder folder;
  folder.write("k.cu", source);
  return tune_on_gpu(folder.write("k.yaml", "kernel: {source: k.cu, entry: k}\nbaseline: {KIND: right}\n" + space));
}

}  // namespace

TEST_CASE("a sum that drops its last term is caught at a million terms, inside any tolerance") {
  const GpuRun run = tune_text(R"(
    enum { right, drops_last };
    __global__ void k(float* out, const float* in, int n) {
      __shared__ float sums[1024];
      float sum = 0;
      for (int i = threadIdx.x; i < n - (KIND == drops_last); i += 1024) sum += in[i];
      sums[threadIdx.x] = sum;
      __syncthreads();
      if (threadIdx.x > 0) return;
      for (int i = 1; i < 1024; ++i) sum += sums[i];
      *out = sum;
    })",
                               R"(
problem: {n: 1000000}
parameters: {KIND: [right, drops_last]}
launch: {grid: 1, block: 1024}
arguments:
  - {name: out, type: f32, role: out, count: 1, tolerance: {absolute: n * 1e-5}}
  - {name: in, type: f32, role: in, count: n}
  - {name: n, type: i32, value: n}
)");
  CHECK(run.with("right").is_ok());
  CHECK_CONTAINS(run.with("drops_last").detail, "on whole numbers");
  CHECK(run.tuning.result.oracle == Oracle::baseline);
}

TEST_CASE("bytes are never right by chance, and pitch padding is guarded") {
  const GpuRun run = tune_text(R"(
    enum { right, skips_one, writes_padding };
    __global__ void k(unsigned char* out, int cols) {
      for (int c = threadIdx.x; c < cols + (KIND == writes_padding); c += 32) {
        if (KIND != skips_one || c != 7 || blockIdx.x != 3) out[blockIdx.x * (cols + 5) + c] = 255 - c;
      }
    })",
                               R"(
problem: {rows: 9, cols: 300}
parameters: {KIND: [right, skips_one, writes_padding]}
launch: {grid: rows, block: 32}
arguments:
  - {name: out, type: u8, role: out, shape: [rows, cols], pitch: cols + 5}
  - {name: cols, type: i32, value: cols}
)");
  CHECK_CONTAINS(run.with("skips_one").detail, "out[3][7]: expected 248");
  CHECK_CONTAINS(run.with("writes_padding").detail, "pitch padding at out[0][300]");
}

TEST_CASE("a variant that is wrong at ragged sizes serves its own size only") {
  const GpuRun run = tune_text(R"(
    enum { right, unchecked };
    __global__ void k(int* data, int n) {
      const int i = blockIdx.x * 256 + threadIdx.x;
      if (KIND == unchecked || i < n) data[i] += 1;
    })",
                               R"(
problem: {n: 65536}
parameters: {KIND: [right, unchecked]}
launch: {grid: [ceil_div(n, 256)], block: 256}
arguments:
  - {name: data, type: i32, role: inout, count: n, fill: {range: [0, 99]}, align: 4}
  - {name: n, type: i32, value: n}
)");
  const Result& result = run.tuning.result;
  REQUIRE(result.runners_up.size() == 1);
  for (const Finalist& finalist : {result.best, result.runners_up[0]}) {
    CHECK(finalist.valid_at_other_sizes == (to_string(finalist.config) == "KIND=right"));
  }
}

TEST_CASE("a dependent launch that reads before its wait is caught") {
  if (!gpu_measurer().gpu().has_dependent_launch()) {
    MESSAGE("skipped: this GPU has no dependent launch");
    return;
  }
  const GpuRun run = tune_text(R"(
    enum { right, reads_early };
    __global__ void k(int* out, const volatile int* in) {
      const int early = KIND == reads_early ? in[threadIdx.x] : 0;
      asm volatile("griddepcontrol.wait;" ::: "memory");
      out[threadIdx.x] = KIND == reads_early ? early : in[threadIdx.x];
    })",
                               R"(
parameters: {KIND: [right, reads_early]}
launch: {grid: 1, block: 256, dependent: true}
arguments:
  - {name: out, type: i32, role: out, count: 256}
  - {name: in, type: i32, role: in, count: 256}
)");
  CHECK(run.with("right").is_ok());
  CHECK(name_of(run.with("reads_early").outcome) == "wrong");
}

TEST_CASE("a reference that leaves an element unwritten is refused") {
  gpu_measurer();
  const auto tune_it = [] {
    tune_text("enum { right }; __global__ void k(int* out) { if (threadIdx.x > KIND) out[threadIdx.x] = 1; }", R"(
parameters: {KIND: [right]}
launch: {grid: 1, block: 32}
arguments: [{name: out, type: i32, role: out, count: 32}]
)");
  };
  CHECK_CONTAINS(error_of(tune_it), "out[0]");
}

}  // namespace memtune
