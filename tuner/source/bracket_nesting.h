// How deep each token lies in brackets, in a text whose #if lines have not been decided.
#pragma once

#include <span>
#include <vector>

#include "source/cpp_tokens.h"

namespace memtune {

struct CodeToken : CppToken {
  int depth = 0;  // the brackets around it; a bracket is outside its own pair

  bool is_word() const { return kind == Kind::word; }
};

struct NestedCode {
  std::vector<CodeToken> code;  // without the directives
  bool is_paired = true;
};

// A branch that no compiler takes, such as that of an `#if 0`, may leave a bracket open. So if the brackets do not pair
// up as they stand, those with no partner under their own condition are left out.
NestedCode nest_by_brackets(std::span<const CppToken> tokens);

}  // namespace memtune
