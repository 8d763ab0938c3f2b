#pragma once

#include "formats/document.h"

namespace memtune {

// T1's schema allows keys beside its own, so one that is not `known` is ignored. But one that is a slip of the pen away
// from a known key that is absent is refused, since ignoring it would silently tune something else.
void refuse_misspelt_keys(const Node& map, std::initializer_list<std::string_view> known);

}  // namespace memtune
