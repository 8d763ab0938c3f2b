// The counts, values, fills and tolerances that `memtune init` guesses for a kernel's arguments.
#pragma once

#include "init/guessed_launch.h"

namespace memtune {

// The lines of a space file's `arguments`.
std::string guessed_arguments(const KernelSurvey& survey, const GuessedProblem& problem, const GuessedLaunch& launch);

}  // namespace memtune
