// Fits a source as people keep it, with a main() and hand-picked constants, for NVRTC and for generated headers.
// Lines keep their numbers.
#pragma once

#include <set>
#include <string>

#include "source/source.h"

namespace memtune {

// Blanks what device code cannot reach: host functions, host variables, the types that only they use, and the headers
// of host libraries. `wanted` holds the names that the space file uses.
void remove_host_code(Source& source, const std::set<std::string>& wanted);

// Blanks `#define TILE 32` and `const int TILE = 32;` for each of `macros`, so that the tuner's value holds.
void remove_fixed_values(Source& source, const std::set<std::string>& macros);

}  // namespace memtune
