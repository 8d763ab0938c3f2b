#pragma once

#include <string>
#include <vector>

namespace memtune {

struct CudaFunction {
  std::string name;
  bool may_be_undeclared = false;  // for the host compiler, for some architectures or in some toolkits
};

// CUDA's documented global functions, as far as they take numbers and pointers. Those that take one of CUDA's classes
// are found from any namespace.
const std::vector<CudaFunction>& cuda_functions();

}  // namespace memtune
