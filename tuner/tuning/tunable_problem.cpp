#include "tuning/tunable_problem.h"

#include "base/error.h"
#include "base/text.h"
#include "formats/catalog.h"
#include "space/larger_sizes.h"

namespace memtune {

VariantSet variants_to_tune(const Workload& workload, const Config& pinned) {
  VariantSet variants = workload.variants(pinned);
  if (!variants.empty()) return variants;
  // The culprit is the first constraint that leaves nothing.
  std::vector<Expression> constraints;
  for (const Expression& constraint : workload.space().constraints) {
    constraints.push_back(substitute(constraint, workload.scope()));
    try {
      if (!VariantSet(workload.axes(pinned), constraints).empty()) continue;
    } catch (const Error&) {
      continue;  // A later constraint guards this one.
    }
    throw input_error("{}: no variant is left after the constraint '{}' at {}", constraint.origin().str(),
                      excerpt(to_string(constraint), 100), to_string(workload.problem().with(pinned)));
  }
  throw input_error("{}: no variant meets the constraints", workload.space().path.string());
}

void check_index_width(const Workload& workload) {
  if (is_builtin(workload.space()) || !is_past_narrow_indices(workload)) return;
  throw input_error(
      "{}: at {} a buffer has 2^31 elements or more, which a 32-bit index cannot reach; if the kernel is written for "
      "that, add 'wide_indices: true'",
      workload.space().path.string(), to_string(workload.problem()));
}

}  // namespace memtune
