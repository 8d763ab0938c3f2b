// A space's compiler options, and the target that a build is compiled for.
#pragma once

#include "space/call.h"

namespace memtune {

// Whether it is such as sm_90a or sm_100f.
bool has_letter(std::string_view target);

// Throws for an option that memtune cannot honour.
void check_options(const std::vector<std::string>& options);

// Throws unless it is one that the toolkit knows: sm_90 or sm_90a, or compute_90 for PTX alone.
void check_architecture(const std::string& architecture);

// The architecture, with the `a` or `f` that the build's options or its source ask for.
std::string target_for(const Build& build, const std::string& architecture);

// With `a`, which adds the instructions that this one architecture has. Unchanged if it has none, or a letter already.
std::string specific_target(const std::string& architecture);

// Each leaves out what only the other compiler knows, and adds the target.
std::vector<std::string> nvrtc_options(const Build& build, const std::string& target);
std::vector<std::string> nvcc_options(const Build& build, const std::string& target);

}  // namespace memtune
