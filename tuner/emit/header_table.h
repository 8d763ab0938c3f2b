// The part of a header that is particular to its results: the table of entries, and a plan for each variant.
#pragma once

#include "emit/header_entries.h"
#include "emit/header_sources.h"

namespace memtune {

// The `Tuning` that header_runtime/ takes as a template argument. The kernels that it launches are added to `code`.
std::string tuning_table(const Space& space, const Interface& interface, const std::vector<HeaderEntry>& entries,
                         DeviceCode& code);

}  // namespace memtune
