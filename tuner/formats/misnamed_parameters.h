#pragma once

#include "space/space.h"

namespace memtune {

// Throws for a parameter that the device code does not mention, where it uses a macro or a constant whose name differs
// only in case. The launch would then follow the parameter and the kernel would not. The space's macros are settled.
void refuse_misnamed_parameters(const Space& space, const Source& device_code);

}  // namespace memtune
