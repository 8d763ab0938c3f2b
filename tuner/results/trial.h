#pragma once

#include <array>
#include <cstdint>
#include <string>

#include "expression/value.h"

namespace memtune {

enum class Outcome { ok, compile_failed, over_limits, wrong, crashed, timed_out };
constexpr auto names_of(Outcome /*tag*/) {
  return std::array{"ok", "compile_failed", "over_limits", "wrong", "crashed", "timed_out"};
}

// What a variant's heaviest launch takes of a multiprocessor. All 0 where unknown, as in a replay.
struct Resources {
  int registers = 0;
  int local_bytes = 0;  // a thread's stack, which holds its spills
  int shared_bytes = 0;
  int threads_per_block = 0;
  int blocks_per_multiprocessor = 0;
  std::int64_t blocks = 0;
};

// What became of one variant.
struct Trial {
  Config config;
  Outcome outcome = Outcome::ok;
  double time_us = 0;  // if ok
  std::string detail;  // if not, why
  Resources resources;
  double elapsed_s = 0;  // since its run began

  bool is_ok() const { return outcome == Outcome::ok; }
};

}  // namespace memtune
