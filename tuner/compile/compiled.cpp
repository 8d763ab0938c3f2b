#include "compile/compiled.h"

namespace memtune {

MEMTUNE_DEFINE_JSON(CompiledKernel, symbol, code_hash, parameter_sizes, parameter_types, waits_for_previous_grid,
                    pins_cache_lines, streams_both_ways, load_width, store_width)
MEMTUNE_DEFINE_JSON(Compiled, module, kernels, constants, log)

std::string Compiled::first_error() const {
  constexpr std::size_t max_length = 300;
  for (const std::string_view line : split(log, '\n')) {
    if (line.find("error") != std::string_view::npos) return excerpt(trimmed(line), max_length);
  }
  return excerpt(trimmed(log), max_length);
}

bool is_header_missing(std::string_view log) { return log.find("open source file") != std::string_view::npos; }

}  // namespace memtune
