#include "header/macro_shield.h"

#include <fmt/ranges.h>

#include "base/text.h"
#include "header/cpp_text.h"
#include "source/cpp_tokens.h"

namespace memtune {
namespace {

// The compiler, CUDA and the system give these their meaning by macros of their own, and the last are the header's.
bool is_meant_as_macro(std::string_view word) {
  for (const std::string_view prefix : {"__", "cuda", "CUDA_", "PTHREAD_", "MEMTUNE_", "memtune_"}) {
    if (word.starts_with(prefix)) return true;
  }
  return word == "defined";
}

}  // namespace

MacroShield shield_from_macros(std::string_view code) {
  MacroShield shield;
  std::set<std::string_view> includes;
  for (const std::string_view line : split(code, '\n')) {
    const bool repeats_blank = line.empty() && shield.code.ends_with("\n\n");
    if (line.starts_with("#include ")) {
      includes.insert(line);
    } else if (!repeats_blank) {
      (shield.code += line) += '\n';
    }
  }
  shield.opening =
      fmt::format("{}\n\n// The program's own macros are put away until the end.\n", fmt::join(includes, "\n"));
  for (const std::string& word : words_in(shield.code)) {
    if (is_cpp_keyword(word) || is_meant_as_macro(word)) continue;
    shield.opening += fmt::format("#pragma push_macro(\"{0}\")\n#undef {0}\n", word);
    shield.closing += fmt::format("#pragma pop_macro(\"{}\")\n", word);
  }
  return shield;
}

}  // namespace memtune
