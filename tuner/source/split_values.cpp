#include "source/split_values.h"

#include <algorithm>

#include "base/error.h"

namespace memtune {
namespace {

const char* start_of(const CppToken& token) { return token.text.data(); }

// Whether `sign` ends each branch in the text, and stands nowhere else outside brackets.
bool ends_each_branch(std::string_view text, std::string_view sign) {
  int depth = 0;
  bool has_ended = false;
  for (const CppToken& token : cpp_tokens(text)) {
    const bool is_directive = token.kind == CppToken::Kind::directive;
    if (has_ended && !is_directive) return false;
    if (is_directive) has_ended = has_ended && directive_verb(token) == "endif";
    depth += int{is_among(token.text, "( [ {")} - int{is_among(token.text, ") ] }")};
    if (depth > 0 || (depth == 0 && !is_among(token.text, "; ,"))) continue;
    if (token.text != sign) return false;
    has_ended = true;
    depth = 0;
  }
  return has_ended;
}

}  // namespace

Definition with_whole_value(Definition definition, std::string_view name, Code code,
                            std::span<const CppToken> directives) {
  const std::string_view value = definition.value;
  const auto first = std::ranges::lower_bound(code, value.data(), {}, start_of);
  const auto after = std::ranges::lower_bound(code, value.data() + value.size(), {}, start_of);
  if (value.empty() || first == code.begin() || after == code.end()) return definition;
  const char* begin = end_of(*(first - 1));
  const char* end = start_of(*after);
  int depth = 0;
  bool is_split = false;
  bool holds_ending = false;  // each branch has its own ; or the like
  for (const CppToken& directive : directives) {
    if (start_of(directive) < begin) continue;
    if (depth == 0 && start_of(directive) >= (is_split ? end : value.data() + value.size())) break;
    const std::string_view verb = directive_verb(directive);
    if (depth == 0 && (verb == "endif" || verb.starts_with("el"))) {
      // The branch that holds the definition ends here, and what follows belongs to another.
      if (start_of(directive) < value.data()) return definition;
      const Code own(first, std::ranges::lower_bound(code, start_of(directive), {}, start_of));
      if (!is_split) definition.value = text_of(own, *first);
      end = start_of(directive);
      break;
    }
    depth += int{verb.starts_with("if")} - int{verb == "endif"};
    is_split = is_split || depth > 0;
    holds_ending = holds_ending || start_of(directive) > end;
    if (holds_ending) end = end_of(directive);
  }
  if (!is_split) return definition;
  definition.value = {begin, end};
  if (holds_ending) definition.after = after->text;
  if (definition.decides_the_type || (holds_ending && !ends_each_branch(definition.value, after->text)))
    throw input_error("the value of '{}' is spread over the branches of an #if; define it whole in each", name);
  return definition;
}

}  // namespace memtune
