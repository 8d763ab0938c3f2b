#include "compile/compiled.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/hash.h"
#include "source/place_in_line.h"

namespace memtune {
namespace {

bool says(std::string_view log, std::string_view words) { return log.find(words) != std::string_view::npos; }

}  // namespace

MEMTUNE_DEFINE_JSON(CompiledKernel, symbol, code_hash, parameter_sizes, parameter_types, waits_for_previous_grid,
                    pins_cache_lines, streams_both_ways, load_width, store_width, synchronizes_grid)
MEMTUNE_DEFINE_JSON(ModuleVariable, name, symbol, bytes, has_initial_value, is_written, is_managed)
MEMTUNE_DEFINE_JSON(Compiled, module, kernels, constants, log, variables, compiler, target)

std::string Compiled::first_error() const {
  constexpr std::size_t max_length = 300;
  const std::vector<std::string_view> lines = split(log, '\n');
  for (std::size_t i = 0; i < lines.size(); ++i) {
    if (!says(lines[i], "error") && !says(lines[i], "fatal")) continue;
    // C++ that was given in a flag has that flag for its file, and only one line. So the column is what helps, which
    // the compiler marks under an indented copy of the line.
    // Some errors go on for several indented lines before that.
    std::size_t marked = i + 2;
    while (marked < lines.size() && trimmed(lines[marked]) != "^" && lines[marked].starts_with(' ')) ++marked;
    const bool is_marked = lines[i].starts_with("--") && marked < lines.size() && trimmed(lines[marked]) == "^";
    if (!is_marked) return excerpt(trimmed(lines[i]), max_length);
    const std::size_t mark = lines[marked].find('^');
    const std::size_t indent = std::min(lines[marked - 1].find_first_not_of(' '), mark);
    std::string_view message = trimmed(lines[i]);
    if (message.ends_with(':')) message.remove_suffix(1);
    return excerpt(message, max_length) + ", " + place_in_line(trimmed(lines[marked - 1]), mark - indent);
  }
  return excerpt(trimmed(log), max_length);
}

std::string Compiled::code_hash() const {
  Hasher hasher;
  for (const CompiledKernel& kernel : kernels) hasher.add(kernel.code_hash);
  return hasher.finish();
}

bool is_header_missing(std::string_view log) {
  return says(log, "open source file") || says(log, "No such file or directory");
}
bool may_lack_type(std::string_view log, std::string_view name) {
  return says(log, fmt::format("identifier \"{}\" is undefined", name)) || says(log, "incomplete ") ||
         says(log, "complete object type");
}
bool is_refused_by_source(std::string_view log) { return says(log, "static assertion") || says(log, "#error"); }
bool is_over_limits(std::string_view log) { return says(log, "uses too much"); }
bool needs_specific_target(std::string_view log) {
  return says(log, "not supported on .target") || says(log, "cannot be compiled for architecture");
}

}  // namespace memtune
