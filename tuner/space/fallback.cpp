#include "space/fallback.h"

#include "base/error.h"
#include "space/problem.h"

namespace memtune {

std::optional<Config> fallback_of(const Workload& workload) {
  const auto& stated = workload.space().fallback;
  const std::optional<Config> baseline = stated.empty() ? std::nullopt : workload.baseline();
  if (!baseline) return std::nullopt;
  Config config = *baseline;
  for (const Axis& axis : workload.axes()) {
    const auto found = stated.find(axis.name);
    if (found == stated.end()) continue;
    const Value value = evaluate(found->second, workload.scope());
    config.set(axis.name, with_origin(found->second.origin().str(),
                                      [&] { return match_value(axis.values, value, axis.name.str()); }));
  }
  if (config == *baseline || !workload.allows(config)) return std::nullopt;
  return config;
}

}  // namespace memtune
