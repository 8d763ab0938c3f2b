#include "space/fallback.h"

#include <algorithm>

#include "base/error.h"
#include "space/problem.h"

namespace memtune {
namespace {

Config with_stated_values(Config config, const std::map<Symbol, Expression>& stated, const Workload& workload) {
  for (const Axis& axis : workload.axes()) {
    const auto found = stated.find(axis.name);
    if (found == stated.end()) continue;
    const Value value = evaluate(found->second, workload.scope());
    config.set(axis.name, with_origin(found->second.origin().str(),
                                      [&] { return match_value(axis.values, value, axis.name.str()); }));
  }
  return config;
}

}  // namespace

std::vector<Config> fallbacks_of(const Workload& workload) {
  const auto& all_stated = workload.space().fallbacks;
  const std::optional<Config> baseline = all_stated.empty() ? std::nullopt : workload.baseline();
  if (!baseline) return {};
  std::vector<Config> fallbacks;
  for (const auto& stated : all_stated) {
    Config config = with_stated_values(*baseline, stated, workload);
    if (config != *baseline && std::ranges::count(fallbacks, config) == 0 && workload.allows(config))
      fallbacks.push_back(std::move(config));
  }
  return fallbacks;
}

}  // namespace memtune
