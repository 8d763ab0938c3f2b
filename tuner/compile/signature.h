#pragma once

#include <optional>
#include <string>

#include "compile/compiled.h"
#include "space/workload.h"

namespace memtune {

bool host_must_fill(const Source& source, const ModuleVariable& variable);

// How the arguments that the space passes disagree with the compiled kernels' parameters and variables, if they do.
std::optional<std::string> signature_mismatch(const Workload& workload, const Build& build, const Call& call,
                                              const Compiled& compiled);

}  // namespace memtune
