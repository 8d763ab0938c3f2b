// A header's machine code as C++: the Images and Modules of runtime/machine_code.h.
#pragma once

#include "header/device_code.h"

namespace memtune {

struct ImagesText {
  std::string arrays;   // the bytes, for a namespace that the table knows as `machine_code`
  std::string members;  // of the table
};

ImagesText images_text(const std::vector<ModuleImages>& modules, std::size_t most_kernels);

}  // namespace memtune
