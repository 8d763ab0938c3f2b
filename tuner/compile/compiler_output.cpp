#include "compile/compiler_output.h"

namespace memtune {

std::string compiler_version_in(std::string_view ptx) {
  constexpr std::string_view mark = ", V";
  const std::size_t start = ptx.find(mark);
  if (start == std::string_view::npos) return "";
  ptx.remove_prefix(start + mark.size());
  return std::string(ptx.substr(0, ptx.find('\n')));
}

}  // namespace memtune
