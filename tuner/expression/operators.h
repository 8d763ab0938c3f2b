// How operators and functions are spelt, and what they compute from plain values.
#pragma once

#include <array>
#include <span>
#include <string_view>

#include "expression/expression.h"

namespace memtune {

struct BinaryOperator {
  std::string_view spelling;
  Op op;
  int precedence;
};

constexpr int comparison_precedence = 4;
constexpr int unary_precedence = 11;

inline constexpr auto binary_operators = std::to_array<BinaryOperator>({
    {"or", Op::logical_or, 1}, {"and", Op::logical_and, 2},  {"<", Op::less, 4},    {"<=", Op::less_equal, 4},
    {">", Op::greater, 4},     {">=", Op::greater_equal, 4}, {"==", Op::equal, 4},  {"!=", Op::not_equal, 4},
    {"in", Op::contains, 4},   {"|", Op::bit_or, 5},         {"^", Op::bit_xor, 6}, {"&", Op::bit_and, 7},
    {"<<", Op::shift_left, 8}, {">>", Op::shift_right, 8},   {"+", Op::add, 9},     {"-", Op::subtract, 9},
    {"*", Op::multiply, 10},   {"/", Op::divide, 10},        {"%", Op::modulo, 10}, {"//", Op::floor_divide, 10},
    {"**", Op::power, 12},
});

struct Function {
  std::string_view spelling;
  Op op;
  std::size_t least_arguments;
  std::size_t most_arguments;
};

inline constexpr auto functions = std::to_array<Function>({
    {"min", Op::min, 1, SIZE_MAX},
    {"max", Op::max, 1, SIZE_MAX},
    {"abs", Op::abs, 1, 1},
    {"int", Op::to_int, 1, 1},
    {"float", Op::to_float, 1, 1},
    {"len", Op::len, 1, 1},
    {"sum", Op::sum, 1, 1},
    {"range", Op::range, 1, 3},
    {"list", Op::to_list, 1, 1},
    {"ceil", Op::ceil, 1, 1},
    {"floor", Op::floor, 1, 1},
    {"sqrt", Op::sqrt, 1, 1},
    {"log2", Op::log2, 1, 1},
    {"gcd", Op::gcd, 2, 2},
    {"ceil_div", Op::ceil_div, 2, 2},
    {"round_up", Op::round_up, 2, 2},
    {"sizeof", Op::size_of, 1, 1},
});

// These throw on overflow, division by zero and text where a number is needed.
Value compute(Op op, const Value& operand);
Value compute(Op op, const Value& left, const Value& right);

}  // namespace memtune
