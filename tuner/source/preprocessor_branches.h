// What can be told of the branches of an #if, and of the macros that they define, without running the preprocessor.
#pragma once

#include "source/definitions.h"

namespace memtune {

// The #define lines of `name` that are in force in the kernels, or else those that an #undef has ended.
std::vector<Definition> macro_definitions(const Outline& outline, std::string_view name,
                                          std::span<const Declaration* const> kernels);

// The places in a text that lie in a branch which is left out, as after `#if 0`.
class LeftOutPlaces {
 public:
  LeftOutPlaces(const Outline& outline, const OuterMacros& outer)
      : directives_(outline.directives()), choices_(choose_branches(directives_, outer)) {}

  // A directive belongs to the branch that it opens, and not to the one that it ends.
  bool contains(const char* place) const;

 private:
  std::span<const CppToken> directives_;
  std::vector<BranchChoice> choices_;
};

// Whether some come before `use`, and yet a choice of branches that includes `use` leaves them all out.
bool may_all_be_skipped(const Outline& outline, std::span<const Definition> definitions, const char* use);

}  // namespace memtune
