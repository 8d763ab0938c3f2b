// Turns a space's check kernel into what the GPU's worker runs.
#pragma once

#include "measure/variant_builds.h"

namespace memtune {

// Nothing if the space has none.
std::optional<PendingVariant> submit_checker(CompilePool& pool, const Workload& workload);
// Throws if it cannot be run.
Runnable collect_checker(const CompilePool& pool, const Workload& workload, const PendingVariant& pending);

}  // namespace memtune
