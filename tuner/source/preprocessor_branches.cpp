#include "source/preprocessor_branches.h"

#include <algorithm>
#include <utility>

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

// The first of these directives is `#ifndef NAME` around the name's default, or the like, or an include guard.
bool opens_presumed_branch(std::span<const CppToken> directives, std::string_view name) {
  return only_tests_for(directive_tokens(directives[0]), name) || opens_include_guard(directives);
}

// Whether an #if or #elif reads the value of `name`, or asks anything about one of `decided`.
bool test_depends_on(const Outline& outline, const CppToken& directive, std::string_view name,
                     const std::set<std::string_view>& decided) {
  const std::string_view verb = directive_verb(directive);
  if (!verb.starts_with("if") && !verb.starts_with("elif")) return false;
  std::vector<CodeToken> read;
  bool follows_defined = false;
  for (const CppToken& word : directive_tokens(directive)) {
    if (decided.contains(word.text)) return true;
    if (word.text != "(" && !std::exchange(follows_defined, word.text.ends_with("def") || word.text == "defined"))
      read.push_back({word});
  }
  return outline.expands_to(read, [&](std::string_view word) { return word == name || decided.contains(word); });
}

// The positions of the directives that change `name` according to the value that it already has, as in
// `#if TILE > 64`, `#undef TILE`, `#define TILE 64`. They must act on a tuned value as they do on the source's own.
std::set<std::size_t> adjustments_of(const Outline& outline, std::string_view name) {
  std::set<std::size_t> adjustments;
  std::vector<bool> depends_on_value{false};  // for the whole text, and each open #if
  std::set<std::string_view> decided;         // the macros that such a branch has defined or ended
  bool has_value = false;
  const std::span<const CppToken> directives = outline.directives();
  for (std::size_t i = 0; i < directives.size(); ++i) {
    const std::string_view verb = directive_verb(directives[i]);
    if (verb.starts_with("if")) depends_on_value.push_back(depends_on_value.back());
    if (depends_on_value.size() > 1) {
      if (test_depends_on(outline, directives[i], name, decided)) depends_on_value.back() = true;
      if (verb == "endif") depends_on_value.pop_back();
    }
    const std::vector<CppToken> words = directive_tokens(directives[i]);
    if (words.size() < 2 || !is_among(verb, "define undef")) continue;
    const bool is_own = words[1].text == name;
    if (!depends_on_value.back()) {
      if (verb == "undef") decided.erase(words[1].text);
      if (is_own) has_value = verb == "define";
    } else if (!is_own) {
      decided.insert(words[1].text);
    } else if (verb == "undef" || has_value || decided.contains(name)) {  // else a default, as after `#if !TILE`
      decided.insert(name);
      adjustments.insert(i);
    }
  }
  return adjustments;
}

// Whether the directive is `#pragma push_macro("NAME")`, or the like with that word.
bool is_pragma_of(std::span<const CppToken> words, std::string_view pragma, std::string_view name) {
  return directive_is(words, "pragma", pragma) && words.size() > 3 && words[3].text == '"' + std::string(name) + '"';
}

using Branches = std::vector<std::size_t>;                 // of #if lines, by their directives' positions
using PlacedDefinition = std::pair<Definition, Branches>;  // with the branches around it that may not be taken

}  // namespace

std::vector<Definition> macro_definitions(const Outline& outline, std::string_view name,
                                          std::span<const Declaration* const> kernels) {
  const char* first_kernel_end = kernels.empty() ? nullptr : end_of(kernels.front()->code.back());
  const char* last_kernel_end = kernels.empty() ? nullptr : end_of(kernels.back()->code.back());
  std::vector<PlacedDefinition> found;
  std::vector<PlacedDefinition> ended;
  std::vector<std::vector<PlacedDefinition>> pushed;
  Branches branches;  // the open ones that may not be taken
  Branches open;      // all of them
  const std::set<std::size_t> adjustments = adjustments_of(outline, name);
  const std::span<const CppToken> directives = outline.directives();
  for (std::size_t i = 0; i < directives.size(); ++i) {
    if (adjustments.contains(i)) continue;
    const std::vector<CppToken> words = directive_tokens(directives[i]);
    const std::string_view verb = directive_verb(directives[i]);
    const bool ends_branch = (verb == "endif" || verb.starts_with("el")) && !open.empty();
    if (ends_branch) {
      std::erase(branches, open.back());
      open.pop_back();
    }
    if (verb.starts_with("if") || (ends_branch && verb != "endif")) {
      open.push_back(i);
      if (!opens_presumed_branch(directives.subspan(i), name)) branches.push_back(i);
    }
    const char* place = directives[i].text.data();
    if (is_pragma_of(words, "push_macro", name)) pushed.push_back(found);
    if (is_pragma_of(words, "pop_macro", name) && !pushed.empty() && !kernels.empty() && place < first_kernel_end) {
      // What was put away is in force again, and what stood in for it is ended.
      std::ranges::copy(std::exchange(found, pushed.back()), std::back_inserter(ended));
      pushed.pop_back();
    }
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
    definitions.back().is_seen_by_kernel = !found.empty() && definition.value.data() < first_kernel_end;
  }
  return definitions;
}

bool may_all_be_skipped(const Outline& outline, std::string_view name, std::span<const Definition> definitions,
                        const char* use) {
  struct Conditional {
    bool was_passed = false;   // where it began
    bool is_presumed = false;  // its current branch is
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
  const std::span<const CppToken> directives = outline.directives();
  for (std::size_t i = 0; i < directives.size() && directives[i].text.data() <= use; ++i) {
    go_to(directives[i].text.data());
    const std::string_view verb = directive_verb(directives[i]);
    if (verb.starts_with("if")) open.push_back({is_passed, opens_presumed_branch(directives.subspan(i), name)});
    if (open.empty() || (verb != "endif" && !verb.starts_with("el"))) continue;
    Conditional& current = open.back();
    current.was_passed |= std::exchange(current.is_presumed, false) && is_passed;
    current.each_passes &= is_passed;
    is_passed = current.was_passed || (verb == "endif" && current.each_passes && current.has_else);
    current.has_else = verb == "else";
    if (verb == "endif") open.pop_back();
  }
  go_to(use);
  return !is_passed &&
         std::ranges::any_of(definitions, [&](const Definition& each) { return each.value.data() <= use; });
}

}  // namespace memtune
