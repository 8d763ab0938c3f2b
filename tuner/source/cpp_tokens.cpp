#include "source/cpp_tokens.h"

#include <algorithm>
#include <string>

#include "base/text.h"

namespace memtune {
namespace {

std::size_t end_after(std::string_view text, std::string_view closing, std::size_t from) {
  const std::size_t found = text.find(closing, from);
  return found == std::string_view::npos ? text.size() : found + closing.size();
}

// Up to the first unescaped `closing` or line end, which is left out.
std::size_t end_before(std::string_view text, char closing) {
  std::size_t end = 1;
  while (end < text.size() && text[end] != closing && text[end] != '\n') end += text[end] == '\\' ? 2 : 1;
  return std::min(end, text.size());
}

// The length of the blank or comment that `text` begins with, or 0.
std::size_t blank_length(std::string_view text) {
  if (text.starts_with("//")) return end_before(text, '\n');
  if (text.starts_with("/*")) return end_after(text, "*/", 2);
  if (text.starts_with("\\\n")) return 2;
  return std::string_view(" \t\n\r\f\v").find(text[0]) != std::string_view::npos ? 1 : 0;
}

CppToken first_token(std::string_view text) {
  using Kind = CppToken::Kind;
  if (text[0] == '"' || text[0] == '\'') {
    const std::size_t end = end_before(text, text[0]);
    return {Kind::quoted, text.substr(0, end < text.size() && text[end] == text[0] ? end + 1 : end)};
  }
  if (!is_word_character(text[0])) {
    return {Kind::punctuation, text.substr(0, text.starts_with("::") || text.starts_with("##") ? 2 : 1)};
  }
  const bool number = text[0] >= '0' && text[0] <= '9';
  std::size_t end = 1;
  while (end < text.size() && (is_word_character(text[end]) || (number && (text[end] == '.' || text[end] == '\''))))
    ++end;
  if (!number && end <= 3 && text[end - 1] == 'R' && text.substr(end).starts_with('"')) {
    const std::string_view opening = text.substr(end + 1, 17);
    const std::string closing = ")" + std::string(opening.substr(0, opening.find('('))) + '"';
    return {Kind::quoted, text.substr(0, end_after(text, closing, end))};
  }
  return {number ? Kind::number : Kind::word, text.substr(0, end)};
}

std::size_t directive_length(std::string_view text) {
  std::size_t end = 1;
  while (end < text.size() && text[end] != '\n') {
    const std::size_t blank = blank_length(text.substr(end));
    end += blank > 0 ? blank : first_token(text.substr(end)).text.size();
  }
  return end;
}

std::vector<CppToken> tokens_of(std::string_view text, bool starts_line) {
  std::vector<CppToken> tokens;
  while (!text.empty()) {
    if (const std::size_t blank = blank_length(text)) {
      starts_line = starts_line || text[0] == '\n';
      text.remove_prefix(blank);
      continue;
    }
    tokens.push_back(starts_line && text[0] == '#'
                         ? CppToken{CppToken::Kind::directive, text.substr(0, directive_length(text))}
                         : first_token(text));
    text.remove_prefix(tokens.back().text.size());
    starts_line = false;
  }
  return tokens;
}

}  // namespace

std::vector<CppToken> cpp_tokens(std::string_view source) { return tokens_of(source, true); }

std::vector<CppToken> directive_tokens(const CppToken& directive) { return tokens_of(directive.text.substr(1), false); }

std::string_view directive_verb(const CppToken& token) {
  if (token.kind != CppToken::Kind::directive) return "";
  const std::vector<CppToken> words = directive_tokens(token);
  return words.empty() ? "" : words[0].text;
}

bool directive_is(std::span<const CppToken> words, std::string_view first, std::string_view second) {
  return !words.empty() && words[0].text == first && (second.empty() || (words.size() > 1 && words[1].text == second));
}

std::optional<std::string_view> included_name(std::span<const CppToken> directive_words) {
  if (directive_words.size() < 2 || directive_words[0].text != "include") return std::nullopt;
  const std::string_view first = directive_words[1].text;
  if (first.size() > 2 && first.starts_with('"')) return first.substr(1, first.size() - 2);
  if (directive_words.size() < 4 || first != "<" || directive_words.back().text != ">") return std::nullopt;
  return std::string_view(first.data() + 1, directive_words.back().text.data());
}

std::vector<std::pair<std::string, bool>> file_names_in_directives(std::string_view source) {
  std::vector<std::pair<std::string, bool>> names;
  for (const CppToken& token : cpp_tokens(source)) {
    if (token.kind != CppToken::Kind::directive) continue;
    const char* opened = nullptr;
    for (const CppToken& word : directive_tokens(token)) {
      if (word.text.size() > 2 && word.text[0] == '"')
        names.emplace_back(word.text.substr(1, word.text.size() - 2), true);
      if (word.text == ">" && opened != nullptr) names.emplace_back(std::string(opened, word.text.data()), false);
      if (word.text == "<" || word.text == ">") opened = word.text == "<" ? word.text.data() + 1 : nullptr;
    }
  }
  return names;
}

std::set<std::string> words_in(std::string_view source) {
  std::set<std::string> words;
  for (const CppToken& token : cpp_tokens(source)) {
    if (token.kind == CppToken::Kind::word) words.emplace(token.text);
    if (token.kind != CppToken::Kind::directive) continue;
    const std::vector<CppToken> inner = directive_tokens(token);
    for (std::size_t i = 1; i < inner.size() && !included_name(inner); ++i) {
      if (inner[i].kind == CppToken::Kind::word) words.emplace(inner[i].text);
    }
  }
  return words;
}

bool is_among(std::string_view text, std::string_view choices) {
  for (std::size_t at = choices.find(text); !text.empty() && at != std::string_view::npos;
       at = choices.find(text, at + 1)) {
    const std::size_t end = at + text.size();
    if ((at == 0 || choices[at - 1] == ' ') && (end == choices.size() || choices[end] == ' ')) return true;
  }
  return false;
}

}  // namespace memtune
