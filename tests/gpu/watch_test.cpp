// Races and stray accesses that do not show by themselves, and right kernels that look like them.
#include "gpu/on_gpu.h"

namespace memtune {
namespace {

// out[i] = in[i] plus the sum of its block's inputs, by a kernel with a macro KIND. A plain kernel gives the answer.
// Each kind is confirmed, however slow it is.
std::map<std::string, Confirmation> confirm_block_sums(const std::string& kinds, const std::string& body) {
  gpu_measurer();
  const TempFolder folder;
  folder.write("k.cu", "#include <cuda_pipeline.h>\nenum { " + kinds + R"( };
    __device__ int table[4] = {0, 0, 0, 1};
    __global__ void plain(int* out, const int* in, int n) {
      const int i = blockIdx.x * 128 + threadIdx.x;
      int sum = 0;
      for (int k = blockIdx.x * 128; k < min(blockIdx.x * 128 + 128, n); ++k) sum += in[k];
      if (i < n) out[i] = in[i] + sum;
    }
    __global__ void k(int* out, const int* in, int n) {
      __shared__ int s[128];
      const int t = threadIdx.x;
      const int i = blockIdx.x * 128 + t;
      const int x = i < n ? in[i] : 0;
      int in_warp = x;
      for (int d = 16; d > 0; d /= 2) in_warp += __shfl_xor_sync(~0U, in_warp, d);
      int sum = 0;)" + body +
                           "\nif (i < n) out[i] = x + sum; }");
  const auto space = open_space(folder.write("k.yaml", "parameters: {KIND: [" + kinds + R"(]}
kernel: {source: k.cu, entry: k}
problem: {n: 1024}
launch: {grid: [ceil_div(n, 128)], block: 128}
arguments:
  - {name: out, type: i32, role: out, count: n}
  - {name: in, type: i32, role: in, count: n, fill: {range: [0, 1000]}}
  - {name: n, type: i32, value: n}
reference: {entry: plain, launch: {grid: [ceil_div(n, 128)], block: 128}}
)"));
  const Workload workload(space, make_problem(*space, {}), gpu_measurer().gpu());
  std::vector<Config> configs;
  for (const std::string_view kind : split(kinds, ',')) configs.push_back({{"KIND", Symbol(trimmed(kind))}});
  gpu_measurer().begin(workload, CacheMode::warm);
  std::map<std::string, Confirmation> confirmed;
  for (const Confirmation& each : gpu_measurer().confirm(configs))
    confirmed[to_string(each.trial.config.at("KIND"))] = each;
  return confirmed;
}

void check_all_serve_other_sizes(const std::map<std::string, Confirmation>& confirmed) {
  REQUIRE(confirmed.size() == 5);
  for (const auto& [kind, confirmation] : confirmed) {
    CHECK(confirmation.trial.detail == "");
    CHECK(confirmation.restriction.value_or("") == "");
    CHECK(confirmation.sizes.wrong_above.empty());
  }
}

}  // namespace

TEST_CASE("races that timing hides are made to strike") {
  const auto confirmed = confirm_block_sums("right, early_read, late_overwrite, lost_update", R"(
    // A pause that makes the warps' natural order a safe one.
    const auto pause = [](long long cycles) { for (const long long start = clock64(); clock64() - start < cycles;) {} };
    volatile int* shared = s;
    if (KIND == lost_update) {
      if (t == 0) shared[0] = 0;
      __syncthreads();
      pause(t / 32 * 1000);
      if (t % 32 == 0) shared[0] = shared[0] + in_warp;
      __syncthreads();
      sum = shared[0];
    } else {
      if (t % 32 == 0) shared[t / 32] = in_warp;
      if (KIND == early_read) pause(20000); else __syncthreads();
      sum = shared[0] + shared[1] + shared[2] + shared[3];
      if (KIND == late_overwrite) pause(200000); else __syncthreads();
      shared[t] = 0;
    })");
  CHECK(confirmed.at("right").trial.detail == "");
  for (const char* kind : {"early_read", "late_overwrite", "lost_update"})
    CHECK_CONTAINS(confirmed.at(kind).trial.detail, "it has a race");
}

TEST_CASE("warp-synchronous code, atomics and writes of one value are no races") {
  check_all_serve_other_sizes(confirm_block_sums("by_syncwarp, by_lock_step, by_atomics, same_value, counted", R"(
    volatile int* shared = s;
    if (KIND == by_syncwarp || KIND == by_lock_step) {
      shared[t] = x;
      __syncthreads();
      if (t < 32) {
        int part = shared[t] + shared[t + 32] + shared[t + 64] + shared[t + 96];
        for (int d = 16; d > 0; d /= 2) {
          shared[t] = part;
          if (KIND == by_syncwarp) __syncwarp();
          part += shared[t ^ d];
          if (KIND == by_syncwarp) __syncwarp();
        }
        shared[t] = part;
      }
      __syncthreads();
      sum = shared[0];
    } else {
      if (KIND == same_value || t == 0) s[0] = 0;
      if (KIND == counted) sum = __syncthreads_count(1) - 128; else __syncthreads();
      atomicAdd(s, x);
      __syncthreads();
      sum += s[0];
    })"));
}

TEST_CASE("background copies, named barriers, spinning and a module's own table are no faults") {
  check_all_serve_other_sizes(confirm_block_sums("copied, named, spinning, with_table, leaves_early", R"(
    volatile int* shared = s;
    if (KIND == copied) {
      if (i < n) __pipeline_memcpy_async(s + t, in + i, 4); else s[t] = 0;
      __pipeline_commit();
      __pipeline_wait_prior(0);
      __syncthreads();
      for (int j = 0; j < 128; ++j) sum += s[j];
    } else {
      if (t == 0) s[4] = 0;
      __syncthreads();
      if (t % 32 == 0) shared[t / 32] = KIND == with_table ? in_warp * (1 - table[n & 2]) : in_warp;
      if (KIND == named) {
        asm volatile("bar.sync 1, 128;" ::: "memory");
      } else if (KIND == spinning) {
        __threadfence_block();
        if (t % 32 == 0) atomicAdd(s + 4, 1);
        __syncwarp();
        while (shared[4] < 4) {}
      } else {
        if (KIND == leaves_early && i - t % 32 >= n) return;
        __syncthreads();
      }
      sum = shared[0] + shared[1] + shared[2] + shared[3];
    })"));
}

TEST_CASE("a fault that only the schedules bring out is put down to a race or to unwritten shared memory") {
  const auto confirmed = confirm_block_sums("unwritten_index", R"(
    volatile int* shared = s;
    if (t % 32 == 0) shared[t / 32] = in_warp;
    __syncthreads();
    // Only the watch leaves -1 there.
    const int far = shared[9] == -1 ? 1 << 20 : 0;
    sum = shared[far] + shared[1] + shared[2] + shared[3];
    __syncthreads();
    shared[t] = 0;)");
  CHECK(confirmed.at("unwritten_index").trial.outcome == Outcome::crashed);
  CHECK_CONTAINS(confirmed.at("unwritten_index").trial.detail, "reads shared memory that it has not written");
}

TEST_CASE("a kernel with a large frame and a recursion is watched without running out of stack") {
  const auto confirmed = confirm_block_sums("right", R"(
    struct Tree {
      static __device__ __noinline__ int sum(const int* values, int count) {
        return count == 1 ? *values : sum(values, count / 2) + sum(values + count / 2, count - count / 2);
      }
    };
    int own[1024];
    for (int j = 0; j < 1024; ++j) own[(j + t) % 1024] = j < 128 && i - t + j < n ? in[i - t + j] : 0;
    // Never true, so that the kernel itself needs no more than its frame.
    if (x < 0) sum = Tree::sum(own, n);
    for (int j = 0; j < 128; ++j) sum += own[(j + t) % 1024];)");
  CHECK(confirmed.at("right").trial.detail == "");
  CHECK(confirmed.at("right").restriction.value_or("") == "");
}

TEST_CASE("a read outside a buffer is found though its value is dropped, and does not fault") {
  const auto confirmed = confirm_block_sums("right, before, after, copy_after", R"(
    const volatile int* input = in;
    if (KIND == before && i == 0) (void)(input[-1] + 0);
    if (KIND == after && i == 0) (void)(input[n] + 0);
    if (KIND == copy_after && i == 0) {
      __pipeline_memcpy_async(s + 9, in + n + 2, 4);
      __pipeline_commit();
      __pipeline_wait_prior(0);
    }
    if (t % 32 == 0) s[t / 32] = in_warp;
    __syncthreads();
    sum = s[0] + s[1] + s[2] + s[3];)");
  CHECK(confirmed.at("right").trial.detail == "");
  CHECK(confirmed.at("before").trial.detail == "reads before the start of 'in', at index -1");
  CHECK(confirmed.at("after").trial.detail == "reads past the end of 'in', at index 1024 of 1024");
  CHECK(confirmed.at("copy_after").trial.detail == "reads past the end of 'in', at index 1026 of 1024");
}

TEST_CASE("a stray access is named though other threads count on the one that made it") {
  const auto confirmed = confirm_block_sums("at_barriers, spinning, in_other_blocks, for_an_index", R"(
    const volatile int* input = in;
    volatile int* shared = s;
    volatile int* flag = KIND == in_other_blocks ? table : s;
    if (t == 0) shared[0] = 0, shared[1] = 1 << 20;
    __syncthreads();
    if (KIND == in_other_blocks ? i == 0 : t == 0) {
      (void)(input[-1] + 0);
      shared[1] = 2;
      *flag = 1;
    }
    const long long start = clock64();
    if (KIND == for_an_index) {
      __syncthreads();
      (void)(shared[shared[1]] + 0);
    }
    while (KIND == at_barriers ? __syncthreads_and(*flag == 0) : *flag == 0) {
      if (clock64() - start < 2000000000) continue;
      // The watch has not ended the wait. This lower address would be the one that is named.
      (void)(input[-2] + 0);
      break;
    }
    __syncthreads();
    if (t % 32 == 0) s[t / 32] = in_warp;
    __syncthreads();
    sum = s[0] + s[1] + s[2] + s[3];)");
  REQUIRE(confirmed.size() == 4);
  for (const auto& [kind, confirmation] : confirmed)
    CHECK_CONTAINS(confirmation.trial.detail, "reads before the start of 'in', at index -1");
}

}  // namespace memtune
