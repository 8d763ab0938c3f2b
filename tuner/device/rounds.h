#pragma once

#include "device/problem_buffers.h"

namespace memtune {

struct Lane {
  ProblemBuffers* buffers = nullptr;
  const LoadedCall* call = nullptr;
  int calls = 1;  // in a window, at least
};

// Each round gives every lane one window. Returns the time of a call in each, round after round.
std::vector<double> time_in_rounds(std::span<const Lane> lanes, int rounds);

}  // namespace memtune
