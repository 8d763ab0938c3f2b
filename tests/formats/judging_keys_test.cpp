// The keys that say what counts as the right answer.
#include "support/space_text.h"

namespace memtune {
namespace {

Buffer output_with(const std::string& fields) {
  return workload_from(edited(scale_space, "type: f32, role: out", "role: out, " + fields)).buffers()[0];
}

std::string with_checker(const std::string& fields) {
  return scale_space + "checker: {entry: judge, launch: {grid: 1, block: 32}, " + fields + "}\n";
}

}  // namespace

TEST_CASE("a tolerance may be automatic, a part of the signal, or a number of steps") {
  CHECK(output_with("type: f32, tolerance: auto").tolerance->is_automatic);
  CHECK(output_with("type: f16, tolerance: {of_signal: 1e-3}").tolerance->of_signal == 1e-3);
  CHECK(output_with("type: __nv_fp8_e4m3, tolerance: {ulps: 1}").tolerance->ulps == 1);
  CHECK(output_with("type: i8, tolerance: {ulps: 2}").tolerance->ulps == 2);
  CHECK_CONTAINS(error_of([] { output_with("type: i8, tolerance: 0.5"); }), "{ulps: N}");
  CHECK_CONTAINS(error_of([] { output_with("type: f32, tolerance: {ulps: -1}"); }), "negative");
}

TEST_CASE("an output may be in any order, but then has no box") {
  CHECK(output_with("type: f32, order: any").is_unordered);
  CHECK_FALSE(output_with("type: f32, order: fixed").is_unordered);
  CHECK_CONTAINS(error_of([] { output_with("type: f32, order: any, check: {from: [1]}"); }), "'check' does not apply");
}

TEST_CASE("a check kernel gets its count of mistakes, and then the buffers that it names") {
  const Workload workload = workload_from(with_checker("arguments: [out, out.expected, in, n]"));
  const Call call = workload.call(*workload.space().checker, *workload.baseline());
  std::vector<int> buffers;
  for (const Operand& operand : call.launches.at(0).operands) buffers.push_back(operand.buffer);
  CHECK(buffers == std::vector{6, 0, 2, 1, -1});
  CHECK(workload.buffers()[0].is_left_to_checker);
  CHECK_FALSE(workload_from(with_checker("arguments: [out], outputs: []")).buffers()[0].is_left_to_checker);
  const auto error_with = [](const std::string& fields) {
    return error_of([&] { workload_from(with_checker(fields)); });
  };
  CHECK_CONTAINS(error_with("arguments: [in.expected]"), "only an output");
  CHECK_CONTAINS(error_with("arguments: [out.before]"), "only an inout");
  CHECK_CONTAINS(error_with("arguments: [out.expectd]"), "did you mean 'expected'");
  CHECK_CONTAINS(error_with("arguments: [in], outputs: [out]"), "not an output among");
}

}  // namespace memtune
