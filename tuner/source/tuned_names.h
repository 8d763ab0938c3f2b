// The one edit that memtune makes to a source: a tuned name's value, where the source gives it.
#pragma once

#include "source/source.h"

namespace memtune {

// How the name of a ValuePlace's macro begins.
constexpr std::string_view value_macro_prefix = "MEMTUNE_VALUE_OF_";

struct NamesToTune {
  std::set<std::string> tuned;
  std::map<std::string, std::string> fixed;  // the space's `defines`
  std::set<std::string> kernels;             // without their scopes: what these see of a name is what is tuned
};

// The source with a macro in place of each such value, in a #define, a constant, an enumerator or a type's alias. A
// name that is given no value is defined before the source begins, unless the source declares something by that name.
// Throws where several declarations differ and it cannot be told which is meant.
Source with_values_open(const Source& source, const NamesToTune& names);

// Whether branches of an #if give the name different types.
bool has_several_types(const TunedName& name);

// What a build must define for the names to have those values, each in the type that the source gave it.
std::vector<Macro> macros_for(const Source& source, std::span<const Macro> values);

// The same, without those that only host code had a use for, which has been cut from Source::text.
std::vector<Macro> macros_for_text(const Source& source, std::span<const Macro> values);

}  // namespace memtune
