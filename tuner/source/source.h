// A kernel's source with its local includes written into it, so that one text is hashed, compiled and shipped.
#pragma once

#include <set>
#include <span>
#include <string>
#include <vector>

#include "base/files.h"

namespace memtune {

struct Source {
  std::vector<Path> files;                   // the source first, then what it includes
  std::string text;                          // #line directives keep the compiler's messages at the user's own lines
  std::vector<std::string> system_includes;  // those not found locally, such as cuda_fp16.h
  std::set<std::string> words;               // every name that it mentions
  std::set<std::string> defined_macros;
  bool pastes_tokens = false;  // if so, it may use names that it does not mention
};

Source read_source(const Path& path, std::span<const Path> include_paths);

struct Macro {
  std::string name;
  std::string value;
  friend auto operator<=>(const Macro&, const Macro&) = default;
};

std::string define_lines(std::span<const Macro> macros);

}  // namespace memtune
