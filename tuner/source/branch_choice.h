// Which branches of its #if lines a compiler will take, as far as the source itself tells.
#pragma once

#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "source/cpp_tokens.h"

namespace memtune {

// What is known of the macros that come from outside the source.
struct OuterMacros {
  std::map<std::string, std::string> defined;
  std::set<std::string> varying;  // from build to build, whatever the source gives them
  // Presumes that nothing else defines a name, as with `#ifdef STANDALONE`. The compiler's own begin with _.
  bool others_are_undefined = false;
};

// Holds views of the text.
class BranchChoices {
 public:
  BranchChoices(std::span<const CppToken> tokens, const OuterMacros& outer);

  // Whether a place lies in a branch that is left out, as after `#if 0`. A directive belongs to the branch that it
  // opens, and not to the one that it ends.
  bool leaves_out(const char* place) const;
  // The same tokens without the branches that are left out, and without the lines of each #if that is decided.
  std::vector<CppToken> in_force(std::span<const CppToken> tokens) const;

 private:
  struct Choice {
    bool is_left_out = false;  // the code from this directive to the next
    bool is_moot = false;      // the directive is left out itself, or belongs to an #if that is decided
  };

  std::vector<CppToken> directives_;
  std::vector<Choice> choices_;  // one for each
};

std::vector<CppToken> tokens_in_force(std::string_view text, const OuterMacros& outer);

// `#ifndef X` and then `#define X` with no value.
bool opens_include_guard(std::span<const CppToken> directives);

}  // namespace memtune
