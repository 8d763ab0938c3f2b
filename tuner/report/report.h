// One HTML page that holds its data, style and code. The page itself is under report/.
#pragma once

#include <string>

#include "results/store.h"

namespace memtune {

struct Report {
  std::string page;
  std::size_t problems = 0;
  std::size_t trials = 0;
  std::vector<std::string> skipped;  // "path: why"
};

// Of one kernel or of all, with the runs that logged trials and stored no result. Throws if there is nothing.
Report report_of(const Store& store, const std::string& kernel = "");

}  // namespace memtune
