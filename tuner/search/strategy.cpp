#include "search/strategy.h"

#include "search/blind_search.h"
#include "search/guided_search.h"

namespace memtune {

std::unique_ptr<Strategy> make_strategy(StrategyKind kind, const VariantSet& variants, SearchSetup setup) {
  switch (kind) {
    case StrategyKind::guided: return std::make_unique<GuidedSearch>(variants, std::move(setup));
    case StrategyKind::exhaustive: return std::make_unique<BlindSearch>(variants, std::move(setup), true);
    case StrategyKind::automatic:
    case StrategyKind::random: break;
  }
  return std::make_unique<BlindSearch>(variants, std::move(setup), false);
}

}  // namespace memtune
