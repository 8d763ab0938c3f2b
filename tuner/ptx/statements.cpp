#include "ptx/statements.h"

#include <algorithm>

#include "base/text.h"

namespace memtune {
namespace {

constexpr std::string_view ptx_blanks = " \t\r\n";

std::size_t end_of(std::string_view text, std::string_view closing, std::size_t from) {
  const std::size_t found = text.find(closing, from);
  return found == std::string_view::npos ? text.size() : found + closing.size();
}

std::string without_comments(std::string_view ptx) {
  std::string text;
  for (std::size_t at = 0; at < ptx.size();) {
    const std::string_view rest = ptx.substr(at);
    if (rest.starts_with("//") || rest.starts_with("/*")) {
      at = end_of(ptx, rest[1] == '/' ? "\n" : "*/", at + 2);
      text += '\n';
      continue;
    }
    const std::size_t end = rest[0] == '"' ? end_of(ptx, "\"", at + 1) : at + 1;
    text += ptx.substr(at, end - at);
    at = end;
  }
  return text;
}

// Most directives end with a semicolon. A few end with their line, and a function's heading where its body begins.
std::size_t directive_length(std::string_view rest) {
  const std::string_view word = rest.substr(0, rest.find_first_of(ptx_blanks));
  for (const std::string_view by_line :
       {".version", ".target", ".address_size", ".file", ".loc", ".b8", ".b16", ".b32", ".b64"}) {
    if (word == by_line) return end_of(rest, "\n", 0);
  }
  const std::size_t stop = std::min(rest.find_first_of(";{="), rest.size() - 1);
  return rest[stop] == '{' ? stop : end_of(rest, ";", stop);
}

// With its colon; 0 if the text does not begin with one.
std::size_t label_length(std::string_view rest) {
  const auto name = static_cast<std::size_t>(std::ranges::find_if_not(rest, is_ptx_name_character) - rest.begin());
  const std::size_t next = rest.find_first_not_of(ptx_blanks, name);
  return name > 0 && next != std::string_view::npos && rest[next] == ':' ? next + 1 : 0;
}

std::string_view take_word(std::string_view& text, std::string_view stops) {
  text.remove_prefix(std::min(text.find_first_not_of(ptx_blanks), text.size()));
  const std::string_view word = text.substr(0, text.find_first_of(stops));
  text.remove_prefix(word.size());
  return word;
}

}  // namespace

bool is_ptx_name_character(char c) { return is_word_character(c) || c == '$' || c == '%'; }

std::vector<PtxStatement> ptx_statements(std::string_view ptx) {
  using Kind = PtxStatement::Kind;
  const std::string text = without_comments(ptx);
  std::vector<PtxStatement> statements;
  int depth = 0;
  for (std::size_t at = 0; (at = text.find_first_not_of(std::string_view(" \t\r\n\0", 5), at)) != std::string::npos;) {
    const std::string_view rest = std::string_view(text).substr(at);
    const Kind kind = rest[0] == '{'           ? Kind::open
                      : rest[0] == '}'         ? Kind::close
                      : rest[0] == '.'         ? Kind::directive
                      : label_length(rest) > 0 ? Kind::label
                                               : Kind::instruction;
    const std::size_t length = kind == Kind::directive     ? directive_length(rest)
                               : kind == Kind::label       ? label_length(rest)
                               : kind == Kind::instruction ? end_of(rest, ";", 0)
                                                           : 1;
    if (kind == Kind::close) --depth;
    statements.push_back({kind, std::string(rest.substr(0, length)), depth});
    if (kind == Kind::open) ++depth;
    at += length;
  }
  return statements;
}

bool PtxInstruction::has(std::string_view word) const {
  // shared::cta is a kind of shared.
  return std::ranges::any_of(words, [&](std::string_view each) { return each.substr(0, each.find("::")) == word; });
}

int PtxInstruction::vector_length() const { return has("v8") ? 8 : has("v4") ? 4 : has("v2") ? 2 : 1; }

PtxInstruction parse_instruction(std::string_view text) {
  PtxInstruction instruction;
  if (text.starts_with('@')) {
    text.remove_prefix(text.find_first_not_of("@ \t"));
    const bool is_negated = text.starts_with('!');
    text.remove_prefix(is_negated ? 1 : 0);
    instruction.guard = (is_negated ? "@!" : "@") + std::string(take_word(text, ptx_blanks));
  }
  instruction.unguarded = text.substr(std::min(text.find_first_not_of(ptx_blanks), text.size()));
  for (const std::string_view word : split(take_word(text, " \t\r\n;[{("), '.')) instruction.words.emplace_back(word);
  int nesting = 0;
  std::string operand;
  for (const char c : text) {
    nesting += c == '[' || c == '{' || c == '(' ? 1 : c == ']' || c == '}' || c == ')' ? -1 : 0;
    if (nesting == 0 && (c == ',' || c == ';')) {
      if (!operand.empty()) instruction.operands.push_back(operand);
      operand.clear();
    } else if (ptx_blanks.find(c) == std::string_view::npos) {
      operand += c;
    }
  }
  return instruction;
}

int ptx_type_bytes(std::string_view word) {
  if (word.starts_with("bf")) word.remove_prefix(1);
  if (word.empty() || std::string_view("bsuf").find(word[0]) == std::string_view::npos) return 0;
  const int lanes = word.ends_with("x2") ? 2 : 1;
  word.remove_suffix(lanes == 2 ? 2 : 0);
  return word.empty() ? 0 : lanes * parse_number<int>(word.substr(1)).value_or(0) / 8;
}

PtxVariable parse_variable(std::string_view directive) {
  std::string_view rest = directive.substr(0, directive.find_first_of("=;"));
  if (rest.find(".func") != std::string_view::npos || rest.find(".entry") != std::string_view::npos) return {};
  PtxVariable variable;
  long long lanes = 1;
  for (std::string_view word; !(word = take_word(rest, " \t\r\n[")).empty();) {
    if (word == ".global" || word == ".shared" || word == ".const") variable.space = word.substr(1);
    if (word == ".v2" || word == ".v4") lanes = word[2] - '0';
    if (word[0] != '.') variable.name = word;
    if (word[0] == '.' && variable.bytes == 0) variable.bytes = lanes * ptx_type_bytes(word.substr(1));
  }
  if (variable.space.empty() || variable.bytes == 0) return {};
  for (std::size_t open = 0; (open = rest.find('[', open)) != std::string_view::npos; ++open) {
    variable.bytes *=
        parse_number<long long>(trimmed(rest.substr(open + 1, rest.find(']', open) - open - 1))).value_or(0);
  }
  return variable;
}

}  // namespace memtune
