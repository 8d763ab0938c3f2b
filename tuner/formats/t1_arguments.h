#pragma once

#include <optional>
#include <set>
#include <string>

#include "formats/document.h"
#include "space/space.h"

namespace memtune {

// Adds `arguments` and `bytes` to `document` from a T1 KernelSpecification. `counted` holds the parameters.
// `symbols` has every name that the source may give a __constant__ array, if that is known.
void add_t1_arguments(const Node& specification, const Space& counted,
                      const std::optional<std::set<std::string>>& symbols, Node& document);

}  // namespace memtune
