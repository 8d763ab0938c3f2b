#pragma once

#include <vector>

#include "expression/value.h"

namespace memtune {

inline Bindings volume(std::int64_t planes, std::int64_t rows, std::int64_t cols, std::int64_t padding = 0) {
  return {{"planes", planes}, {"rows", rows}, {"cols", cols}, {"pitch", cols + padding}};
}

// One point, skinny along each axis, ragged and even, and pitched so that a row's last vector is partly padding.
inline std::vector<Bindings> small_volumes() {
  return {volume(1, 1, 1),   volume(1, 1, 1, 3), volume(67, 1, 4),      volume(2, 70, 3),    volume(1, 2, 1100),
          volume(7, 11, 37), volume(4, 16, 128), volume(9, 19, 133, 3), volume(35, 5, 6, 2), volume(3, 3, 31, 2)};
}

// Past 2^31 points in each way; they supply variants, and show that the baseline can be launched.
inline std::vector<Bindings> large_volumes() {
  constexpr std::int64_t huge = 3'000'000'019;
  return {volume(huge, 1, 1), volume(1, huge, 1), volume(1, 1, huge), volume(1500, 1500, 1500, 4),
          volume(512, 512, 512)};
}

}  // namespace memtune
