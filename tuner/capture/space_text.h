// The space file that `memtune capture` writes.
#pragma once

#include "capture/launch_plan.h"

namespace memtune {

struct CapturedSpace {
  std::string text;
  std::vector<Problem> problems;   // one for each call
  std::vector<Path> data_folders;  // likewise, from the space's own
};

struct SpaceOrigin {
  std::string name;
  std::string heading;  // for its first comment
  Path folder;          // in which the file will lie
};

// The calls are alike but for their integers, their grids and their buffers' counts.
CapturedSpace captured_space(const SpaceOrigin& origin, const CapturedKernel& kernel,
                             std::span<const CapturedCall> calls, const SizeRelations& sizes, const LaunchPlan& plan);

// A space with that kernel and its knobs, but no arguments of its own. It serves to compile the baseline.
std::string space_to_compile(const CapturedKernel& kernel, const Path& folder);

}  // namespace memtune
