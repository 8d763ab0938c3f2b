// The hashes by which a result is known to belong to a space as it is now.
#pragma once

#include "formats/document.h"
#include "space/space.h"

namespace memtune {

// The sources must be without their host code, and not yet opened to tuning.
void set_fingerprints(Space& space, const Node& document);

}  // namespace memtune
