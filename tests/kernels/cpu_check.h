// Checks a space's kernel against its reference without a GPU.
#pragma once

#include <string>
#include <vector>

#include "support/support.h"

namespace memtune {

struct CpuCheck {
  std::string space;               // a built-in's name, or a path
  std::vector<Bindings> problems;  // small ones: a thread's every access is checked
  // Problems too large to run, whose variants are sampled too, as a header would reuse their winners.
  std::vector<Bindings> tuned_at;
  // The size of the seeded sample, which seeks to cover every parameter value. MEMTUNE_TEST_VARIANTS overrides it, and
  // MEMTUNE_TEST_SEED draws another. A third as many again, or MEMTUNE_TEST_SLOW_VARIANTS, are drawn without the
  // space's `worth_trying`.
  int variants = 24;
  // For each of these, the sample also has a variant with those values.
  std::vector<Config> including;
  // Entries that all the problems share. Those of a family must be of one form.
  Bindings form;
};

int number_from_environment(const char* name, int otherwise);

// Runs the baseline, the fallbacks and the sample at every problem where the constraints allow them, with threads and
// blocks in both orders, which must give the same bits. Returns the first fault with its variant and problem, or an
// empty string.
std::string first_fault(const CpuCheck& check);
// The same for several, with one run of the compiler.
std::string first_fault_among(const std::vector<CpuCheck>& checks);

}  // namespace memtune
