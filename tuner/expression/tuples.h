#pragma once

#include <optional>

#include "expression/expression.h"

namespace memtune {

// A comparison of tuples, such as (a, b) in [(1, 2), (3, 4)], as comparisons of single values, which is all that the
// evaluator and the headers know. Nothing for any other expression.
std::optional<Expression> without_tuples(const Expression& expression);

}  // namespace memtune
