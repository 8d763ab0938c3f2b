#pragma once

#include <string>

#include "explain/explanation.h"

namespace memtune {

// The verdict and the findings, then the measurements that they rest on.
std::string text_of(const Explanation& explanation, const Evidence& evidence);

}  // namespace memtune
