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

// Names of the standard library that programs often define as macros. None is a macro of the library itself, so they
// can be put away while its headers are read.
constexpr std::string_view standard_names = "abs ceil clamp count data floor index max min round size swap";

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
  const auto put_away = [&](std::string_view word) {
    shield.opening += fmt::format("#pragma push_macro(\"{0}\")\n#undef {0}\n", word);
    shield.closing += fmt::format("#pragma pop_macro(\"{}\")\n", word);
  };
  shield.opening = "// The program's own macros are put away until the end.\n";
  for (const std::string_view word : split(standard_names, ' ')) put_away(word);
  shield.opening += fmt::format("\n{}\n\n", fmt::join(includes, "\n"));
  for (const std::string& word : words_in(shield.code)) {
    if (!is_cpp_keyword(word) && !is_meant_as_macro(word) && !is_among(word, standard_names)) put_away(word);
  }
  return shield;
}

}  // namespace memtune
