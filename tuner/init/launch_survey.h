// What the way that a source launches a kernel adds to its survey.
#pragma once

#include "init/kernel_survey.h"

namespace memtune {

// Sets the survey's launch, notes which knobs shape it, and gives the template's knobs the values that it states.
// `outline` has the host's code too.
void survey_launch(KernelSurvey& survey, const Outline& outline, const SourceConstants& constants,
                   const Declaration& kernel, std::span<const CppType> parameters);

}  // namespace memtune
