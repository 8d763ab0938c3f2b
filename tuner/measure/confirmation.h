// The checks that a variant must pass before it is stored.
#pragma once

#include "measure/gpu_problem.h"

namespace memtune {

// `home` is the tuned problem.
std::vector<Confirmation> confirm_variants(DeviceLink& link, CompilePool& pool, GpuProblem& home,
                                           std::optional<double> timeout_s, std::span<const Config> configs);

}  // namespace memtune
