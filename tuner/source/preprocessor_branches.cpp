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

// `#ifndef X` and then `#define X` with no value.
bool opens_include_guard(std::span<const CppToken> directives) {
  if (directives.size() < 2) return false;
  const std::vector<CppToken> test = directive_tokens(directives[0]);
  const std::vector<CppToken> next = directive_tokens(directives[1]);
  return test.size() == 2 && test[0].text == "ifndef" && next.size() == 2 && directive_is(next, "define", test[1].text);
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

bool is_left_out(const Outline& outline, const char* place, const std::set<std::string>& macros,
                 bool others_are_undefined) {
  const auto outcome_of = [&](std::span<const CppToken> words) -> std::optional<bool> {
    const auto tested = std::ranges::find_if(words, [&](const CppToken& word) {
      return word.kind == CppToken::Kind::word && only_tests_for(words, word.text);
    });
    if (tested == words.end()) return std::nullopt;
    const bool is_defined = macros.contains(std::string(tested->text));
    const bool is_undefined =
        others_are_undefined && !tested->text.starts_with('_') && !outline.macros().contains(tested->text);
    if (!is_defined && !is_undefined) return std::nullopt;
    const bool is_negated = words[0].text == "ifndef" || std::ranges::count(words, "!", &CppToken::text) == 1;
    return is_negated != is_defined;
  };
  struct Conditional {
    bool is_decided = false;  // a test has held, so no later branch is taken
    bool is_left_out = false;
  };
  std::vector<Conditional> open;
  for (const CppToken& directive : outline.directives()) {
    if (directive.text.data() > place) break;
    std::vector<CppToken> words = directive_tokens(directive);
    const std::string_view verb = words.empty() ? "" : words[0].text;
    if (verb.starts_with("if")) open.emplace_back();
    if (open.empty()) continue;
    if (verb == "endif") {
      open.pop_back();
    } else if (verb.starts_with("if") || verb.starts_with("el")) {
      if (verb.starts_with("elif")) words[0].text.remove_prefix(2);
      const std::optional<bool> holds = verb == "else" ? true : outcome_of(words);
      open.back().is_left_out = open.back().is_decided || holds == false;
      open.back().is_decided |= holds == true;
    }
  }
  return std::ranges::any_of(open, &Conditional::is_left_out);
}

}  // namespace memtune
