// The rules that say what holds a variant back where no other variant does better.
#pragma once

#include <vector>

#include "explain/causes.h"

namespace memtune {

// `bytes` is what a call must move. `found` holds the faults that have been named already.
void add_own_limits(const Gpu& gpu, double bytes, const Specimen& specimen, std::vector<Cause>& found);

}  // namespace memtune
