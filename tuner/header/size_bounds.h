// The sizes beyond which a header does not use a variant.
#pragma once

#include <vector>

#include "header/entries.h"

namespace memtune {

// Conditions on a problem's sizes. A user's tuned variant is kept to where it was verified. A general one, or a
// built-in's, is kept only from where it was seen to be wrong. None passes 2^31 elements unless it is written for that.
std::vector<Expression> size_bounds(const Space& space, const HeaderEntry& entry);

}  // namespace memtune
