// Parsing CUB or cooperative groups takes a second, and loading them precompiled a fifth of that.
#pragma once

#include "compile/compiler_output.h"

namespace memtune {

// Compiles `prefix` and then `text`, as run_nvrtc would. The prefix is what no parameter changes. It is precompiled the
// first time, for later calls with the same prefix and options. NVRTC can load a precompiled header only in the process
// that made it, so each worker has its own.
CompilerOutput run_nvrtc_precompiling(const std::string& prefix, const std::string& text,
                                      const std::vector<std::string>& name_expressions,
                                      const std::vector<std::string>& options);

}  // namespace memtune
