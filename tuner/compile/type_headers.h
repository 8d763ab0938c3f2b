// A generic kernel need not include the header of every type that it can be given, so a space may name one, such as
// bf16, that nothing in the source declares.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "space/call.h"

namespace memtune {

// The #include lines for the types that the builds name and that the log of their failure may be missing. A source
// that compiles gets none, since it may set a header's options before including it, or have a `half` of its own.
std::string includes_for_missing_types(std::span<const Build> builds, std::string_view log);

}  // namespace memtune
