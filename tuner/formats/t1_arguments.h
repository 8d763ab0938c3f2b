#pragma once

#include "formats/document.h"
#include "space/space.h"

namespace memtune {

// Adds `arguments` and `bytes` to `document` from a T1 KernelSpecification. `counted` holds the parameters.
void add_t1_arguments(const Node& specification, const Space& counted, Node& document);

}  // namespace memtune
