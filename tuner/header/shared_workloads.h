#pragma once

#include <map>

#include "results/result.h"
#include "space/workload.h"

namespace memtune {

// Thousands of results come down to a few compiled variants. This keeps one workload for each, so that a variant is
// checked and written out once.
class SharedWorkloads {
 public:
  explicit SharedWorkloads(std::shared_ptr<const Space> space);

  // A workload at which `config` is compiled and launched as it is at the result's problem. Throws if the result is
  // damaged: its words go into C++, so they must be the space's own.
  std::shared_ptr<const Workload> like(const Result& result, const Config& config);

 private:
  struct OfConfig {
    std::vector<Expression> varying;  // those of fixed_by_compiling_ that the sizes or the GPU decide
    std::map<std::vector<Value>, std::shared_ptr<const Workload>> workloads;
  };

  std::shared_ptr<const Workload> checked(const Result& result, const Config& config) const;

  std::shared_ptr<const Space> space_;
  std::vector<Expression> fixed_by_compiling_;
  std::map<std::string, OfConfig> by_config_;
};

}  // namespace memtune
