// Without a reference the baseline gives the answers, and nothing but the other variants can show that it is wrong.
#pragma once

#include "measure/gpu_problem.h"

namespace memtune {

// Throws if most of the variants that ran agree with each other, and not with the baseline.
void check_baseline_is_not_outvoted(DeviceLink& link, CompilePool& pool, GpuProblem& home,
                                    std::span<const Trial> trials);

}  // namespace memtune
