// The checks that a variant must pass before it is stored.
#pragma once

#include "measure/gpu_problem.h"
#include "measure/watched_builds.h"

namespace memtune {

// `home` is the tuned problem. Throws where the fault is the space's, or that of the kernel that gives the answers.
std::vector<Confirmation> confirm_variants(DeviceLink& link, CompilePool& pool, WatchedBuilds& watched,
                                           GpuProblem& home, std::span<const Config> configs);

}  // namespace memtune
