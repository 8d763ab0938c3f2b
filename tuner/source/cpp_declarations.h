// Just enough of a C++ parser to tell a source's declarations apart, without running the preprocessor.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "source/bracket_nesting.h"
#include "source/branch_choice.h"

namespace memtune {

using Code = std::span<const CodeToken>;

// The token's text, or nothing where `position` is outside the code, as 0 - 1 is.
inline std::string_view text_at(Code code, std::size_t position) {
  return position < code.size() ? code[position].text : std::string_view();
}

bool mentions(Code code, std::string_view text);

// The position of what closes the ( [ { or < at `opening`, or code.size().
std::size_t closing_of(Code code, std::size_t opening);

// What stands between the bracket at `opening` and its partner, cut at the commas.
std::vector<Code> items_after(Code code, std::size_t opening);

// A statement such as `static const int TILE = 32, PAD = 1;`.
struct IntegerConstants {
  Code statement;
  std::vector<Code> declarators;  // what stands between its commas
};

std::vector<IntegerConstants> integer_constants(Code code);

// Whether the declarator is a name, = and a number.
bool is_plain_constant(Code declarator);

struct Declaration {
  enum class Kind { function, variable, type, other };

  Kind kind = Kind::other;
  Code code;
  std::size_t head = 0;  // the tokens before a function's parameters, or before the first = { or ;
  std::string scope;     // such as "image::"
  std::vector<std::string_view> names;
  std::vector<Declaration> members;  // of a class
};

// Holds views of the text.
class Outline {
 public:
  // With every branch of each #if.
  explicit Outline(std::string_view text) : Outline(cpp_tokens(text)) {}
  // Without those that are known to be left out.
  Outline(std::string_view text, const OuterMacros& outer) : Outline(tokens_in_force(text, outer)) {}
  explicit Outline(const std::vector<CppToken>& tokens);
  Outline(const Outline&) = delete;
  Outline& operator=(const Outline&) = delete;

  Code code() const { return code_; }
  const std::vector<CppToken>& directives() const { return directives_; }
  // Those in namespaces too. None if the brackets do not pair up.
  const std::vector<Declaration>& declarations() const { return declarations_; }
  // The tokens after each macro's name, of all its definitions.
  const std::map<std::string_view, std::vector<CodeToken>>& macros() const { return macros_; }

  // The __global__ functions that have a body.
  std::vector<const Declaration*> kernels() const;
  using WordTest = std::function<bool(std::string_view)>;
  // Whether the code holds such a word, perhaps by way of macros.
  bool expands_to(Code code, const WordTest& is_wanted) const;
  // Whether its head holds `word`, in the same way.
  bool is_marked(const Declaration& declaration, std::string_view word) const;

 private:
  void add_declarations(Code code, const std::string& scope, std::vector<Declaration>& found) const;
  std::size_t macro_statement_length(Code code) const;
  Declaration first_declaration(Code code) const;
  bool expands_to(Code code, const WordTest& is_wanted, std::set<std::string_view>& followed) const;

  std::vector<CodeToken> code_;
  std::vector<CppToken> directives_;
  std::map<std::string_view, std::vector<CodeToken>> macros_;
  std::vector<Declaration> declarations_;
};

}  // namespace memtune
