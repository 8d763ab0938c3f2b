// What can be told of the branches of an #if, and of the macros that they define, without running the preprocessor.
#pragma once

#include "source/definitions.h"

namespace memtune {

// The #define lines of `name` that are in force in the kernels, or else those that an #undef has ended.
std::vector<Definition> macro_definitions(const Outline& outline, std::string_view name,
                                          std::span<const Declaration* const> kernels);

// Whether a place lies in a branch that is left out because one of `macros` is defined, as after `#ifndef
// kernel_tuner`. With `others_are_undefined`, also after `#ifdef STANDALONE` where the source never defines that.
bool is_left_out(const Outline& outline, const char* place, const std::set<std::string>& macros,
                 bool others_are_undefined = false);

}  // namespace memtune
