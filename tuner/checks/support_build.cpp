#include "checks/support_build.h"

namespace memtune {

std::vector<Build> support_kernel_builds() {
  static const Source source{.text =
#include "support_kernels.inc"
  };
  std::vector<Build> builds;
  // Builds with different defines never share a program.
  for (const std::string name : {"prepare", "inspect", "gate", "survey", "plant", "sort_step", "replicate"})
    builds.push_back(
        {.source = &source, .defines = {{"MEMTUNE_BUILD_OF_" + name, "1"}}, .entries = {"memtune::" + name}});
  return builds;
}

}  // namespace memtune
