// Copies of one source, each in a namespace and with macros of its own, that share a translation unit. In a namespace
// some names mean something else, so this serves the search only, which holds it to exact builds.
#pragma once

#include "source/source.h"

namespace memtune {

// Includes the source's system headers. It must come, outside any namespace, before the first instance.
std::string instance_prologue(const Source& source);

// The source inside a namespace, with `macros` defined. Afterwards every macro is as it was. Nothing in it has C
// linkage.
std::string instance_of(const Source& source, std::span<const Macro> macros, const std::string& name_space);

}  // namespace memtune
