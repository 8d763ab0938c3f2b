#include "formats/misnamed_parameters.h"

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>

#include "base/error.h"
#include "source/cpp_tokens.h"

namespace memtune {
namespace {

bool is_used_as_value(std::span<const CppToken> code, std::size_t at) {
  const std::string_view before = at > 0 ? code[at - 1].text : "";
  const std::string_view after = at + 1 < code.size() ? code[at + 1].text : "";
  const bool is_member = before == "::" || is_member_at(code, at);
  const bool names_type = at + 1 < code.size() && code[at + 1].kind == CppToken::Kind::word;
  return !is_member && !names_type && !is_among(after, "( :: .");
}

bool is_declared_at(std::span<const CppToken> code, std::size_t at) {
  if (at == 0 || at + 1 == code.size()) return false;
  if (code[at - 1].kind == CppToken::Kind::word) return !is_among(code[at - 1].text, "return case else");
  return is_among(code[at - 1].text, "* & , >") && is_among(code[at + 1].text, "= , ) [");
}

// `const int TILE = 32`, as opposed to a variable that follows the launch, such as `const int tile = blockDim.x`.
bool is_constant_at(std::span<const CppToken> code, std::size_t at) {
  const auto qualifiers = code.subspan(at - std::min<std::size_t>(at, 4), std::min<std::size_t>(at, 4));
  return at + 3 < code.size() && code[at + 1].text == "=" && code[at + 2].kind == CppToken::Kind::number &&
         is_among(code[at + 3].text, "; ,") &&
         std::ranges::any_of(qualifiers, [](const CppToken& token) { return is_among(token.text, "const constexpr"); });
}

// Whether the code uses that name for a macro or a constant: for what a parameter is meant to set.
bool is_setting(std::string_view name, std::span<const CppToken> code, bool is_macro) {
  bool is_used = false;
  bool is_variable = false;
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (code[i].kind == CppToken::Kind::directive) {
      const std::vector<CppToken> words = directive_tokens(code[i]);
      const bool only_defines =
          words.size() > 1 && is_among(words[0].text, "define ifndef undef") && words[1].text == name;
      is_used = is_used || (!only_defines && !directive_is(words, "include") &&
                            std::ranges::count(words, name, &CppToken::text) > 0);
    } else if (code[i].text == name && !is_macro && is_declared_at(code, i)) {
      is_variable = is_variable || !is_constant_at(code, i);
    } else if (code[i].text == name) {
      is_used = is_used || is_used_as_value(code, i);
    }
  }
  return is_used && !is_variable;
}

// Those that reach the kernel's code by way of a template argument or a derived macro.
std::set<Symbol> names_passed_on(const Space& space) {
  std::set<Symbol> names;
  for (const Step& step : space.kernel.steps) {
    for (const Symbol name : template_names(space, step.entry)) names.merge(names_in(space.meaning_of(name)));
  }
  for (const Symbol macro : space.kernel.macros) {
    if (!space.is_parameter(macro)) names.merge(names_in(space.meaning_of(macro)));
  }
  return names;
}

}  // namespace

void refuse_misnamed_parameters(const Space& space, const Source& device_code) {
  const std::set<Symbol> passed_on = names_passed_on(space);
  for (const Parameter& parameter : space.parameters) {
    const std::string& name = parameter.name.str();
    if (device_code.words.contains(name) || passed_on.contains(parameter.name)) continue;
    for (const std::string& word : device_code.words) {
      if (!boost::iequals(word, name) || space.knows(word) || std::ranges::count(space.defines, word, &Macro::name) > 0)
        continue;
      if (!is_setting(word, cpp_tokens(device_code.text), device_code.defined_macros.contains(word))) continue;
      throw input_error(
          "{0}: the parameter '{1}' does not reach the kernel, whose source says '{2}'; spell it '{2}', or if they are "
          "unrelated, give it another name",
          parameter.values[0].origin().str(), name, word);
    }
  }
}

}  // namespace memtune
