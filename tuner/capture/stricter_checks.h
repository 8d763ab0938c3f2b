// A program's own data can pass a wrong variant. Once the baseline has reproduced the program's answer it can be the
// judge in its place, and so on data that shows more.
#pragma once

#include "capture/captured_call.h"

namespace memtune {

// An output that the launch writes in part and never reads may already hold much of the answer, and a variant that
// skips that much would pass. Such a buffer is poisoned instead. Nothing if the call has none.
std::optional<CapturedCall> with_poisoned_outputs(CapturedCall call);

// Where an input is one value nearly throughout, a variant that reads the wrong element gets the right answer. Such a
// buffer is filled at random instead. Nothing if the call has none that may be.
std::optional<CapturedCall> with_varied_inputs(CapturedCall call);

// The names of the inputs of that kind that the call still has, where they could hide a mistake.
std::vector<std::string> uniform_inputs(const CapturedCall& call);

}  // namespace memtune
