// How close an output must come to the reference's on some data. Nothing here needs a GPU.
#pragma once

#include <optional>
#include <string>

#include "checks/buffer_view.h"
#include "checks/datasets.h"
#include "space/call.h"

namespace memtune {

// The typical magnitude of an output's nonzero elements, and of the changes to an inout buffer. Each is the square of
// the mean of the square roots, which neither a few huge elements nor many tiny ones move far.
struct Signal {
  double size = 0;
  double change = 0;
  std::uint64_t elements = 0;
};

Signal signal_of(const Survey& survey);

struct Circumstances {
  Distribution distribution = Distribution::plain;
  Signal signal;
  double plain_signal = 0;         // on plain data, for which a stated tolerance was chosen; 0 if unknown
  bool is_exact = false;           // the reference gave whole numbers for whole numbers
  bool is_larger = false;          // than the tuned problem
  bool forgives_rounding = false;  // the code is not the variant's very machine code, and may round otherwise
};

// Only `absolute`, `relative` and `ulps` are set. Nothing means bit for bit.
std::optional<Tolerance> tolerance_in(const Buffer& buffer, const Circumstances& circumstances);

// For a stated tolerance that has let a planted mistake through.
std::string describe_loose_tolerance(const Buffer& buffer, Plant plant, const Signal& signal);

}  // namespace memtune
