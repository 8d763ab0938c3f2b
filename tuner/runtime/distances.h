// How near a tuned problem is to a call. A header chooses by these, and a search starts from the same choice.
#pragma once

#include <algorithm>

#include "number.h"

namespace memtune {
namespace runtime {
namespace detail {

// 0 for the same compute capability. Of two others equally near the older is nearer, since its code asks less of a GPU.
inline long long architecture_distance(long long tuned, long long wanted) {
  return tuned > wanted ? 2 * (tuned - wanted) + 1 : 2 * (wanted - tuned);
}

// One that has no value is 0. It is bounded, so that distances can stand for "out of reach".
inline float coordinate(Number value) {
  return value.is_numeric() ? static_cast<float>(std::clamp(value.as_real(), -1e6, 1e6)) : 0;
}

}  // namespace detail
}  // namespace runtime
}  // namespace memtune
