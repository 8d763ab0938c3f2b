#pragma once

#include <map>
#include <memory>

#include "compile/compile_pool.h"
#include "results/store.h"

namespace memtune {

enum class Freshness {
  current,
  edited,  // the space has changed, but not the winner: it still serves, and the search may be incomplete
  stale,
  space_missing
};
constexpr auto names_of(Freshness /*tag*/) { return std::array{"current", "edited", "stale", "space_missing"}; }

constexpr bool still_serves(Freshness freshness) {
  return freshness == Freshness::current || freshness == Freshness::edited;
}

// Opens the spaces that results name, each once.
class SpaceIndex {
 public:
  // Null if it has gone or no longer reads.
  std::shared_ptr<const Space> space_of(const Result& result);
  // After an edit it compiles the winner.
  Freshness freshness_of(const Result& result);

 private:
  std::map<std::string, std::shared_ptr<const Space>> spaces_;
  std::unique_ptr<CompilePool> pool_;
};

}  // namespace memtune
