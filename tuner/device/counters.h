// Hardware counters, through CUPTI's range profiler. CUPTI is loaded on first use and leaves hooks in the driver, so a
// process that has counted must time nothing more.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "device_link/counter_values.h"

namespace memtune {

// The hardware counts only a few things at once, so each of these runs several times. Both queue their work.
struct CountedWork {
  std::function<void()> lead_in;  // not counted
  std::function<void()> run;
  int calls = 1;  // in `run`
};

// Whether memtune was built with CUPTI's headers, and finds its library.
bool has_cupti();

// For each, the mean of its calls on the current context. Throws an Error that says how to get counters, where the
// library is missing or the driver forbids them.
std::vector<Counters> read_counters(std::span<const CountedWork> work);

// The metrics that stand for counter_fields on a chip such as "GH100", as far as it has them. It needs no GPU.
std::vector<std::string> counter_metrics(const std::string& chip);

}  // namespace memtune
