// A module of PTX as its declarations, and what each refers to.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace memtune {

// The words, numbers, strings and punctuation of PTX, without comments. `ld.global.f32` and `%r1` are one word each.
std::vector<std::string_view> ptx_tokens(std::string_view text);

struct PtxDeclaration {
  enum class Kind { directive, kernel, function, variable };

  Kind kind = Kind::directive;
  std::string_view name;
  std::string_view text;
  std::span<const std::string_view> tokens;

  bool has(std::string_view token) const;
};

// Holds views of the text.
class PtxModule {
 public:
  explicit PtxModule(std::string_view text);
  PtxModule(const PtxModule&) = delete;
  PtxModule& operator=(const PtxModule&) = delete;

  // A function's definition, where it has a prototype too. Null if there is none of that name.
  const PtxDeclaration* find(std::string_view name) const;
  // Those of these names, and then all that they refer to, in the order of first mention.
  std::vector<const PtxDeclaration*> reached_from(std::span<const std::string> names) const;
  // A module of those alone. One with debugging information, which refers to everything, stays whole.
  std::string only(std::span<const std::string> names) const;
  // Whether those kernels recurse, call through a pointer or allocate on the stack. The driver then cannot work out how
  // much stack they need, and they get what the process has set aside.
  bool has_unbounded_stack(std::span<const std::string> kernels) const;

 private:
  std::string_view text_;
  std::vector<std::string_view> tokens_;
  std::vector<PtxDeclaration> declarations_;
  std::map<std::string_view, std::size_t> positions_;
};

}  // namespace memtune
