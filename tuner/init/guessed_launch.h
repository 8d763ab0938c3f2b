// The parameters and the launch that `memtune init` guesses for a kernel.
#pragma once

#include "init/guessed_problem.h"

namespace memtune {

struct GuessedParameter {
  Knob knob;
  std::vector<std::string> values;
  bool is_tunable = false;  // otherwise it is only mentioned
};

struct GuessedLaunch {
  std::vector<GuessedParameter> parameters;  // the source's, and those that only shape the launch
  std::vector<std::string> grid;             // as expressions, one for each of the problem's axes
  std::vector<std::string> block;
  std::string shared_bytes;
  std::vector<std::string> constraints;
  bool is_from_source = true;  // the grid and the block both
};

GuessedLaunch guess_launch(const KernelSurvey& survey, const GuessedProblem& problem);

}  // namespace memtune
