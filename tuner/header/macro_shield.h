// A program may have a macro of any name, such as `rows`, `T` or `min`, where it includes a header.
#pragma once

#include <string>

namespace memtune {

struct MacroShield {
  std::string opening;  // the code's includes, and directives that put away every macro that it could meet
  std::string code;     // without its includes
  std::string closing;  // brings the macros back
};

MacroShield shield_from_macros(std::string_view code);

}  // namespace memtune
