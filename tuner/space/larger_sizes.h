// Problems that are larger than the tuned one, and the measures by which their sizes are bounded.
#pragma once

#include <optional>
#include <vector>

#include "space/workload.h"

namespace memtune {

// Stands beside the names of the sizes for the elements of the largest buffer. No problem entry can have this name.
constexpr const char* buffer_elements = "buffer elements";
// A 32-bit index reaches no further.
constexpr std::int64_t most_narrow_elements = INT32_MAX;

// Whether a buffer has more elements than that, though the space does not say that its kernel is written for it.
bool is_past_narrow_indices(const Workload& workload);

// Each of the problem's sizes, and `buffer_elements`.
Bindings size_measures(const Workload& workload);
// The elements of a buffer that is no scratch buffer, with its padding.
Expression elements_of(const Argument& buffer);

// The measures to grow, one at a time: the sizes, and if there are several and `with_total` is set, `buffer_elements`.
// None if a file fixes the sizes.
std::vector<Symbol> growth_directions(const Workload& workload, bool with_total);

struct Growth {
  Symbol measure;  // one size grows while the others are small; for `buffer_elements`, all grow together
  std::int64_t factor = 2;
  bool is_ragged = false;  // just short of that many times the tuned size, rather than a round number
  Bindings ceilings = {};  // that sizes must not pass
};

// Nothing if the conditions allow none, or it would take too much memory.
std::optional<Problem> larger_problem(const Workload& workload, const std::vector<Expression>& conditions,
                                      const Growth& growth);

// The largest factor that memory allows among `wanted`, its half, its quarter and so on; `least` if none above that
// does.
std::int64_t affordable_factor(const Workload& workload, Symbol measure, std::int64_t least, std::int64_t wanted);

}  // namespace memtune
