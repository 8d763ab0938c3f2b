#include "checks/support_build.h"

namespace memtune {

Build support_kernels_build() {
  static const Source source{.text =
#include "support_kernels.inc"
  };
  return {.source = &source,
          .entries = {"memtune::prepare", "memtune::inspect", "memtune::gate", "memtune::survey", "memtune::plant",
                      "memtune::sort_step", "memtune::replicate"}};
}

}  // namespace memtune
