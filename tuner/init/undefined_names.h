// The names that a source uses as macros and leaves for its builder to define.
#pragma once

#include <string>
#include <vector>

#include "source/cpp_declarations.h"

namespace memtune {

struct UndefinedName {
  std::string name;
  bool is_type = false;
  bool is_only_tested = false;  // by #if
};

// In the order of first use. It goes by how a name is used, since the source cannot be compiled without them.
std::vector<UndefinedName> undefined_names(const Outline& outline);

// Whether C++, CUDA or their libraries give this name.
bool is_provided_name(std::string_view name);

}  // namespace memtune
