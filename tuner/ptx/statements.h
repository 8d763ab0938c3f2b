// Splits PTX into its statements. It reads what compilers write and what inline assembly may hold, and checks nothing.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace memtune {

bool is_ptx_name_character(char c);

struct PtxStatement {
  enum class Kind { directive, instruction, label, open, close };

  Kind kind = Kind::directive;
  std::string text;  // without comments; with its semicolon, if it has one
  int depth = 0;     // of the braces around it; a function's own are at 0
};

std::vector<PtxStatement> ptx_statements(std::string_view ptx);

struct PtxInstruction {
  std::string guard;                  // "@p", "@!p" or empty
  std::vector<std::string> words;     // ld.global.f32 as ld, global and f32
  std::vector<std::string> operands;  // a vector or an address is one
  std::string unguarded;              // the whole text after the guard

  bool has(std::string_view word) const;
  // The 4 of ld.global.v4.f32; 1 if it moves no vector.
  int vector_length() const;
};

PtxInstruction parse_instruction(std::string_view text);

// Of a type such as f32, b128 or bf16x2; 0 for any other word.
int ptx_type_bytes(std::string_view word);

struct PtxVariable {
  std::string name;
  std::string space;    // global, shared or const; empty if the directive declares no such variable
  long long bytes = 0;  // 0 for dynamic shared memory
};

PtxVariable parse_variable(std::string_view directive);

}  // namespace memtune
