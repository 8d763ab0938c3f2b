#pragma once

#include <string>
#include <vector>

#include "base/json.h"

namespace memtune {

struct CompiledKernel {
  std::string symbol;
  // Of its machine code and all that it refers to, but not of any name. Equal for kernels that must behave alike.
  std::string code_hash;
  std::vector<int> parameter_sizes;
  std::vector<std::string> parameter_types;  // as C++ spells them; none for a kernel with C linkage
  bool waits_for_previous_grid = false;
  bool pins_cache_lines = false;
  bool streams_both_ways = false;  // it marks both loads and stores to be evicted first
  // A thread's widest accesses that may be to global memory, in bytes; 0 if there are none.
  int load_width = 0;
  int store_width = 0;
  bool synchronizes_grid = false;  // so it runs only in a cooperative launch
};

// A __device__ or __constant__ variable.
struct ModuleVariable {
  std::string name;  // without its scope
  std::string symbol;
  std::int64_t bytes = 0;
  bool has_initial_value = false;  // other than zeros
  bool is_written = false;         // by the kernels
  bool is_managed = false;
};

// What became of a Build.
struct Compiled {
  std::string module;  // the cubin's name in the cache; empty if the compile failed
  std::vector<CompiledKernel> kernels;
  std::vector<std::string> constants;     // the symbol for each of the Build's, or nothing if no kernel uses it
  std::string log;                        // of a failure
  std::vector<ModuleVariable> variables;  // that the kernels use
  std::string compiler;                   // such as "nvcc 13.0.88"
  std::string target;                     // such as "sm_90a"

  bool is_ok() const { return !module.empty(); }
  // The log's first error, which names the user's file and line.
  std::string first_error() const;
  // Of all its kernels.
  std::string code_hash() const;
};

// Compilers say why they failed in words alone. These functions read them, and nothing else does.

// A missing header may be installed tomorrow. Every other failure follows from what was compiled.
bool is_header_missing(std::string_view log);
// Nothing declares that name, or a type is declared and never defined, as cuda_fp16.h does with __nv_bfloat16.
bool may_lack_type(std::string_view log, std::string_view name);
// The source rules the variant out, by a static_assert or an #error.
bool is_refused_by_source(std::string_view log);
// It takes more shared memory or registers than a kernel may.
bool is_over_limits(std::string_view log);
// It uses an instruction that only a target such as sm_90a has.
bool needs_specific_target(std::string_view log);

MEMTUNE_DECLARE_JSON(CompiledKernel);
MEMTUNE_DECLARE_JSON(Compiled);

}  // namespace memtune
