// Turns expressions into the instructions of runtime/program.h.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "expression/expression.h"

namespace memtune {

using Instructions = std::u32string;

// One program. A part that occurs more than once is computed once, before the first statement that needs it.
class ProgramWriter {
 public:
  // `inputs` are the free names, in the order of their registers. Words are added to `words`, which programs share.
  ProgramWriter(std::vector<Symbol> inputs, std::vector<std::string>& words)
      : inputs_(std::move(inputs)), words_(words), registers_(inputs_.size()) {}

  // Throws for a range whose length depends on a free name.
  void add_statement(unsigned code, const std::vector<Expression>& operands);

  const Instructions& instructions() const { return instructions_; }
  std::size_t registers() const { return registers_; }

 private:
  char32_t compute(Op op, const Instructions& operands);
  char32_t operand_for(const Expression& expression);
  char32_t operand_for(const Value& literal);
  Instructions items_of(const Expression& list);

  std::vector<Symbol> inputs_;
  std::vector<std::string>& words_;
  std::size_t registers_;
  std::map<Instructions, char32_t> computed_;
  Instructions instructions_;
};

}  // namespace memtune
