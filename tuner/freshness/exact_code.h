// Whether a stored variant is still the one that was verified, after its source or its space has been edited.
#pragma once

#include "compile/compile_pool.h"
#include "results/result.h"
#include "space/workload.h"

namespace memtune {

// The compiler that a name such as "nvcc 13.0.88" stands for.
Compiler compiler_named(std::string_view name);

// What to store with a variant whose exact build has been verified. Empty if that no longer compiles.
ExactCode exact_code_of(CompilePool& pool, const Workload& workload, const Config& config, Compiler compiler);

// Makes current each stale result whose winner and baseline have the machine code and the launches that they had,
// and are held to the same answer. Its other variants stay only if they do too. Nothing is written.
void carry_over(const std::shared_ptr<const Space>& space, std::span<Result> results, CompilePool& pool);

}  // namespace memtune
