#include "measure/confirmation.h"

#include "space/other_sizes.h"

namespace memtune {
namespace {

std::optional<std::string> restriction_of(DeviceLink& link, CompilePool& pool, GpuProblem& home,
                                          std::optional<double> timeout_s, const Config& config,
                                          std::map<std::string, GpuProblem>& elsewhere) {
  const Workload& workload = home.workload();
  std::vector<Expression> conditions = validity_conditions(workload, config);
  if (oracle_of(workload.space()) == Oracle::baseline) {
    for (const Expression& constraint : workload.space().constraints) {
      conditions.push_back(substitute(constraint, device_values(workload.gpu()).with(*workload.baseline())));
    }
  }
  const GpuProblemSettings settings{.timeout_s = timeout_s, .exact_outputs = home.buffers().exact_outputs};
  bool was_tried = false;
  for (const Problem& problem : other_sizes(workload, conditions)) {
    const std::string name = to_string(problem);
    // A header checks the limits itself.
    if (reason_unrunnable(workload.at(problem), config)) continue;
    try {
      const Trial trial =
          elsewhere.try_emplace(name, link, pool, workload.at(problem), settings).first->second.confirm(config);
      if (!trial.is_ok()) return fmt::format("at {} it is {}: {}", name, name_of(trial.outcome), trial.detail);
    } catch (const Error& error) {
      return fmt::format("it cannot be tried at {}: {}", name, error.what());
    }
    was_tried = true;
  }
  if (!was_tried) return "there is no other size at which it can be tried";
  return std::nullopt;
}

}  // namespace

std::vector<Confirmation> confirm_variants(DeviceLink& link, CompilePool& pool, GpuProblem& home,
                                           std::optional<double> timeout_s, std::span<const Config> configs) {
  const Json drawn = link.ask({{"do", "draw"}, {"buffers", home.buffers().id}}, home.deadline_s());
  if (drawn.contains("fault"))
    throw job_error("the reference failed on fresh data: {}", drawn.at("detail").get<std::string>());
  std::vector<Confirmation> confirmations;
  std::map<std::string, GpuProblem> elsewhere;
  for (const Config& config : configs) {
    const Trial trial = home.confirm(config);
    // It ran at the usual alignment, so the variant is sound and the space's claim is not. Many more would fault alike.
    if (trial.detail.ends_with("misaligned address")) {
      throw input_error("{}: {} faults on buffers that have only the 'align' stated for them",
                        home.workload().space().path.string(), to_string(config));
    }
    confirmations.push_back(
        {trial, trial.is_ok() ? restriction_of(link, pool, home, timeout_s, config, elsewhere) : std::nullopt});
  }
  return confirmations;
}

}  // namespace memtune
