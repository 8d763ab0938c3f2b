#pragma once

#include "compile/compiler_output.h"

namespace memtune {

// Compiles `text`, which may include the stand-ins for the standard headers. Quoted includes are looked for beside
// `file_name`, which by default is where no file can be, and so never in the working directory.
CompilerOutput run_nvrtc(const std::string& text, const std::vector<std::string>& name_expressions,
                         const std::vector<std::string>& options, const std::string& file_name = "/dev/null/the space");

}  // namespace memtune
