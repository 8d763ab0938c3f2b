#include "tuning/dry_compile.h"

#include "formats/array_file.h"
#include "measure/checker_build.h"
#include "measure/compile_stage.h"
#include "tuning/source_error_watch.h"

namespace memtune {
namespace {

class CompileOnlyScreening : public Screening {
 public:
  CompileOnlyScreening(CompilePool& pool, const Workload& workload, ShortcutAudit& audit)
      : compiles_(pool, workload, CacheMode::warm, audit) {}

  std::size_t room() override { return compiles_.ready() == 0 ? compiles_.room() : 0; }
  void submit(std::span<const Config> configs) override { compiles_.submit(configs); }
  void wait(double timeout_s) override {
    if (compiles_.ready() == 0) compiles_.wait(timeout_s);
  }
  void deliver(const TrialSink& sink) override {
    while (compiles_.ready() > 0) {
      const auto [config, built, compile_s, is_exact] = compiles_.take();
      Trial trial = built.failure.value_or(Trial{config});
      trial.compile_s = compile_s;
      trial.is_exact = is_exact;
      if (!compiles_.hand_over(std::move(trial), sink)) return;
    }
  }
  std::vector<Overdue> take_overdue() override { return compiles_.take_overdue(); }
  Pace pace() override { return compiles_.pace(); }

 private:
  CompileStage compiles_;
};

}  // namespace

std::vector<Trial> dry_compile(CompilePool& pool, const Workload& workload, const VariantSet& variants,
                               const SearchPlan& plan, std::uint64_t seed, ShortcutAudit& audit,
                               const std::function<void(const SearchProgress&)>& report) {
  for (const Buffer& buffer : workload.buffers()) {
    if (buffer.fill.kind == FillKind::file || buffer.fill.kind == FillKind::formula) initial_elements(buffer);
    if (buffer.has_stated_answer()) expected_elements(buffer);
  }
  // A reference or a stated answer would leave the kernel itself with no exact build.
  if (const auto baseline = workload.baseline()) audit.require_exact(*baseline);
  // It compiles beside the variants, and its errors are shown as soon as they are known.
  std::optional<PendingVariant> reference = submit_reference(pool, workload);
  const auto check_reference = [&] {
    if (reference) collect_reference(pool, workload, *std::exchange(reference, std::nullopt));
  };
  const std::optional<PendingVariant> checker = submit_checker(pool, workload);
  const auto compile_all = [&] {
    SourceErrorWatch watch(workload.space());
    const auto on_trial = [&](const Trial& trial) {
      if (reference && reference->is_ready()) check_reference();
      watch.note(trial);
    };
    CompileOnlyScreening screening(pool, workload, audit);
    return run_search(variants, plan, starting_at_baseline(workload, variants, seed), screening,
                      {.on_trial = on_trial, .report = report});
  };
  SearchRun run = compile_all();
  // Shortcuts leave the host code out, and so pass a mistake in it that no stored variant could get past.
  const auto baseline = std::ranges::find(run.trials, workload.baseline(), &Trial::config);
  if (baseline != run.trials.end() && baseline->outcome == Outcome::compile_failed && !audit.disagreement() &&
      submit_variants(pool, workload, {&baseline->config, 1})[0].compiled.get().is_ok()) {
    audit.give_up("the baseline does not compile as written");
    run = compile_all();
  }
  check_reference();
  if (checker) collect_checker(pool, workload, *checker);
  return std::move(run.trials);
}

}  // namespace memtune
