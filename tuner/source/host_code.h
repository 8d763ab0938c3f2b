// Cuts a source as people keep it, with a main(), down to what NVRTC compiles quickly. It goes by names, and can cut
// too much, so nothing that is stored comes from such a text. Lines keep their numbers.
//
// The fingerprints in results of format 1 are hashes of what the last two functions leave, so that must not change.
#pragma once

#include <set>
#include <string>

#include "source/source.h"

namespace memtune {

// Sets Source::written_by_host and read_by_host, while the host code is still there.
void note_host_accesses(Source& source);

// Blanks the kernels that neither `wanted` nor the rest of the text names.
void remove_other_kernels(Source& source, const std::set<std::string>& wanted);

// Blanks each #include of one of `headers`.
void remove_includes(Source& source, const std::set<std::string>& headers);

// Blanks what device code cannot reach: host functions, host variables, the types that only they use, and the headers
// of host libraries. `wanted` holds the names that the space file uses.
void remove_host_code(Source& source, const std::set<std::string>& wanted);

// Blanks `#define TILE 32` and `const int TILE = 32;` for each of `macros`. Only those fingerprints need it.
void remove_fixed_values(Source& source, const std::set<std::string>& macros);

}  // namespace memtune
