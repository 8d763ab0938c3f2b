#include "source/preprocessor_branches.h"

#include <algorithm>

namespace memtune {
namespace {

// Whether an #if asks nothing but whether `name` is defined.
bool only_tests_for(std::span<const CppToken> words, std::string_view name) {
  const auto is_name_or_syntax = [&](const CppToken& word) {
    return word.text == name || is_among(word.text, "if ifdef ifndef ! defined ( )");
  };
  return std::ranges::all_of(words, is_name_or_syntax) &&
         (words[0].text != "if" || std::ranges::count(words, "defined", &CppToken::text) > 0);
}

using Branches = std::vector<std::size_t>;                 // of #if lines, by their directives' positions
using PlacedDefinition = std::pair<Definition, Branches>;  // with the branches around it that may not be taken

// An #if that has an #else, and defines the name in each of its `own` branches, defines it whichever is taken.
void lift_if_all_define(std::vector<PlacedDefinition>& definitions, const Branches& own) {
  const auto innermost = [](const PlacedDefinition& each) {
    return each.second.empty() ? SIZE_MAX : each.second.back();
  };
  const auto defines = [&](std::size_t branch) { return std::ranges::count(definitions, branch, innermost) > 0; };
  if (!std::ranges::all_of(own, defines)) return;
  for (PlacedDefinition& each : definitions) {
    if (std::ranges::count(own, innermost(each)) > 0) each.second.pop_back();
  }
}

}  // namespace

std::vector<Definition> macro_definitions(const Outline& outline, std::string_view name,
                                          std::span<const Declaration* const> kernels) {
  const char* first_kernel_end = kernels.empty() ? nullptr : end_of(kernels.front()->code.back());
  const char* last_kernel_end = kernels.empty() ? nullptr : end_of(kernels.back()->code.back());
  std::vector<PlacedDefinition> found;
  std::vector<PlacedDefinition> ended;
  Branches branches;                   // the open ones that may not be taken
  std::vector<Branches> conditionals;  // for each open #if, all its branches so far
  const std::span<const CppToken> directives = outline.directives();
  for (std::size_t i = 0; i < directives.size(); ++i) {
    const std::vector<CppToken> words = directive_tokens(directives[i]);
    const std::string_view verb = words.empty() ? "" : words[0].text;
    const bool ends_branch = (verb == "endif" || verb.starts_with("el")) && !conditionals.empty();
    if (ends_branch && !branches.empty() && branches.back() == conditionals.back().back()) branches.pop_back();
    if (verb.starts_with("if")) conditionals.emplace_back();
    if (ends_branch && verb == "endif") {
      if (directive_is(directive_tokens(directives[conditionals.back().back()]), "else"))
        lift_if_all_define(found, conditionals.back());
      conditionals.pop_back();
    } else if (ends_branch || verb.starts_with("if")) {
      conditionals.back().push_back(i);
      if (!only_tests_for(words, name) && !opens_include_guard(directives.subspan(i))) branches.push_back(i);
    }
    const char* place = directives[i].text.data();
    if (directive_is(words, "undef", name) && !kernels.empty()) {
      if (place > last_kernel_end && !found.empty()) break;
      const auto is_ended = [&](const auto& earlier) {
        return std::ranges::mismatch(branches, earlier.second).in1 == branches.end();
      };
      if (place < first_kernel_end) {
        std::ranges::copy_if(found, std::back_inserter(ended), is_ended);
        std::erase_if(found, is_ended);
      }
    }
    if (!directive_is(words, "define", name) || (words.size() > 2 && words[2].text.data() == end_of(words[1])))
      continue;
    found.emplace_back(Definition{text_of(std::span(words).subspan(2), words[1])}, branches);
  }
  std::vector<Definition> definitions;
  for (const auto& [definition, where] : found.empty() ? ended : found) {
    definitions.push_back(definition);
    definitions.back().is_certain = where.empty();
    definitions.back().is_seen_by_kernel = !found.empty() && definition.value.data() < first_kernel_end;
  }
  return definitions;
}

bool LeftOutPlaces::contains(const char* place) const {
  const auto later =
      std::ranges::upper_bound(directives_, place, {}, [](const CppToken& each) { return each.text.data(); });
  return later != directives_.begin() && choices_[later - directives_.begin() - 1].is_left_out;
}

bool may_all_be_skipped(const Outline& outline, std::span<const Definition> definitions, const char* use) {
  struct Conditional {
    bool was_passed = false;  // where it began
    bool each_passes = true;
    bool has_else = false;
  };
  std::vector<Conditional> open;
  bool is_passed = false;  // one of them is, whichever branches lead here
  const char* from = nullptr;
  const auto go_to = [&](const char* place) {
    for (const Definition& each : definitions) is_passed |= from < each.value.data() && each.value.data() <= place;
    from = place;
  };
  for (const CppToken& directive : outline.directives()) {
    if (directive.text.data() > use) break;
    go_to(directive.text.data());
    const std::string_view verb = directive_verb(directive);
    if (verb.starts_with("if")) open.push_back({is_passed});
    if (open.empty() || (verb != "endif" && !verb.starts_with("el"))) continue;
    Conditional& current = open.back();
    current.each_passes &= is_passed;
    is_passed = current.was_passed || (verb == "endif" && current.each_passes && current.has_else);
    current.has_else = verb == "else";
    if (verb == "endif") open.pop_back();
  }
  go_to(use);
  return !is_passed &&
         std::ranges::any_of(definitions, [&](const Definition& each) { return each.value.data() < use; });
}

}  // namespace memtune
