#include "space/space.h"

#include <algorithm>

#include "base/text.h"
#include "expression/element_type.h"
#include "source/cpp_tokens.h"

namespace memtune {
namespace {

std::vector<CppToken> value_tokens(const Space& space, std::string_view entry) {
  std::vector<CppToken> found;
  const auto tokens = cpp_tokens(entry.substr(std::min(entry.find('<'), entry.size())));
  for (std::size_t i = 0; i < tokens.size(); ++i) {
    const bool names_scope = i + 1 < tokens.size() && tokens[i + 1].text == "::";
    if (tokens[i].kind == CppToken::Kind::word && !names_scope && space.knows(tokens[i].text))
      found.push_back(tokens[i]);
  }
  return found;
}

}  // namespace

bool Space::is_parameter(Symbol name) const { return std::ranges::count(parameters, name, &Parameter::name) > 0; }
bool Space::is_problem_entry(Symbol name) const { return std::ranges::count(problem, name, &ProblemEntry::name) > 0; }
bool Space::knows(Symbol name) const { return is_parameter(name) || is_problem_entry(name) || derived.contains(name); }

Expression Space::meaning_of(Symbol name) const {
  const auto found = derived.find(name);
  return found == derived.end() ? Expression::named(name) : found->second;
}

bool Space::depends_on_parameters(const Expression& expression) const {
  return std::ranges::any_of(names_in(expression), [&](Symbol name) { return is_parameter(name); });
}

bool Space::is_debug_build() const {
  return std::ranges::any_of(options, [](const std::string& option) {
    return option == "-G" || option == "--device-debug" || option.ends_with("=-g") || option.ends_with("=-G");
  });
}

std::vector<Symbol> template_names(const Space& space, const std::string& entry) {
  std::vector<Symbol> names;
  for (const CppToken& token : value_tokens(space, entry)) names.emplace_back(token.text);
  return names;
}

std::string spelt_entry(const Space& space, const std::string& entry, const Bindings& scope) {
  std::string spelt;
  const char* copied = entry.data();
  for (const CppToken& token : value_tokens(space, entry)) {
    const std::string value = cpp_spelling(evaluate(space.meaning_of(token.text), scope));
    spelt.append(copied, token.text.data()) += value.starts_with('-') ? "(" + value + ")" : value;
    copied = token.text.data() + token.text.size();
  }
  return spelt.append(copied, entry.data() + entry.size());
}

}  // namespace memtune
