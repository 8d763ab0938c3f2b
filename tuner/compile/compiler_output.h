#pragma once

#include <string>
#include <vector>

#include "base/files.h"

namespace memtune {

struct CompilerOutput {
  std::string ptx;    // empty if the compile failed
  std::string cubin;  // empty too for a target such as compute_90
  std::string log;
  std::vector<std::string> symbols;  // of the entries that were asked for
  std::string compiler;              // such as "nvcc 13.0.88"
  std::vector<Path> files_read;      // other than the source's own and, for NVRTC, the toolkit's
  bool may_be_cached = true;         // false if something may have decided it that is not known

  bool is_ok() const { return !ptx.empty(); }
};

// The version that PTX names in its opening comment, such as "13.0.88".
std::string compiler_version_in(std::string_view ptx);

}  // namespace memtune
