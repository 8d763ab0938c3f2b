#include "measure/measurer.h"

#include <algorithm>

#include "base/error.h"

namespace memtune {

Oracle oracle_of(const Space& space) {
  bool has_outputs = false;
  bool all_from_files = true;
  for (const Argument& argument : space.arguments) {
    if (!argument.is_buffer() || !is_output(argument.role)) continue;
    has_outputs = true;
    all_from_files = all_from_files && argument.has_stated_answer();
  }
  if (!has_outputs) {
    throw input_error("{}: no argument has the role out or inout, so there is nothing to verify", space.path.string());
  }
  return all_from_files ? Oracle::file : space.reference ? Oracle::reference : Oracle::baseline;
}

std::optional<std::string> reason_unrunnable(const Workload& workload, const Config& config) {
  try {
    const Call call = workload.call(workload.space().kernel, config);
    if (std::ranges::none_of(call.launches, [](const Launch& launch) { return launch.zeroes < 0; }))
      return "no step launches a kernel";
    return exceeded_limit(call, workload.gpu());
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace memtune
