// What a <<<...>>> in the source says of a kernel's launch.
#pragma once

#include <array>

#include "init/cpp_type.h"

namespace memtune {

// Its expressions name only the kernel's own parameters and the kept constants. What could not be followed is absent.
struct LaunchSite {
  std::array<std::optional<Expression>, 3> grid;
  std::array<std::optional<Expression>, 3> block;
  std::optional<Expression> shared_bytes;
  std::map<std::string, Value> values;          // of the parameters that are passed a constant
  std::vector<std::string> template_arguments;  // as far as the launch states them

  // Puts the new names in place of the old ones in the expressions.
  void rename(const std::map<std::string, std::string>& new_names);
};

// One for each launch of that kernel in the source, in order. The names in `kept` are not replaced by their values.
std::vector<LaunchSite> launch_sites(const Outline& outline, const SourceConstants& constants, std::string_view kernel,
                                     std::span<const CppType> parameters, const std::set<std::string>& kept);

// A grid's extent for blocks of `threads`, from one that was written for blocks of that number. Nothing if it is no
// quotient by a multiple of the number.
std::optional<Expression> following_block(const Expression& grid, std::int64_t number, const Expression& threads);

}  // namespace memtune
