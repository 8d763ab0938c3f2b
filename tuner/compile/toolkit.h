// The CUDA toolkit whose NVRTC this program runs with.
#pragma once

#include <string>
#include <vector>

#include "base/files.h"

namespace memtune {

struct Toolkit {
  int major = 0;
  int minor = 0;
  Path library;
  std::vector<Path> include_paths;  // none if its headers were not found
  std::vector<int> architectures;   // 90 for sm_90
  std::string identity;             // differs between builds of one version
  Path nvcc;                        // empty if the toolkit has none

  std::string version() const { return std::to_string(major) + "." + std::to_string(minor); }
};

const Toolkit& toolkit();

}  // namespace memtune
