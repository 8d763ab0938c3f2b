#include "freshness/freshness.h"

#include "base/error.h"
#include "formats/catalog.h"
#include "freshness/exact_code.h"

namespace memtune {

std::shared_ptr<const Space> SpaceIndex::space_of(const Result& result) {
  const auto [entry, is_new] = spaces_.try_emplace(space_name_of(result));
  try {
    if (is_new) entry->second = open_space(entry->first);
  } catch (const Error&) {
    return nullptr;
  }
  return entry->second;
}

Freshness SpaceIndex::freshness_of(const Result& result) {
  const auto space = space_of(result);
  if (!space) return Freshness::space_missing;
  if (is_current(result.subject, *space)) return Freshness::current;
  if (result.best.code.verified_as.empty()) return Freshness::stale;
  if (!pool_) pool_ = std::make_unique<CompilePool>();
  Result carried = result;
  carry_over(space, {&carried, 1}, *pool_);
  return is_current(carried.subject, *space) ? Freshness::edited : Freshness::stale;
}

}  // namespace memtune
