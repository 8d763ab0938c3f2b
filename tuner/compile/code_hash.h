#pragma once

#include "ptx/module.h"
#include "space/call.h"

namespace memtune {

// A hash of a kernel's machine code and of all that it refers to, in which no name counts. `reached` is the kernel and
// then what it refers to.
std::string code_hash_of(std::span<const PtxDeclaration* const> reached, std::string_view cubin, const Build& build);

}  // namespace memtune
