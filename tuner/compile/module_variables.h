// The __device__ and __constant__ variables that kernels use.
#pragma once

#include "compile/compiled.h"
#include "ptx/module.h"

namespace memtune {

std::vector<ModuleVariable> variables_of(const PtxModule& ptx, std::span<const std::string> kernels);

}  // namespace memtune
