// The `arguments` of the space file that `memtune capture` writes.
#pragma once

#include "capture/captured_problem.h"

namespace memtune {

std::string argument_text(const CapturedKernel& kernel, std::span<const CapturedCall> calls, const SizeRelations& sizes,
                          const CapturedProblem& problem);

// Quoted where YAML would take a part of it for its own.
std::string yaml_of(const Expression& expression);

}  // namespace memtune
