// Turns the arithmetic of a C++ source, such as that of a grid, into a space file's expressions.
#pragma once

#include <functional>
#include <optional>

#include "expression/expression.h"
#include "source/cpp_declarations.h"

namespace memtune {

// What an operand such as `n`, `block.x` or `image->width` stands for. Nothing if that is not known.
using OperandMeaning = std::function<std::optional<Expression>(Code operand)>;

// Nothing for code that is more than arithmetic. However a division is rounded up, it becomes a ceil_div.
std::optional<Expression> cpp_expression(Code code, const OperandMeaning& meaning);

// Of a number as it is written, such as `32u`, `(4)` or `true`.
std::optional<std::int64_t> integer_of(Code code);

// Of an expression that has come to one.
std::optional<std::int64_t> whole_number(const std::optional<Expression>& meaning);

// The tokens with a space between words.
std::string text_of_code(Code code);

}  // namespace memtune
