#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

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
  // What it cost: a core's time in the compiler, and the GPU's time to verify and time it. 0 where that is unknown, or
  // where an earlier compile or measurement served.
  double compile_s = 0;
  double gpu_s = 0;
  // Equal for variants with the same machine code and launches; empty where that cannot be told.
  std::string identity;
  // Names the guided search that chose it, if one did, so that the same search can go on from here.
  std::string chosen_by;
  // Something else was seen at work on the GPU about then.
  bool was_contended = false;
  bool is_exact = false;                 // it is of an exact build, and not of a shortcut
  bool were_shortcuts_given_up = false;  // by then, as they had differed from exact builds

  std::vector<Resources> kernel_resources;  // of each kernel that it launches; they are not logged
  std::vector<double> samples_us;           // in a survey, whose trials are not logged

  bool is_ok() const { return outcome == Outcome::ok; }
};

}  // namespace memtune
