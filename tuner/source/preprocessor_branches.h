// What can be told of the branches of an #if, and of the macros that they define, without running the preprocessor.
#pragma once

#include "source/definitions.h"

namespace memtune {

// The #define lines of `name` that are in force in the kernels, or else those that an #undef has ended. One that
// only adjusts an earlier value, such as by limiting it, is not among them.
std::vector<Definition> macro_definitions(const Outline& outline, std::string_view name,
                                          std::span<const Declaration* const> kernels);

// Whether some of these definitions of `name` come before `use`, and yet a choice of branches that includes `use`
// leaves them all out.
bool may_all_be_skipped(const Outline& outline, std::string_view name, std::span<const Definition> definitions,
                        const char* use);

}  // namespace memtune
