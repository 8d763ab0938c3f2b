// Finds where a source declares a name with its value, as a kernel sees that name. Every branch of an #if that
// is in the outline counts.
#pragma once

#include "source/cpp_declarations.h"

namespace memtune {

struct Definition {
  std::string_view value;  // a view of the text; empty, at its place, if none is written
  std::string before;      // what must then come before one
  bool decides_the_type = true;
  bool is_seen_by_kernel = false;  // false where it can reach a kernel only through other code
  std::string after = {};          // what `value` has swallowed, such as the ; in each branch of an #if
};

// The constants, enumerators or aliases called `name` that the kernels use. Throws if it cannot be told which.
std::vector<Definition> constant_definitions(const Outline& outline, std::string_view name,
                                             std::span<const Declaration* const> kernels);

// Throws if `tuned` has a kernel's own definition that an #if may leave out, and another value from outside that other
// device code uses. Where the branch is taken, tuning that one would change what the kernel never sees.
void refuse_doubtful_hiding(const Outline& outline, const Declaration& kernel, std::string_view name,
                            std::span<const Definition> tuned);

bool is_in_host_function(const Outline& outline, const char* place);

// Whether that token names a new variable or parameter, so that a macro would spoil the declaration.
bool declares_variable_at(Code code, std::size_t position);

}  // namespace memtune
