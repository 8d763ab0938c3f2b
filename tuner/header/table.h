// The part of a header that is particular to its results: the table of entries, and a plan for each variant.
#pragma once

#include "header/device_code.h"
#include "header/entries.h"

namespace memtune {

// A struct `Table`, of which the `Tuning` that runtime/ takes as a template argument is made. The kernels that it
// launches are added to `code`.
std::string tuning_table(const Space& space, const Interface& interface, const std::vector<HeaderEntry>& entries,
                         DeviceCode& code);

}  // namespace memtune
