// Which numbers of the recorded launches are the entries of the space's problem.
#pragma once

#include "capture/launch_plan.h"

namespace memtune {

struct CapturedEntry {
  std::string name;
  std::vector<std::int64_t> values;  // in each call
  bool is_followed = false;          // by the launch, or by a buffer's count

  bool is_constant() const;
};

struct CapturedProblem {
  std::vector<CapturedEntry> entries;
  std::vector<Expression> counts;  // of the buffers
  // Pairs of sizes that were equal in every call, so that an expression may have the one where the other is meant.
  std::vector<std::pair<std::string, std::string>> equal_sizes;

  bool has_entry(const std::string& name) const;
  // From the space's own folder. It names the entries that differ between the calls in braces.
  std::string data_folder() const;
};

// The calls are alike but for their integers, their grids and their buffers' counts.
CapturedProblem captured_problem(const CapturedKernel& kernel, std::span<const CapturedCall> calls,
                                 const SizeRelations& sizes, const LaunchPlan& plan);

// Whether one space can hold both.
bool are_alike(const CapturedCall& a, const CapturedCall& b);

}  // namespace memtune
