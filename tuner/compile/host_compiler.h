// What the host compiler behind nvcc gives a source, and NVRTC does not.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "space/call.h"

namespace memtune {

struct HostCompiler {
  std::set<std::string> macros;  // that are defined before the first line
  std::vector<Path> include_folders;
};

// With the build's options. It is asked once in a process, and is empty where nvcc or that compiler is missing.
const HostCompiler& host_compiler(const Build& build, const std::string& target);

}  // namespace memtune
