// Runs expressions that have been turned into a list of instructions. As C++, the plans of a few hundred variants would
// take a program's compiler many seconds; as data they take none.
//
// An instruction is a word that holds its code and how many operands it has, and then those. An odd operand is the
// small whole number in its upper bits, and an even one the register so numbered. Each Op fills the next register, and
// the first registers hold the inputs.
#pragma once

#include <cstddef>

#include "operations.h"

namespace memtune {
namespace runtime {
namespace detail {

constexpr int code_bits = 8;
// Codes below this are Ops. Those from here on are statements, whose meaning is the caller's.
constexpr unsigned first_statement = 128;

// Not initialised, since a program fills each before it reads it.
union Register {
  Register() {}  // NOLINT(modernize-use-equals-default)
  Number number;
};

struct Operands {
  const char32_t* words;
  std::size_t count;
  const Register* registers;

  Number operator[](std::size_t i) const {
    return (words[i] & 1) != 0 ? Number(static_cast<long long>(words[i] >> 1)) : registers[words[i] >> 1].number;
  }
  // Of an operand that is known to be a small whole number.
  unsigned small(std::size_t i) const { return words[i] >> 1; }
  Operands after(std::size_t skipped) const { return {words + skipped, count - skipped, registers}; }
};

// Its operands are the Number's kind, and its 64 bits in three parts or else a word's position and its type's bytes.
[[gnu::cold]] inline Number literal_of(Operands operands, const char* const* words) {
  const auto kind = static_cast<Number::Kind>(operands.small(0));
  if (kind == Number::Kind::word) return {words[operands.small(1)], static_cast<unsigned char>(operands.small(2))};
  const std::uint64_t bits =
      std::uint64_t{operands.small(1)} << 48 | std::uint64_t{operands.small(2)} << 24 | operands.small(3);
  double real = 0;
  std::memcpy(&real, &bits, sizeof real);
  return kind == Number::Kind::real ? Number(real) : Number(static_cast<long long>(bits));
}

// A list is written out as every item that it may have. An Op::comprehension, of a condition and an item, omits one.
// What is sought in a list, or the position in it, comes before its items.
[[gnu::cold]] inline Number apply_to_list(Op op, Operands operands) {
  const bool has_argument = op == Op::contains || op == Op::index;
  const Operands items = operands.after(has_argument ? 1 : 0);
  if (has_argument && !operands[0].is_valid()) return {};
  long long length = 0;
  for (std::size_t i = 0; i != items.count; ++i) {
    if (!items[i].is_valid()) return {};
    length += items[i].kind != Number::Kind::omitted ? 1 : 0;
  }
  if (op == Op::len) return length;
  const Whole wanted = op == Op::index ? as_whole(operands[0]) : Whole(0);
  Number result = op == Op::contains || op == Op::sum ? Number(0) : Number();
  long long position = 0;
  for (std::size_t i = 0; i != items.count && wanted.is_valid; ++i) {
    const Number item = items[i];
    if (item.kind == Number::Kind::omitted) continue;
    if (op == Op::contains) {
      result = result || item == operands[0];
    } else if (op != Op::sum && (position == wanted.value || position - length == wanted.value)) {
      result = item;
    } else if (op != Op::index) {
      result = apply_to_any(op == Op::sum ? Op::add : op, result, item);
    }
    ++position;
  }
  return result;
}

// Runs up to the next statement, and returns where that begins. `next` is the first register that is not filled yet.
inline const char32_t* compute_until_statement(const char32_t* code, const char* const* words, Register* registers,
                                               Register*& next) {
  for (Register* filled = next;; ++filled) {
    const unsigned number = *code & ((1U << code_bits) - 1);
    if (number >= first_statement) {
      next = filled;
      return code;
    }
    const auto op = static_cast<Op>(number);
    const Operands operands{code + 1, *code >> code_bits, registers};
    code += 1 + operands.count;
    if (op == Op::literal) {
      filled->number = literal_of(operands, words);
    } else if (op == Op::conditional) {
      filled->number = choose(operands[0], operands[1], operands[2]);
    } else if (op == Op::comprehension) {
      Number omitted;
      omitted.kind = Number::Kind::omitted;
      filled->number = choose(operands[0], operands[1], omitted);
    } else if (op == Op::list) {
      filled->number = apply_to_list(static_cast<Op>(operands.small(0)), operands.after(1));
    } else {
      filled->number = apply(op, operands[0], operands[operands.count - 1]);
    }
  }
}

// Calls `take` with each statement's code, counted from first_statement, and its operands, until it returns false.
template <typename Take>
void run_program(const char32_t* code, const char* const* words, Register* registers, std::size_t input_count,
                 Take take) {
  for (Register* next = registers + input_count;; code += 1 + (*code >> code_bits)) {
    code = compute_until_statement(code, words, registers, next);
    if (!take((*code & ((1U << code_bits) - 1)) - first_statement, Operands{code + 1, *code >> code_bits, registers}))
      return;
  }
}

}  // namespace detail
}  // namespace runtime
}  // namespace memtune
