// Finds the sizes, other than the tuned ones, that variants may serve.
#pragma once

#include "measure/examiner.h"

namespace memtune {

struct SizeCandidate {
  Confirmation confirmation;  // its trial has passed at the tuned problem
  bool is_baseline = false;
  bool was_watched_in_part = false;  // at the tuned problem
  bool tries_larger = true;
};

// Tries each at smaller and ragged sizes, and then at ever larger ones, and completes its confirmation.
void try_other_sizes(DeviceLink& link, CompilePool& pool, Examiner& examiner, GpuProblem& home,
                     std::span<SizeCandidate> candidates);

}  // namespace memtune
