// Finds loops that only another thread can end. It needs no more of a function than its statements, so it also serves
// those that the rewriter cannot read.
#pragma once

#include <span>
#include <vector>

#include "ptx/statements.h"

namespace memtune {

// A function's statements, with its branches resolved.
struct FlowStep {
  PtxInstruction instruction;  // with no words for a label or a directive
  int target = -1;             // of a branch
};

std::vector<FlowStep> flow_steps(std::span<const PtxStatement> statements);

// Whether some loop reads the same global addresses in every round, and nothing but what it reads there can end it.
bool has_polling_loop(std::span<const FlowStep> steps);

}  // namespace memtune
