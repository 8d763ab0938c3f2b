// The space file that `memtune init` writes.
#pragma once

#include <string>

#include "init/kernel_survey.h"

namespace memtune {

// Commented YAML that is valid as it stands. Each guess is on a line marked CHECK. The paths are written as given.
std::string starting_space(const KernelSurvey& survey, const Path& source, std::span<const Path> include_paths);

}  // namespace memtune
