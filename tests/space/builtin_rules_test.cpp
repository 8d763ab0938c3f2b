// What the built-ins' rules about speed leave to a search, and so to a header.
#include "space/problem.h"
#include "support/support.h"

namespace memtune {
namespace {

bool tries_column_sum(std::int64_t rows, std::int64_t cols, std::int64_t vec, std::int64_t lanes) {
  const Workload workload = workload_of("column_sum", {{"rows", rows}, {"cols", cols}, {"dtype", Symbol("f32")}});
  const Config tiles{{"method", Symbol("packed")}, {"vec", vec}, {"items", 4}, {"lanes", lanes}, {"block", 1024}};
  return workload.variants({}).find(workload.baseline().value().with(tiles)).has_value();
}

TEST_CASE("few blocks are passed over for a wide column sum, and kept for a tall one that may have no scratch") {
  CHECK(tries_column_sum(37, 1'000'000, 4, 1024));
  CHECK_FALSE(tries_column_sum(37, 100'000, 4, 1024));
  CHECK(tries_column_sum(65'536, 256, 4, 1024));
}

}  // namespace
}  // namespace memtune
