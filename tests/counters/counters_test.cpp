#include "device/counters.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

#include "support/support.h"

namespace memtune {
namespace {

// These cases are a program of their own, so that CTest can report them as skipped.
void need_cupti() {
  if (has_cupti()) return;
  std::puts("skipped: CUPTI is not installed");
  std::exit(77);
}

}  // namespace

TEST_CASE("CUPTI accepts the counters' metrics for every family of chips") {
  need_cupti();
  for (const std::string chip : {"TU102", "GA100", "AD102", "GH100", "GB100", "GB202"}) {
    const std::vector<std::string> metrics = counter_metrics(chip);
    CHECK(metrics.size() == counter_fields.size());
    CHECK(std::ranges::count(metrics, chip == "GB202" ? "dram__bytes_op_read.sum" : "dram__bytes_read.sum") == 1);
  }
  CHECK_CONTAINS(error_of([] { counter_metrics("no such chip"); }), "cuptiProfilerHostInitialize gave CUPTI_ERROR");
}

TEST_CASE("a chip that has no DRAM of its own keeps its other counters") {
  need_cupti();
  const std::vector<std::string> metrics = counter_metrics("GB20B");
  CHECK(std::ranges::none_of(metrics, [](const std::string& metric) { return metric.starts_with("dram"); }));
  CHECK(std::ranges::count(metrics, "smsp__inst_executed.sum") == 1);
}

}  // namespace memtune
