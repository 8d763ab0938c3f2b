// What a GpuMeasurer does outside a tuning.
#include <algorithm>

#include "formats/catalog.h"
#include "measure/gpu_measurer.h"
#include "space/problem.h"

namespace memtune {

double GpuMeasurer::copy_time_us(std::int64_t bytes) {
  const auto copy = open_space("copy");
  begin({copy, make_problem(*copy, {{"n", std::max<std::int64_t>(bytes / 2, 1)}}), gpu()}, CacheMode::cold);
  return copies(false)[0].time_us;
}

std::vector<Trial> GpuMeasurer::verify(const Workload& workload, std::span<const Config> configs) {
  if (!monitor_) attach();
  GpuProblemSettings settings{.timeout_s = options_.timeout_s};
  // Data that is drawn must be shown to exercise the kernel, as before a tuning. A file's is taken as it is.
  const auto is_drawn = [](const Buffer& each) { return each.fill.kind == FillKind::range; };
  if (std::ranges::none_of(workload.buffers(), is_drawn)) settings.inheritance = Inheritance{};
  GpuProblem problem(link_, pool_, workload, settings);
  std::vector<Trial> trials;
  for (const PendingVariant& pending :
       submit_variants(pool_, workload, configs, exact_compiler(workload.space()), Urgency::urgent)) {
    if (!trials.empty() && !trials[0].is_ok()) break;
    BuiltVariant built;
    try {
      built = collect(pool_, workload, pending, settings.cache);
    } catch (const Error& error) {
      // The arguments fit the first. Another may not take them, as when a constant sets the size of a variable.
      if (trials.empty() || error.code() != ExitCode::bad_input) throw;
      built.failure = Trial{pending.config, Outcome::compile_failed, 0, error.what()};
    }
    const Json request{{"do", "confirm"},
                       {"buffers", problem.buffers().id},
                       {"runnable", built.runnable},
                       {"dataset", Dataset::first}};
    trials.push_back(built.failure ? *built.failure
                                   : trial_from(link_.ask(request, problem.deadline_s()), configs[trials.size()]));
  }
  return trials;
}

}  // namespace memtune
