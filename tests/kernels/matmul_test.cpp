#include "kernels/cpu_check.h"

namespace memtune {
namespace {

Bindings product(std::int64_t m, std::int64_t n, std::int64_t k, std::int64_t padding = 0) {
  return {
      {"m", m}, {"n", n}, {"k", k}, {"a_pitch", k + padding}, {"b_pitch", n + padding}, {"c_pitch", n + 5 * padding}};
}

}  // namespace

TEST_CASE("matmul is right on ragged, pitched and skinny matrices") {
  CHECK(first_fault({.space = "matmul",
                     .problems = {product(1, 1, 1), product(3, 5, 331, 3), product(330, 7, 5), product(5, 268, 32),
                                  product(83, 69, 41, 3)},
                     .tuned_at = {product(3200, 1600, 1600), product(50000, 50000, 50000), product(8, 8, 100000)},
                     .variants = 16,
                     .including = {{{"walk", "rows"}},
                                   {{"thread_m", 20}, {"warps_m", 2}, {"warps_n", 2}, {"stages", 4}, {"vec", 4}},
                                   {{"thread_m", 10}, {"sweep", "cols"}, {"dependent", 2}},
                                   {{"walk", "lines"}, {"thread_n", 8}},
                                   {{"operands", "shared"}, {"stages", 1}}}}) == "");
}

}  // namespace memtune
