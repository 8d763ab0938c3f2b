#pragma once

#include <vector>

#include "results/result.h"

namespace memtune {

// Those of a result's variants that ran in its finals, and so not the nearby or the automatic one.
inline std::vector<Finalist*> finalists_of(Result& result) {
  std::vector<Finalist*> finalists{&result.best};
  for (Finalist& runner_up : result.runners_up) finalists.push_back(&runner_up);
  for (Finalist& fallback : result.fallbacks) finalists.push_back(&fallback);
  if (result.baseline) finalists.push_back(&*result.baseline);
  return finalists;
}

}  // namespace memtune
