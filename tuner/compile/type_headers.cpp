#include "compile/type_headers.h"

#include <fmt/ranges.h>

#include <set>

#include "compile/compiled.h"
#include "expression/vector_type.h"
#include "source/cpp_tokens.h"

namespace memtune {

std::string includes_for_missing_types(std::span<const Build> builds, std::string_view log) {
  std::string given;
  for (const Build& build : builds) {
    given +=
        fmt::format("{}{}{}\n", define_lines(build.defines), define_lines(build.macros), fmt::join(build.entries, " "));
  }
  std::set<std::string> lines;
  for (const std::string& word : words_in(given)) {
    const std::optional<VectorType> vector = find_vector_type(word);
    const std::optional<ElementType> type = vector ? vector->lane : find_type(word);
    if (type && !cuda_header_of(*type).empty() && may_lack_type(log, word))
      lines.insert(fmt::format("#include <{}>\n", cuda_header_of(*type)));
  }
  return fmt::to_string(fmt::join(lines, ""));
}

}  // namespace memtune
