#include "compile/code_hash.h"

#include <elf.h>

#include <algorithm>

#include "base/hash.h"

namespace memtune {
namespace {

template <typename Header>
Header header_at(std::string_view cubin, std::size_t offset) {
  Header header{};
  cubin.copy(reinterpret_cast<char*>(&header), sizeof header, offset);
  return header;
}

// The kernel's instructions, their private constants, and the size of its shared memory.
void add_machine_code(Hasher& hasher, std::string_view cubin, const std::string& symbol) {
  const auto file = header_at<Elf64_Ehdr>(cubin, 0);
  const auto section = [&](std::size_t i) { return header_at<Elf64_Shdr>(cubin, file.e_shoff + i * file.e_shentsize); };
  const char* names = cubin.data() + section(file.e_shstrndx).sh_offset;
  for (const std::string_view kind : {".text.", ".nv.constant2.", ".nv.shared."}) {
    for (std::size_t i = 0; i < file.e_shnum; ++i) {
      const Elf64_Shdr header = section(i);
      if (header.sh_size == 0 || names + header.sh_name != std::string(kind) + symbol) continue;
      const bool has_contents = kind != ".nv.shared.";
      hasher.add(has_contents ? std::string(cubin.substr(header.sh_offset, header.sh_size))
                              : std::to_string(header.sh_size));
    }
  }
}

// Names and labels become numbers, in the order of first use. What the driver supplies, such as vprintf, keeps its
// name.
std::string without_names(std::span<const std::string_view> tokens, std::span<const PtxDeclaration* const> reached,
                          std::map<std::string_view, std::size_t>& numbers) {
  std::string text;
  for (const std::string_view token : tokens) {
    const auto is_declared = [&](const PtxDeclaration* each) {
      return token.starts_with(each->name) && each->tokens[0] != ".extern" &&
             (token == each->name || token.substr(each->name.size()).starts_with("_param_"));
    };
    const bool is_name = token.starts_with('$') || token.starts_with("_Z") || token.starts_with("__local_depot") ||
                         std::ranges::any_of(reached, is_declared);
    if (token == ".visible") continue;
    text +=
        is_name ? "#" + std::to_string(numbers.try_emplace(token, numbers.size()).first->second) : std::string(token);
    text += ' ';
  }
  return text;
}

}  // namespace

std::string code_hash_of(std::span<const PtxDeclaration* const> reached, std::string_view cubin, const Build& build) {
  const PtxDeclaration& kernel = *reached[0];
  const bool stands_alone = std::ranges::all_of(reached.subspan(1), [](const PtxDeclaration* each) {
    return each->kind == PtxDeclaration::Kind::variable && each->has(".shared");
  });
  Hasher hasher;
  std::map<std::string_view, std::size_t> numbers;
  if (stands_alone && !cubin.empty()) {
    // Its head holds its parameters and its launch bounds.
    hasher.add(without_names({kernel.tokens.begin(), std::ranges::find(kernel.tokens, "{")}, reached, numbers));
  } else {
    // The same instructions can reach other variables and functions, which only the PTX tells apart.
    for (const PtxDeclaration* each : reached) hasher.add(without_names(each->tokens, reached, numbers));
    for (const std::string& option : build.options) hasher.add(option);
  }
  // In a shared program, where a variable lies depends on the other variants, and the instructions with it.
  if (!cubin.empty() && (stands_alone || build.compiler != Compiler::shortcut))
    add_machine_code(hasher, cubin, std::string(kernel.name));
  return hasher.finish();
}

}  // namespace memtune
