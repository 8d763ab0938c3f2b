// Compiles a header's variants for architectures on which they were not tuned. No such code was verified, so variants
// that differ only in their entries share a program, which saves most of the time.
#pragma once

#include "header/device_code.h"

namespace memtune {

// The cubin of a build that was compiled alone, and its PTX.
ModuleImages images_of(const CompilePool& pool, const Compiled& compiled, const Build& build);

struct PortableBuild {
  const Build* build = nullptr;
  std::vector<std::string> targets;  // it takes the first of these that it compiles for
  std::optional<Image> image;
  std::string error;  // at the first target
};

void compile_portably(CompilePool& pool, std::span<PortableBuild> builds);

}  // namespace memtune
