// A strategy proposes variants and hears what became of them, in any order. It sees no file, no clock and no GPU, so
// the same seed and the same calls give the same search.
#pragma once

#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "space/variant_set.h"

namespace memtune {

class Strategy {
 public:
  virtual ~Strategy() = default;

  // At most `count` variants that it has not proposed before; none when it is done, unless an outcome that is
  // still to come changes its mind.
  virtual std::vector<Variant> propose(std::size_t count) = 0;
  // This variant is tried without having been proposed here. `is_own` if this same search proposed it in an earlier
  // run, which makes it count towards the search's end.
  virtual void take_over(const Variant& variant, bool is_own) = 0;
  // At most once for each variant that was proposed or taken over. A failed variant has no time.
  virtual void observe(const Variant& variant, std::optional<double> time_us) = 0;
  // What trying a variant has cost, or costs at least. A strategy that hears of costs spends seconds, not evaluations.
  virtual void observe_cost(const Variant& /*variant*/, double /*cost_s*/) {}
};

enum class StrategyKind { automatic, exhaustive, guided, random };
constexpr auto names_of(StrategyKind /*tag*/) { return std::array{"auto", "exhaustive", "guided", "random"}; }

// With this many starts, some come from earlier results.
constexpr std::size_t least_warm_starts = 3;

struct SearchSetup {
  std::uint64_t seed = 0;
  // Proposed before any other: the baseline, and the leaders of similar problems. All are in the set.
  std::vector<Variant> starts;
  // False for a variant that is over the device's limits. It takes microseconds. Only an exhaustive search proposes
  // such a variant, so that it is accounted for.
  std::function<bool(const Variant&)> is_runnable = [](const Variant&) { return true; };
  // True where no budget is set: a guided search then ends when further trials are unlikely to gain 1%.
  bool stops_by_itself = false;
};

// `kind` is not `automatic`, and is `exhaustive` only for a listed set. The set must outlive the strategy.
std::unique_ptr<Strategy> make_strategy(StrategyKind kind, const VariantSet& variants, SearchSetup setup);

}  // namespace memtune
