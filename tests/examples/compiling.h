#pragma once

#include "measure/variant_builds.h"
#include "support/support.h"

namespace memtune {

// Compiles the reference and these variants with NVRTC, and checks their signatures. Gives the first failure.
inline std::string first_compile_failure(const Workload& workload, const std::vector<Config>& configs) {
  const TempFolder cache;
  CompilePool pool(cache.path(), 1);
  const std::vector<PendingVariant> submitted = submit_variants(pool, workload, configs);
  if (const auto reference = submit_reference(pool, workload)) collect_reference(pool, workload, *reference);
  for (const PendingVariant& pending : submitted) {
    if (const auto failure = collect(pool, workload, pending, CacheMode::warm).failure) return failure->detail;
  }
  return "";
}

}  // namespace memtune
