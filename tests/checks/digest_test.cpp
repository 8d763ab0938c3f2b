// The digest kernel itself, run on the host with a thread for each of a block's.
#include <atomic>
#include <barrier>
#include <random>
#include <thread>

#include "checks/buffer_rules.h"
#include "checks/digest_rules.h"
#include "checks/element_rules_on_host.h"
#include "compile/compile_pool.h"
#include "support/support.h"

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): CUDA's names
#undef __device__
#undef __global__
#undef __shared__
#define __device__
#define __global__
#define __shared__ static

namespace memtune {

struct HostIndex {
  unsigned x = 0;
};
constexpr HostIndex gridDim{2};
constexpr HostIndex blockDim{32};
inline HostIndex blockIdx;
inline thread_local HostIndex threadIdx;
inline std::barrier<> block_barrier(blockDim.x);

inline void __syncthreads() { block_barrier.arrive_and_wait(); }
template <typename Number>
void atomicAdd(Number* total, Number part) {
  std::atomic_ref(*total).fetch_add(part);
}

}  // namespace memtune

#include "checks/digest_kernel.cu"
#undef __device__
#undef __global__
#undef __shared__
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace memtune {
namespace {

constexpr std::int64_t digest_rows = 50;
constexpr std::int64_t digest_columns = 41;

// Each row is followed by one element of padding.
template <typename Element>
AnswerDigest answer_with(const std::function<Element(std::int64_t row, std::int64_t column)>& element,
                         Buffer output = {}) {
  output.type = std::is_integral_v<Element> ? ElementType::i32 : ElementType::f32;
  output.role = Role::out;
  output.extent = output.check_to = {1, digest_rows, digest_columns};
  output.pitch = digest_columns + 1;
  std::vector<Element> data(digest_rows * output.pitch);
  for (std::int64_t i = 0; i < std::ssize(data); ++i) data[i] = element(i / output.pitch, i % output.pitch);
  BufferView view = buffer_view(output, 0, {});
  view.data = reinterpret_cast<unsigned char*>(data.data());
  DigestSums sums{};
  for (blockIdx.x = 0; blockIdx.x < gridDim.x; ++blockIdx.x) {
    std::vector<std::jthread> threads;
    for (unsigned thread = 0; thread < blockDim.x; ++thread) {
      threads.emplace_back([&, thread] {
        threadIdx.x = thread;
        digest(view, may_round(output), &sums);
      });
    }
  }
  return {.outputs = {digest_of(output, sums)}};
}

// The sum of 100 random terms, or of those from `first` on.
float sum_at(std::int64_t row, std::int64_t column, int first = 0, bool backwards = false) {
  std::minstd_rand random(1 + 7919 * (100 * row + column));
  std::array<float, 100> terms{};
  for (float& term : terms) term = std::uniform_real_distribution<float>(-1, 1)(random);
  float sum = 0;
  for (int i = first; i < 100; ++i) sum += terms[backwards ? 99 - i : i];
  return sum;
}

}  // namespace

TEST_CASE("a digest of floats passes another order of addition, and fails a dropped term or one wrong element") {
  Buffer output;
  SUBCASE("with no tolerance") {}
  SUBCASE("with one") { output.tolerance = {.is_automatic = true}; }
  const AnswerDigest stored = answer_with<float>([](auto row, auto column) { return sum_at(row, column); }, output);
  const auto differs = [&](const std::function<float(std::int64_t, std::int64_t)>& element) {
    return change_between(stored, answer_with(element, output)).has_value();
  };
  CHECK(stored.outputs[0].norm == doctest::Approx(std::sqrt(digest_rows * digest_columns * 100.0 / 3)).epsilon(0.1));
  CHECK_FALSE(differs([](auto row, auto column) { return sum_at(row, column, 0, true); }));
  CHECK_FALSE(differs([](auto row, auto column) { return column == digest_columns ? NAN : sum_at(row, column); }));
  CHECK(differs([](auto row, auto column) { return sum_at(row, column, 1); }));
  CHECK(differs([](auto row, auto column) { return sum_at(row ^ 1, column); }));
  CHECK(differs([](auto row, auto column) { return sum_at(row, column) + (row == 49 && column == 40 ? 1.0F : 0.0F); }));
  CHECK(differs([](auto row, auto column) { return row == 7 && column == 7 ? NAN : sum_at(row, column); }));
}

TEST_CASE("a digest of integers is exact, and minds their order unless the output is unordered") {
  const auto ascending = [](auto row, auto column) { return static_cast<int>(100 * row + column); };
  const auto descending = [](auto row, auto column) {
    return static_cast<int>(100 * row + digest_columns - 1 - column);
  };
  const auto one_is_off = [&](auto row, auto column) { return ascending(row, column) + (row == 3 && column == 3); };
  CHECK(change_between(answer_with<int>(ascending), answer_with<int>(descending)));
  const Buffer unordered{.is_unordered = true};
  CHECK_FALSE(change_between(answer_with<int>(ascending, unordered), answer_with<int>(descending, unordered)));
  CHECK(change_between(answer_with<int>(ascending, unordered), answer_with<int>(one_is_off, unordered)));
}

TEST_CASE("the digest kernel compiles, and takes the arguments that it is given") {
  const TempFolder cache;
  const Compiled compiled = CompilePool(cache.path()).submit(digest_kernel_build(), "sm_75").get();
  REQUIRE_MESSAGE(compiled.is_ok(), compiled.log);
  CHECK((compiled.kernels.at(0).parameter_sizes == std::vector<int>{sizeof(BufferView), sizeof(bool), sizeof(void*)}));
}

}  // namespace memtune
