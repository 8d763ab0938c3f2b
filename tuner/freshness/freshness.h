#pragma once

#include <map>
#include <memory>

#include "results/store.h"

namespace memtune {

enum class Freshness { current, stale, space_missing };
constexpr auto names_of(Freshness /*tag*/) { return std::array{"current", "stale", "space_missing"}; }

// Opens the spaces that results name, each once.
class SpaceIndex {
 public:
  // Null if it has gone or no longer reads.
  std::shared_ptr<const Space> space_of(const Result& result);
  Freshness freshness_of(const Result& result);

 private:
  std::map<std::string, std::shared_ptr<const Space>> spaces_;
};

}  // namespace memtune
