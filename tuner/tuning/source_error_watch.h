#pragma once

#include "base/error.h"
#include "compile/compiled.h"
#include "results/trial.h"
#include "space/space.h"

namespace memtune {

// Ends a run whose first variants all fail with one and the same compile error: the source is wrong, not they.
class SourceErrorWatch {
 public:
  explicit SourceErrorWatch(const Space& space) : space_(space) {}

  void note(const Trial& trial) {
    if (trial.outcome == Outcome::over_limits || is_cleared_) return;
    if (same_errors_++ == 0) error_ = trial.detail;
    is_cleared_ = trial.outcome != Outcome::compile_failed || trial.detail != error_ || is_refused_by_source(error_);
    if (!is_cleared_ && same_errors_ == same_errors_to_stop)
      throw job_error("{} does not compile: {}", space_.name, error_);
  }

 private:
  static constexpr int same_errors_to_stop = 24;

  const Space& space_;
  std::string error_;
  int same_errors_ = 0;
  bool is_cleared_ = false;
};

}  // namespace memtune
