#include "tuning/dry_compile.h"

#include "formats/array_file.h"
#include "measure/variant_builds.h"
#include "tuning/source_error_watch.h"

namespace memtune {

std::vector<Trial> dry_compile(CompilePool& pool, const Workload& workload, const VariantSet& variants,
                               const SearchPlan& plan, std::uint64_t seed,
                               const std::function<void(const SearchProgress&)>& report) {
  for (const Buffer& buffer : workload.buffers()) {
    if (buffer.fill.kind == FillKind::file || buffer.fill.kind == FillKind::formula) initial_elements(buffer);
    if (buffer.has_stated_answer()) expected_elements(buffer);
  }
  if (const auto reference = submit_reference(pool, workload)) collect_reference(pool, workload, *reference);

  SourceErrorWatch watch(workload.space());
  const auto compile = [&](std::span<const Config> configs, const TrialSink& sink) {
    for (const PendingVariant& pending : submit_variants(pool, workload, configs)) {
      const Trial trial = collect(pool, workload, pending, CacheMode::warm).failure.value_or(Trial{pending.config});
      watch.note(trial);
      if (!sink(trial)) return;
    }
  };
  return run_search(variants, plan, starting_at_baseline(workload, variants, seed),
                    {.measure = compile, .report = report})
      .trials;
}

}  // namespace memtune
