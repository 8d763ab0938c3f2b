#include "compile/module_variables.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/core/demangle.hpp>
#include <set>

#include "ptx/statements.h"
#include "source/cpp_tokens.h"

namespace memtune {
namespace {

std::string name_in_source(std::string_view symbol) {
  const std::string written(symbol);
  // A plain name such as `f` would be read as the code of a type.
  std::string name = symbol.starts_with("_Z") ? boost::core::demangle(written.c_str()) : written;
  if (name.ends_with('>')) name.erase(name.find('<'));
  return name.substr(name.rfind(':') + 1);
}

// Whether the function stores through an address that it computed from the variable's.
bool stores_to(const PtxDeclaration& function, std::string_view variable) {
  std::set<std::string_view> addresses{variable};
  const auto is_address = [&](std::string_view token) { return addresses.contains(token); };
  // A loop may carry an address back to earlier instructions.
  for (std::size_t known = 0; std::exchange(known, addresses.size()) < addresses.size();) {
    for (auto first = function.tokens.begin(), end = first; end != function.tokens.end(); first = end + 1) {
      end = std::find(first, function.tokens.end(), ";");
      const auto opcode = std::find_if(first, end, [](std::string_view token) {
        return token[0] >= 'a' && token[0] <= 'z' && token.find('.') != std::string_view::npos;
      });
      if (end - opcode < 3) continue;
      const std::string_view verb = opcode->substr(0, opcode->find('.'));
      const auto place = std::find(opcode, end, "[");
      if (place != end && is_among(verb, "st atom red") && is_address(place[1])) return true;
      if (place == end && is_among(verb, "mov add sub mad cvt cvta selp and or") &&
          std::any_of(opcode + 2, end, is_address))
        addresses.insert(opcode[1]);
    }
  }
  return false;
}

}  // namespace

std::vector<ModuleVariable> variables_of(const PtxModule& ptx, std::span<const std::string> kernels) {
  const std::vector<const PtxDeclaration*> reached = ptx.reached_from(kernels);
  std::vector<ModuleVariable> variables;
  for (const PtxDeclaration* each : reached) {
    if (each->kind != PtxDeclaration::Kind::variable || each->has(".shared")) continue;
    const auto writes_it = [&](const PtxDeclaration* function) {
      return function->kind != PtxDeclaration::Kind::variable && function->has(each->name) &&
             stores_to(*function, each->name);
    };
    variables.push_back({.name = name_in_source(each->name),
                         .symbol = std::string(each->name),
                         .bytes = parse_variable(fmt::to_string(fmt::join(each->tokens, " "))).bytes,
                         .has_initial_value = each->has("="),
                         .is_written = each->has(".global") && std::ranges::any_of(reached, writes_it),
                         .is_managed = each->has(".managed")});
  }
  return variables;
}

}  // namespace memtune
