#pragma once

#include <optional>

#include "compile/compiled.h"
#include "ptx/module.h"
#include "space/call.h"

namespace memtune {

// What the PTX, the cubin and the mangled name say of one kernel. Nothing if the symbol is not a kernel's.
std::optional<CompiledKernel> describe_kernel(const PtxModule& ptx, std::string_view cubin, const std::string& symbol,
                                              const Build& build);

}  // namespace memtune
