#include "init/source_constants.h"

#include <algorithm>
#include <utility>

namespace memtune {

SourceConstants::SourceConstants(const Outline& outline, std::span<const Macro> defines) {
  for (const Macro& macro : defines) {
    defined_outside_[macro.name] = macro.value;
    definitions_[macro.name].push_back(bodies_.emplace_back(macro.value).code());
  }
  const BranchChoices branches(outline.directives(), {.defined = defined_outside_, .others_are_undefined = true});
  // Nothing has used a definition that is ended and given again before any code, and before any #if that is in doubt.
  std::map<std::string_view, const CodeToken*> code_after_definition;
  std::string_view just_ended;
  for (const CppToken& directive : branches.in_force(outline.directives())) {
    const std::vector<CppToken> words = directive_tokens(directive);
    if (is_among(directive_verb(directive), "if ifdef ifndef elif else endif")) code_after_definition.clear();
    const std::string_view ended = std::exchange(just_ended, directive_is(words, "undef") ? words.back().text : "");
    if (!directive_is(words, "define") || words.size() < 2 || defined_outside_.contains(std::string(words[1].text)))
      continue;
    const char* body = words[1].text.data() + words[1].text.size();
    const char* end = words.back().text.data() + words.back().text.size();
    if (body != end && *body == '(') continue;
    const CodeToken* next_code = std::to_address(
        std::ranges::upper_bound(outline.code(), body, {}, [](const CodeToken& token) { return token.text.data(); }));
    std::vector<Code>& definitions = definitions_[std::string(words[1].text)];
    const auto [earlier, is_first] = code_after_definition.try_emplace(words[1].text, next_code);
    if (!is_first && std::exchange(earlier->second, next_code) == next_code && ended == words[1].text)
      definitions.pop_back();
    definitions.push_back(bodies_.emplace_back(std::string_view(body, end)).code());
  }
  add_constants(outline.code());
}

// A constant is a name and = in a statement that says const, constexpr or enum.
void SourceConstants::add_constants(Code code) {
  constexpr int none = -1;
  int depth = none;  // of such a statement's declarators
  for (std::size_t i = 0; i + 2 < code.size(); ++i) {
    if (is_among(code[i].text, "const constexpr")) depth = code[i].depth;
    if (code[i].text == "enum") depth = code[i].depth + 1;
    if (code[i].text == ";" || code[i].depth < depth - 1) depth = none;
    if (depth == none || code[i].depth != depth || !code[i].is_word() || code[i + 1].text != "=" ||
        code[i + 2].text == "=")
      continue;
    std::size_t end = i + 2;
    while (end < code.size() && code[end].depth >= depth &&
           (code[end].depth > depth || !is_among(code[end].text, ", ;")))
      ++end;
    definitions_[std::string(code[i].text)].push_back(code.subspan(i + 2, end - i - 2));
    i = end - 1;
  }
}

const std::vector<Code>& SourceConstants::definitions_of(std::string_view name) const {
  static const std::vector<Code> none;
  const auto found = definitions_.find(name);
  return found == definitions_.end() ? none : found->second;
}

std::optional<Expression> SourceConstants::expression_of(std::string_view name,
                                                         const std::set<std::string>& kept) const {
  // Macros that each use the next one twice would otherwise take for ever.
  constexpr std::size_t most_expansions = 200;
  if (kept.contains(std::string(name))) return Expression::named(name);
  if (being_expanded_.empty()) expansions_ = 0;
  if (++expansions_ > most_expansions || !being_expanded_.emplace(name).second) return std::nullopt;
  std::map<std::string, Expression> meanings;
  for (const Code definition : definitions_of(name)) {
    const auto meaning = cpp_expression(definition, [&](Code operand) {
      const bool is_name = operand.size() == 1 || operand[operand.size() - 2].text == "::";
      return is_name ? expression_of(operand.back().text, kept) : std::nullopt;
    });
    if (meaning) meanings.emplace(to_string(*meaning), *meaning);
  }
  being_expanded_.erase(std::string(name));
  return meanings.size() == 1 ? std::optional(meanings.begin()->second) : std::nullopt;
}

std::optional<std::int64_t> SourceConstants::value_of(std::string_view name) const {
  return whole_number(expression_of(name));
}

std::optional<std::int64_t> SourceConstants::value_of(Code code) const {
  if (const auto written = integer_of(code)) return written;
  return whole_number(cpp_expression(code, [&](Code name) { return expression_of(name.back().text); }));
}

bool SourceConstants::is_free(std::string_view name) const {
  const auto is_number = [](Code definition) {
    return cpp_expression(definition, [](Code /*operand*/) { return std::nullopt; }).has_value();
  };
  return !defined_outside_.contains(std::string(name)) && value_of(name) &&
         std::ranges::any_of(definitions_of(name), is_number);
}

std::set<std::string> words_reached(const Outline& outline, const Declaration& kernel) {
  std::multimap<std::string_view, Code> bodies;
  for (const Declaration& declaration : outline.declarations()) {
    const bool is_on_host = declaration.kind == Declaration::Kind::function &&
                            !outline.is_marked(declaration, "__device__") &&
                            !outline.is_marked(declaration, "constexpr");
    for (const std::string_view name : is_on_host ? std::vector<std::string_view>() : declaration.names)
      bodies.emplace(name, declaration.code);
  }
  for (const auto& [name, body] : outline.macros()) bodies.emplace(name, body);
  std::set<std::string> words;
  for (std::vector<Code> unread{kernel.code}; !unread.empty();) {
    const Code code = unread.back();
    unread.pop_back();
    for (const CodeToken& token : code) {
      if (!token.is_word() || !words.emplace(token.text).second) continue;
      for (auto [body, end] = bodies.equal_range(token.text); body != end; ++body) unread.push_back(body->second);
    }
  }
  return words;
}

}  // namespace memtune
