// Compiles for the search: by NVRTC, on a text without host code, with several variants in one program.
#pragma once

#include <span>

#include "compile/compiler_output.h"
#include "space/call.h"

namespace memtune {

// The builds share their source, defines and options, and their macros are what macros_for_text gives. The symbols are
// those of all their entries, in order. `includes` are lines that come before the source.
CompilerOutput compile_shortcuts(std::span<const Build> builds, const std::string& target, const std::string& includes);

}  // namespace memtune
