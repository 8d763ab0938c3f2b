// Puts names and text into generated C++ so that they stay names and text.
#pragma once

#include <string>
#include <string_view>

#include "expression/value.h"

namespace memtune {

bool is_cpp_keyword(std::string_view word);

// A space's name as a C++ one. It gains an underscore if C++ or a header's own code has a use for it.
std::string cpp_identifier(std::string_view name);

// One line, beginning with //.
std::string cpp_comment(std::string_view text);

std::string cpp_string(std::string_view text);

// A word is a string.
std::string cpp_literal(const Value& value);

}  // namespace memtune
