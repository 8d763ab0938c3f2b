// All of a tuning that needs no GPU: the reference and the variants are compiled, and checked against the space.
#pragma once

#include "compile/compile_pool.h"
#include "measure/shortcut_audit.h"
#include "tuning/search_run.h"

namespace memtune {

// A trial that is ok here has compiled, and has no time.
std::vector<Trial> dry_compile(CompilePool& pool, const Workload& workload, const VariantSet& variants,
                               const SearchPlan& plan, std::uint64_t seed, ShortcutAudit& audit,
                               const std::function<void(const SearchProgress&)>& report);

}  // namespace memtune
