// A space whose every variant has been measured: a CSV file with one column a parameter, then time_ms and status.
#pragma once

#include <map>
#include <string>

#include "base/files.h"
#include "results/trial.h"
#include "space/variant_set.h"

namespace memtune {

struct Recording {
  struct Row {
    Outcome outcome = Outcome::ok;
    double time_us = 0;
  };

  std::string caption;  // from lines at the top that begin with #; says where it was measured
  VariantSet variants;
  std::map<Variant, Row> rows;

  Trial trial_of(const Variant& variant) const;
  // One that was not recorded is over the limits.
  Trial trial_of(const Config& config) const;
  // 0 if no variant succeeded.
  double best_time_us() const;
};

Recording parse_recording(std::string_view text, const std::string& file_name);
Recording read_recording(const Path& path);

}  // namespace memtune
