// The macros and constants of a source, and which of them a kernel can reach.
#pragma once

#include <deque>
#include <map>

#include "init/cpp_expression.h"
#include "source/source.h"

namespace memtune {

class SourceConstants {
 public:
  // `defines` are those of the compiler's command line. A branch that needs any other macro from there is left out.
  explicit SourceConstants(const Outline& outline, std::span<const Macro> defines = {});

  // What the name may stand for: one piece of code for each definition. Macros with parameters have none.
  const std::vector<Code>& definitions_of(std::string_view name) const;
  // Nothing unless it comes to one expression. The names in `kept` stay names.
  std::optional<Expression> expression_of(std::string_view name, const std::set<std::string>& kept = {}) const;
  std::optional<std::int64_t> value_of(std::string_view name) const;
  std::optional<std::int64_t> value_of(Code code) const;
  // Whether the source gives it a number of its own, rather than one that follows from other names.
  bool is_free(std::string_view name) const;

 private:
  void add_constants(Code code);

  std::deque<Outline> bodies_;
  std::map<std::string, std::vector<Code>, std::less<>> definitions_;
  std::map<std::string, std::string> defined_outside_;
  mutable std::set<std::string> being_expanded_;
  mutable std::size_t expansions_ = 0;  // since the outermost began
};

// The words of a kernel, and of every function, type, constant and macro that it leads to.
std::set<std::string> words_reached(const Outline& outline, const Declaration& kernel);

}  // namespace memtune
