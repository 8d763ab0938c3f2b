// Where else a variant may be used, and so where else it must be tried.
#pragma once

#include <vector>

#include "space/workload.h"

namespace memtune {

// What must be true of another problem for `config`, as it was compiled for this workload, to be used there: the
// requirements hold, it is still worth trying, and every value that went into the compile or chose the steps is the
// same. They name only the problem's whole numbers; its choices, the device and the parameters have been put in.
std::vector<Expression> validity_conditions(const Workload& workload, const Config& config);

// Throws where one of them has no value at that problem.
bool all_hold(const std::vector<Expression>& conditions, const Problem& problem);

enum class Steps { as_tuned, any };

// The same with `device.*` left as names. With Steps::any, whichever steps a problem calls for may run.
std::vector<Expression> validity_conditions_on_any_gpu(const Workload& workload, const Config& config, Steps steps);

// The entries of a problem that are picked from a list, such as its element type.
Bindings choices_of(const Space& space, const Problem& problem);

// Tiny, ragged and lopsided problems that meet the conditions. None if a file fixes the sizes.
std::vector<Problem> other_sizes(const Workload& workload, const std::vector<Expression>& conditions);
// The same kept below the tuned sizes, as far as the conditions allow, and one that is ragged and nearly as large.
std::vector<Problem> smaller_sizes(const Workload& workload, const std::vector<Expression>& conditions);

}  // namespace memtune
