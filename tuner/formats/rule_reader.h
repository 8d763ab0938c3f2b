// Reads which variants a space has: its `constraints`, its `worth_trying` and its `cases`.
#pragma once

#include "formats/document.h"
#include "space/space.h"

namespace memtune {

// Sets the space's constraints, and where each parameter applies. The names and the parameters' values have been read.
void read_rules(const Node& document, Space& space);

// The condition under which one of the `cases` holds.
Expression read_case_condition(const Node& one_case, const Space& space);

}  // namespace memtune
