#pragma once

#include "formats/document.h"
#include "space/space.h"

namespace memtune {

// One item of `arguments`. `space` holds the names and the arguments before it.
Argument read_argument(const Node& node, const Space& space);

// The position of the argument that `node` names.
std::size_t find_argument(const Node& node, const Space& space);

}  // namespace memtune
