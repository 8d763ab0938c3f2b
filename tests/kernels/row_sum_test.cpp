#include "kernels/cpu_check.h"
#include "kernels/matrices.h"

namespace memtune {

TEST_CASE("row_sum is right for short, ragged and split rows") {
  for (const std::string dtype : {"i32", "f32", "f16"}) {
    CAPTURE(dtype);
    const Symbol staged("staged");
    CHECK(first_fault({.space = "row_sum",
                       .problems = matrices_of(dtype, {{1, 1}, {701, 3}, {41, 10}, {35, 32}, {5, 131}, {2, 9001}}),
                       .tuned_at = matrices_of(dtype, {{1048576, 10}, {8192, 8192}}),
                       .variants = 6,
                       .including = {{{"method", staged}, {"together", 4}, {"block", 128}, {"items", 1}},
                                     {{"method", staged}, {"together", 1}},
                                     {{"fill", 4}, {"load_bytes", 16}, {"items", 2}, {"block", 128}}}}) == "");
  }
}

TEST_CASE("row_sum splits a row only where that fills the GPU or keeps indices to 32 bits") {
  const auto launches = [](std::int64_t rows, std::int64_t cols, std::int64_t fill) {
    const Workload workload = workload_of("row_sum", {{"rows", rows}, {"cols", cols}});
    const Config config =
        workload.baseline()->with({{"method", Symbol("fitted")}, {"load_bytes", 16}, {"items", 4}, {"fill", fill}});
    REQUIRE(workload.allows(config));
    return workload.call(workload.space().kernel, config).launches;
  };
  CHECK(launches(8192, 8192, 2).size() == 1);
  CHECK(launches(1, 1000, 2).size() == 1);
  CHECK(launches(1, 1 << 24, 2).size() == 2);
  CHECK(launches(1, 1 << 24, 0).size() == 1);
  CHECK(launches(1, std::int64_t{5} << 30, 0).front().grid == Extent{1, 5, 1});
}

TEST_CASE("row_sum spreads few rows over the GPU in small blocks") {
  const auto block_at = [](std::int64_t rows, std::int64_t cols) {
    const Workload workload = workload_of("row_sum", {{"rows", rows}, {"cols", cols}});
    const Config config =
        workload.baseline()->with({{"method", Symbol("fitted")}, {"load_bytes", 16}, {"items", 8}, {"block", 512}});
    REQUIRE(workload.allows(config));
    return workload.call(workload.space().kernel, config).launches.at(0).block;
  };
  CHECK(block_at(176, 3744) == Extent{128, 1, 1});
  CHECK(block_at(176, 37440) == Extent{512, 1, 1});
  CHECK(block_at(744, 749) == Extent{32, 4, 1});
  CHECK(block_at(744000, 749) == Extent{32, 16, 1});
  CHECK(block_at(744000, 32) == Extent{4, 128, 1});
  CHECK(block_at(3, 8) == Extent{1, 128, 1});
}

}  // namespace memtune
