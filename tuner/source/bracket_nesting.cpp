#include "source/bracket_nesting.h"

#include <map>
#include <set>
#include <string>

namespace memtune {
namespace {

constexpr int max_bracket_depth = 256;

NestedCode nest_without(std::span<const CppToken> tokens, const std::set<const CppToken*>& left_out) {
  NestedCode nested;
  int depth = 0;
  // Each branch of an #if may open the same bracket, so each begins at the depth of the #if.
  std::vector<int> branch_depths;
  for (const CppToken& token : tokens) {
    const std::string_view verb = directive_verb(token);
    if (verb.starts_with("if")) branch_depths.push_back(depth);
    if (verb.starts_with("el") && !branch_depths.empty()) depth = branch_depths.back();
    if (verb == "endif" && !branch_depths.empty()) branch_depths.pop_back();
    if (token.kind == CppToken::Kind::directive || left_out.contains(&token)) continue;
    if (is_among(token.text, ") ] }")) --depth;
    nested.code.push_back({token, depth});
    if (is_among(token.text, "( [ {")) ++depth;
    nested.is_paired = nested.is_paired && depth >= 0 && depth < max_bracket_depth;
  }
  nested.is_paired = nested.is_paired && depth == 0;
  return nested;
}

std::string words_of(const CppToken& directive) {
  std::string words;
  for (const CppToken& word : directive_tokens(directive)) words.append(word.text).append(" ");
  return words;
}

// Branches of one condition are taken together, so the } of one `#ifdef __cplusplus` closes the { of another.
std::set<const CppToken*> brackets_unpaired_in_branches(std::span<const CppToken> tokens) {
  std::set<const CppToken*> unpaired;
  std::map<std::string, std::vector<const CppToken*>> open_by_condition;
  std::vector<std::string> conditions;  // of the branches around the token
  for (const CppToken& token : tokens) {
    const std::string_view verb = directive_verb(token);
    if (verb.starts_with("if")) conditions.push_back(words_of(token));
    if (verb.starts_with("el") && !conditions.empty()) conditions.back() += words_of(token);
    if (verb == "endif" && !conditions.empty()) conditions.pop_back();
    if (conditions.empty()) continue;
    std::vector<const CppToken*>& open = open_by_condition[conditions.back()];
    if (is_among(token.text, "( [ {")) open.push_back(&token);
    if (!is_among(token.text, ") ] }")) continue;
    if (!open.empty() && is_among(std::string(open.back()->text).append(token.text), "() [] {}")) {
      open.pop_back();
    } else {
      unpaired.insert(&token);
    }
  }
  for (const auto& [condition, open] : open_by_condition) unpaired.insert(open.begin(), open.end());
  return unpaired;
}

}  // namespace

NestedCode nest_by_brackets(std::span<const CppToken> tokens) {
  NestedCode as_written = nest_without(tokens, {});
  if (as_written.is_paired) return as_written;
  NestedCode mended = nest_without(tokens, brackets_unpaired_in_branches(tokens));
  return mended.is_paired ? std::move(mended) : std::move(as_written);
}

}  // namespace memtune
