// Finds where a source gives a name its value, as a kernel sees that name. The preprocessor is not run, so every branch
// of an #if counts.
#pragma once

#include "source/cpp_declarations.h"

namespace memtune {

struct Definition {
  std::string_view value;  // a view of the text; empty, at its place, if none is written
  std::string before;      // what must then come before one
  bool decides_the_type = true;
  bool is_certain = true;  // false in a branch that may not be taken
};

// The #define lines of `name` that are in force in the kernels.
std::vector<Definition> macro_definitions(const Outline& outline, std::string_view name,
                                          std::span<const Declaration* const> kernels);

// The constants, enumerators or aliases called `name` that the kernels use. Throws if it cannot be told which.
std::vector<Definition> constant_definitions(const Outline& outline, std::string_view name,
                                             std::span<const Declaration* const> kernels);

// Whether a place lies in a branch that is left out because one of `macros` is defined, as after `#ifndef
// kernel_tuner`.
bool is_left_out(const Outline& outline, const char* place, const std::set<std::string>& macros);

// Whether a variable or a parameter has this name, so that a macro would spoil its declaration.
bool is_declared_as_variable(const Outline& outline, std::string_view name, const std::set<std::string>& macros);

}  // namespace memtune
