#pragma once

#include <string>
#include <vector>

namespace memtune {

struct CudaFunction {
  std::string name;
  bool is_device_only = false;  // nvcc may keep its declaration from the host compiler
};

// The global functions that nvcc and NVRTC declare for every architecture, as far as they take only numbers and
// pointers and a source may well overload them. Those that take one of CUDA's classes are found from any namespace.
const std::vector<CudaFunction>& cuda_functions();

}  // namespace memtune
