// Compiles the file as written, in a translation unit of its own, with nothing changed but the tuned values.
#pragma once

#include "compile/compiler_output.h"
#include "space/call.h"

namespace memtune {

// By the build's compiler. NVRTC stands in for nvcc where there is none, and for a source that only NVRTC takes, such
// as one whose device functions are not marked. `scratch_folder` is made and removed. `includes` are lines that come
// before the source.
CompilerOutput compile_exactly(const Build& build, const std::string& target, const Path& scratch_folder,
                               const std::string& includes);

struct NvccReply {
  bool is_ok = false;
  std::string log;
  bool is_repeatable = true;  // false for a failure that may not happen next time
};

// In that folder, with the build's options.
NvccReply run_nvcc(const Build& build, const std::string& target, const Path& folder,
                   const std::vector<std::string>& arguments);

}  // namespace memtune
