#include "source/source_instance.h"

#include <fmt/format.h>

#include "source/cpp_tokens.h"

namespace memtune {
namespace {

// C linkage would make the instances' functions one.
std::string without_c_linkage(std::string_view text) {
  std::string result;
  const char* copied = text.data();
  const auto replace_in = [&](const std::vector<CppToken>& tokens, std::size_t i) {
    const std::string_view token = tokens[i].text;
    if (token == "\"C\"" && i > 0 && tokens[i - 1].text == "extern")
      result.append(std::exchange(copied, token.data() + token.size()), token.data()) += "\"C++\"";
  };
  const std::vector<CppToken> tokens =
      text.find("\"C\"") == std::string_view::npos ? std::vector<CppToken>() : cpp_tokens(text);
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    replace_in(tokens, i);
    if (tokens[i].kind != CppToken::Kind::directive) continue;
    const std::vector<CppToken> words = directive_tokens(tokens[i]);
    for (std::size_t k = 0; k < words.size(); ++k) replace_in(words, k);
  }
  return result.append(copied, text.data() + text.size());
}

}  // namespace

std::string instance_prologue(const Source& source) {
  std::string lines;
  // An include may stand under an #if that is false here.
  for (const std::string& name : source.system_includes) {
    lines += fmt::format("#if __has_include(<{0}>)\n#include <{0}>\n#endif\n", name);
  }
  return lines;
}

std::string instance_of(const Source& source, std::span<const Macro> macros, const std::string& name_space) {
  std::set<std::string> touched = source.defined_macros;
  for (const Macro& macro : macros) touched.insert(macro.name);
  std::string save;
  std::string restore;
  for (const std::string& name : touched) {
    save += fmt::format("#pragma push_macro(\"{}\")\n", name);
    restore += fmt::format("#pragma pop_macro(\"{}\")\n", name);
  }
  return fmt::format("namespace {0} {{\n{1}{2}{3}{4}}}  // namespace {0}\n", name_space, save, define_lines(macros),
                     without_c_linkage(source.text), restore);
}

}  // namespace memtune
