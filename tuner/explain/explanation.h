// From evidence to findings: which changes cost how much, and why.
#pragma once

#include "explain/causes.h"

namespace memtune {

struct Finding {
  std::string headline;        // "PAD=0 costs 1.9x"
  std::optional<double> cost;  // the slower time over the faster; nothing where no cure was measured
  std::string parameter;       // empty unless one parameter is to blame
  std::vector<Cause> causes;
  std::string cure;
};

struct Explanation {
  std::string verdict;
  std::vector<Finding> findings;   // the costliest first
  std::vector<std::string> notes;  // about the problem and the measurements
};

Explanation explain(const Evidence& evidence);

// "given", "rival" or "winner".
std::string role_of(const Evidence& evidence, std::size_t specimen);

// The values of `config` that `base` does not share.
Config differences(const Config& config, const Config& base);

}  // namespace memtune
