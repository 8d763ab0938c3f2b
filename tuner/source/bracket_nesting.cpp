#include "source/bracket_nesting.h"

#include <set>

namespace memtune {
namespace {

constexpr int max_bracket_depth = 256;

// Such as "ifdef"; empty for a token of code.
std::string_view verb_of(const CppToken& token) {
  if (token.kind != CppToken::Kind::directive) return "";
  const std::vector<CppToken> words = directive_tokens(token);
  return words.empty() ? "" : words[0].text;
}

NestedCode nest_without(std::span<const CppToken> tokens, const std::set<const CppToken*>& left_out) {
  NestedCode nested;
  int depth = 0;
  // Each branch of an #if may open the same bracket, so each begins at the depth of the #if.
  std::vector<int> branch_depths;
  for (const CppToken& token : tokens) {
    const std::string_view verb = verb_of(token);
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

std::set<const CppToken*> brackets_unpaired_in_branches(std::span<const CppToken> tokens) {
  std::set<const CppToken*> unpaired;
  std::vector<std::vector<const CppToken*>> branches;  // the open brackets of each open branch
  for (const CppToken& token : tokens) {
    const std::string_view verb = verb_of(token);
    const bool ends_branch = (verb == "endif" || verb.starts_with("el")) && !branches.empty();
    if (ends_branch) {
      unpaired.insert(branches.back().begin(), branches.back().end());
      branches.pop_back();
    }
    if (verb.starts_with("if") || (ends_branch && verb != "endif")) branches.emplace_back();
    if (branches.empty()) continue;
    std::vector<const CppToken*>& open = branches.back();
    if (is_among(token.text, "( [ {")) open.push_back(&token);
    if (!is_among(token.text, ") ] }")) continue;
    if (!open.empty() && is_among(std::string(open.back()->text).append(token.text), "() [] {}")) {
      open.pop_back();
    } else {
      unpaired.insert(&token);
    }
  }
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
