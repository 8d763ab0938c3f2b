#include "freshness/freshness.h"

#include "base/error.h"
#include "formats/catalog.h"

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
  return !space ? Freshness::space_missing : is_current(result.subject, *space) ? Freshness::current : Freshness::stale;
}

}  // namespace memtune
