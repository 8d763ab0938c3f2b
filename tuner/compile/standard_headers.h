// NVRTC has no standard library. These stand in for the parts of it that kernels use.
#pragma once

#include <span>
#include <string>

namespace memtune {

struct StandardHeader {
  std::string name;
  std::string text;
};

std::span<const StandardHeader> standard_headers();

// What nvcc gives a source without any #include. It comes before everything else.
const std::string& standard_prelude();

// The prelude, with the cheapest stand-ins chosen that have all that `text` names.
std::string prelude_for(std::string_view text);

}  // namespace memtune
