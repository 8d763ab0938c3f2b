// A constant's value may have #if lines in it, and so be written once in each branch.
#pragma once

#include "source/definitions.h"

namespace memtune {

// The definition of `name` in `code`, with the extent that can be replaced whichever branch is taken. `directives` are
// all those of the text. Throws if there is no such extent.
Definition with_whole_value(Definition definition, std::string_view name, Code code,
                            std::span<const CppToken> directives);

}  // namespace memtune
