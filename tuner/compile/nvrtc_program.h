#pragma once

#include "compile/compiler_output.h"

namespace memtune {

// Where no file can be.
constexpr const char* no_file_name = "/dev/null/the space";

// Compiles `text`, which may include the stand-ins for the standard headers. Quoted includes are looked for beside
// `file_name`, and so by default never in the working directory.
CompilerOutput run_nvrtc(const std::string& text, const std::vector<std::string>& name_expressions,
                         const std::vector<std::string>& options, const std::string& file_name = no_file_name);

// The same for `prefix` and then `text`, laid out so that NVRTC can precompile the prefix.
CompilerOutput run_nvrtc_after(const std::string& prefix, const std::string& text,
                               const std::vector<std::string>& name_expressions,
                               const std::vector<std::string>& options);

}  // namespace memtune
