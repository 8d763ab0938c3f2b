// Copies of one source, each in a namespace and with macros of its own, that share a translation unit.
#pragma once

#include "source/source.h"

namespace memtune {

// Includes the source's system headers, and declares what an instance imports. It must come, outside any namespace,
// before the first instance.
std::string instance_prologue(const Source& source);

// The source inside a namespace, with `macros` defined. Its names mean what they would outside one, and afterwards
// every macro is as it was. Nothing in it has C linkage.
std::string instance_of(const Source& source, std::span<const Macro> macros, const std::string& name_space);

}  // namespace memtune
