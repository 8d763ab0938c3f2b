// The C++ that fills in a Plan of runtime/plan.h: a space's expressions with all but the call put in.
#pragma once

#include <string>

#include "header/device_code.h"
#include "header/interface.h"
#include "space/other_sizes.h"

namespace memtune {

// The coordinates of problems with these choices.
std::string place_plan(const Space& space, const Interface& interface, const Bindings& choices);

// The caller's buffers, for problems with these choices.
std::string buffer_plan(const Space& space, const Interface& interface, const Bindings& choices);

struct VariantPlan {
  std::string text;
  std::size_t steps = 0;
};

// The conditions, scratch, alignments and steps of `config`, as it is compiled for this workload.
VariantPlan variant_plan(const Workload& workload, const Config& config, Steps steps, const Interface& interface,
                         DeviceCode& code);

}  // namespace memtune
