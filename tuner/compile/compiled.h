#pragma once

#include <string>
#include <vector>

#include "base/json.h"

namespace memtune {

struct CompiledKernel {
  std::string symbol;
  // Equal for kernels that must behave alike. Empty where that cannot be told, as for one that uses global variables.
  std::string code_hash;
  std::vector<int> parameter_sizes;
  std::vector<std::string> parameter_types;  // as C++ spells them; none for a kernel with C linkage
  bool waits_for_previous_grid = false;
  bool pins_cache_lines = false;
  bool streams_both_ways = false;  // it marks both loads and stores to be evicted first
  // A thread's widest accesses that may be to global memory, in bytes; 0 if there are none.
  int load_width = 0;
  int store_width = 0;
};

// What became of a Build.
struct Compiled {
  std::string module;  // the cubin's name in the cache; empty if the compile failed
  std::vector<CompiledKernel> kernels;
  std::vector<std::string> constants;
  std::string log;  // of a failure

  bool is_ok() const { return !module.empty(); }
  // The log's first error, which names the user's file and line.
  std::string first_error() const;
};

// A missing header may be installed tomorrow. Every other failure follows from what was compiled.
bool is_header_missing(std::string_view log);

MEMTUNE_DECLARE_JSON(CompiledKernel);
MEMTUNE_DECLARE_JSON(Compiled);

}  // namespace memtune
