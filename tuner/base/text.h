#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace memtune {

// The fewest letters to insert, delete or change. Case does not count.
std::size_t edit_distance(std::string_view a, std::string_view b);
// The one of `known` that `word` may be a misspelling of.
std::optional<std::string> nearest_word(std::string_view word, const std::vector<std::string>& known);
// "; did you mean 'x'?" if one of `known` is close to `word`, else the choices if they are few, else nothing.
std::string suggestion(std::string_view word, const std::vector<std::string>& known);

std::string_view trimmed(std::string_view text);
std::vector<std::string_view> split(std::string_view text, char separator);

// Cut to `length` bytes with "...", and with control characters made spaces: fit for one line of a message.
std::string excerpt(std::string_view text, std::size_t length = 60);

bool is_word_character(char c);
bool is_identifier(std::string_view text);
// As macros are by custom.
bool is_in_capitals(std::string_view name);

// Quoted where needed, so that a POSIX shell reads it as one word and expands nothing in it.
std::string shell_word(std::string_view text);

// 4362 as "4,362".
std::string with_commas(std::uint64_t number);

// The number that is the whole of `text`.
template <typename Number>
std::optional<Number> parse_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return number;
}

}  // namespace memtune
