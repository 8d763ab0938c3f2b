#include "measure/checker_build.h"

#include "formats/catalog.h"

namespace memtune {

std::optional<PendingVariant> submit_checker(CompilePool& pool, const Workload& workload) {
  const std::optional<Program>& checker = workload.space().checker;
  if (!checker) return std::nullopt;
  const Config config = *workload.baseline();
  PendingVariant pending{config, std::nullopt, workload.build(*checker, config), workload.call(*checker, config)};
  if (const auto limit = exceeded_limit(pending.call, workload.gpu()))
    throw input_error("the check kernel cannot run at {}: {}", to_string(workload.problem()), *limit);
  pending.build.compiler = exact_compiler(workload.space());
  pending.compiled = pool.submit(pending.build, workload.gpu().architecture(), Urgency::urgent);
  return pending;
}

Runnable collect_checker(const CompilePool& pool, const Workload& workload, const PendingVariant& pending) {
  const BuiltVariant built = collect(pool, workload, pending, CacheMode::warm);
  if (!built.failure) return built.runnable;
  throw input_error("{}: the check kernel cannot be used: {}", workload.space().checker->steps[0].origin,
                    built.failure->detail);
}

}  // namespace memtune
