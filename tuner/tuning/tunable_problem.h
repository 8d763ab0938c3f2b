// Refuses a problem that cannot be tuned, before anything is compiled.
#pragma once

#include "space/workload.h"

namespace memtune {

// The workload's variants. Throws, naming a constraint, if there are none.
VariantSet variants_to_tune(const Workload& workload, const Config& pinned = {});

// Where every variant overflows the same index, comparing them shows nothing.
void check_index_width(const Workload& workload);

}  // namespace memtune
