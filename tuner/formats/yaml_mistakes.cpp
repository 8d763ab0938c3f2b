#include "formats/yaml_mistakes.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace memtune {
namespace {

constexpr auto nowhere = std::string_view::npos;

std::size_t line_start(std::string_view text, std::size_t position) { return text.substr(0, position).rfind('\n') + 1; }

std::string_view line_at(std::string_view text, std::size_t position) {
  text.remove_prefix(line_start(text, position));
  return text.substr(0, text.find('\n'));
}

std::size_t indent_of(std::string_view line) { return std::min(line.find_first_not_of(' '), line.size()); }

std::size_t closing_quote(std::string_view text, std::size_t opening) {
  const char quote = text[opening];
  for (std::size_t i = opening + 1; i < text.size(); ++i) {
    if (quote == '"' ? text[i] == '\\' : text.substr(i).starts_with("''")) {
      ++i;
    } else if (text[i] == quote) {
      return i;
    }
  }
  return nowhere;
}

// A long expression may go on over several lines, but none of them looks like a key or the next item.
bool swallows_entries(std::string_view text, std::size_t opening) {
  const std::size_t closing = closing_quote(text, opening);
  if (closing == nowhere) return true;
  const auto lines = split(text.substr(opening, closing - opening), '\n');
  return std::any_of(lines.begin() + 1, lines.end(), [&](std::string_view line) {
    const std::string_view content = line.substr(indent_of(line));
    const std::size_t colon = content.find(':');
    if (content.starts_with("- ")) return indent_of(line) <= indent_of(line_at(text, opening));
    return colon != nowhere && is_identifier(content.substr(0, colon)) && !content.substr(colon).starts_with("::");
  });
}

}  // namespace

void refuse_unclosed_quote(std::string_view text, std::size_t position, const std::string& file_name) {
  if (position < text.size() && text[position] == '&') position = text.find_first_not_of(' ', text.find(' ', position));
  if (position >= text.size() || (text[position] != '"' && text[position] != '\'')) return;
  if (!swallows_entries(text, position)) return;
  throw input_error("{}:{}:{}: this quote is never closed", file_name,
                    std::ranges::count(text.substr(0, position), '\n') + 1, position - line_start(text, position) + 1);
}

void refuse_unclosed_quotes_before(std::string_view text, std::size_t position, const std::string& file_name) {
  char previous = '\n';
  for (std::size_t i = 0; i < position; ++i) {
    if (text[i] == ' ') continue;
    if (text[i] == '#') {
      i = std::min(text.find('\n', i), position - 1);
    } else if ((text[i] == '"' || text[i] == '\'') && std::string_view("\n:-[{,").find(previous) != nowhere) {
      refuse_unclosed_quote(text, i, file_name);
      i = closing_quote(text, i);
    }
    previous = text[i];
  }
}

std::string likely_mistake(std::string_view text, std::size_t position) {
  const std::string_view line = line_at(text, position);
  const std::string_view before = text.substr(0, line_start(text, position) + line.size());
  const auto unclosed = [&](char open, char close) {
    return std::ranges::count(text, open) > std::ranges::count(text, close);
  };
  if (before.find("\n\t") != nowhere || line.substr(indent_of(line)).starts_with('\t')) {
    return "; indent with spaces, not tabs";
  }
  if (before.find("\xC2\xA0") != nowhere) return "; the file holds no-break spaces, which must be plain ones";
  if (line.starts_with("```")) return "; remove this Markdown fence";
  if (unclosed('[', ']')) return "; a '[' is never closed";
  if (unclosed('{', '}')) return "; a '{' is never closed";
  if (line.find_first_of("[]'\"*&|>%") != nowhere) return "; if this line holds an expression, put all of it in quotes";
  return "; check the indentation, and that a space follows each ':'";
}

}  // namespace memtune
