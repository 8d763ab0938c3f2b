#include "measure/gpu_problem.h"

namespace memtune {
namespace {

// Enough to hide this process's share of a trial, and few enough that a stop wastes little.
constexpr std::size_t requests_ahead = 4;

}  // namespace

void GpuProblem::screen(std::span<const Config> configs, const TrialSink& sink) {
  const std::vector<PendingVariant> submitted = submit_variants(pool_, workload_, configs);
  struct Entry {
    std::optional<Trial> failure;
    std::string identity;
    bool is_twin = false;
  };
  std::vector<Entry> entries;
  const auto dispatch = [&](const PendingVariant& pending) {
    BuiltVariant built = collect(pool_, workload_, pending, settings_.cache);
    const bool is_twin = !built.identity.empty() && !by_identity_.try_emplace(built.identity).second;
    entries.push_back({built.failure, built.identity, is_twin});
    if (!built.failure && !is_twin)
      link_.send({{"do", "screen"}, {"buffers", buffers().id}, {"runnable", built.runnable}}, deadline_s());
  };
  const auto finish = [&](const Entry& entry, const Config& config) {
    Trial trial = entry.failure   ? *entry.failure
                  : entry.is_twin ? *by_identity_.at(entry.identity)
                                  : trial_from(link_.receive(), config);
    if (!entry.identity.empty()) by_identity_[entry.identity] = trial;
    trial.config = config;
    return trial;
  };
  // However this ends, nothing may be left on its way.
  const std::shared_ptr<void> tidy_up(nullptr, [&](void* /*nothing*/) {
    if (entries.size() < submitted.size()) pool_.withdraw();
    link_.discard_unanswered();
    std::erase_if(by_identity_, [](const auto& entry) { return !entry.second; });
  });
  buffers();
  for (std::size_t done = 0; done < submitted.size(); ++done) {
    while (entries.size() < submitted.size() &&
           (entries.size() == done || (link_.unanswered() < requests_ahead && submitted[entries.size()].is_ready()))) {
      dispatch(submitted[entries.size()]);
    }
    if (!sink(finish(entries[done], configs[done]))) return;
  }
}

}  // namespace memtune
