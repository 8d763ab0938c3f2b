// Just enough of a C++ lexer to find names and directives outside comments and strings.
#pragma once

#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace memtune {

struct CppToken {
  enum class Kind { word, number, quoted, punctuation, directive };
  Kind kind;
  std::string_view text;  // a view of the source; a directive is its whole logical line
};

inline const char* end_of(const CppToken& token) { return token.text.data() + token.text.size(); }

// The source from the first of `tokens` to the last. If there are none, it is empty and lies just after `before`.
template <typename Token>
std::string_view text_of(std::span<const Token> tokens, const CppToken& before) {
  if (tokens.empty()) return before.text.substr(before.text.size());
  return {tokens.front().text.data(), end_of(tokens.back())};
}

// Comments and white space are dropped. Punctuation comes a character at a time, except for `::` and `##`.
std::vector<CppToken> cpp_tokens(std::string_view source);

// What follows the `#`.
std::vector<CppToken> directive_tokens(const CppToken& directive);

// Such as "ifdef"; empty for a token of code.
std::string_view directive_verb(const CppToken& token);

// Whether those tokens begin so.
bool directive_is(std::span<const CppToken> words, std::string_view first, std::string_view second = {});

// The file that those tokens name, if they are an #include that spells it out.
std::optional<std::string_view> included_name(std::span<const CppToken> directive_words);

// Whatever stands between quotes or angle brackets in a directive, with whether it is the former.
std::vector<std::pair<std::string, bool>> file_names_in_directives(std::string_view source);

// Every name in the code and its directives.
std::set<std::string> words_in(std::string_view source);

// Whether `text` is one of `choices`, which are separated by spaces.
bool is_among(std::string_view text, std::string_view choices);

// Whether that token follows `.` or `->`.
template <typename Token>
bool is_member_at(std::span<const Token> code, std::size_t at) {
  return at > 0 && (code[at - 1].text == "." || (at > 1 && code[at - 1].text == ">" && code[at - 2].text == "-"));
}

}  // namespace memtune
