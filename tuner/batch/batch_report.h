// What a batch did, or would do.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "results/result.h"

namespace memtune {

enum class JobStatus { pending, done, skipped, failed };
constexpr auto names_of(JobStatus /*tag*/) { return std::array{"pending", "done", "skipped", "failed"}; }

// One job on one GPU model.
struct JobReport {
  std::string gpu;
  std::string kernel;
  Problem problem;
  CacheMode cache = CacheMode::cold;
  JobStatus status = JobStatus::pending;
  std::string reason;  // why it is run, was skipped or has failed

  std::string device;   // that ran it
  std::string warning;  // of a job that is done
  double time_us = 0;   // the winner's
  std::int64_t evaluations = 0;
  std::int64_t resumed = 0;  // evaluations that an earlier run had made
  double duration_s = 0;     // simulated, on a replayed device

  // "transpose rows=2048 cols=2048, cold".
  std::string title() const;
};

struct BatchReport {
  std::vector<JobReport> jobs;
  bool replayed = false;
  double wall_s = 0;
  std::optional<double> simulated_s;  // when replayed devices would have ended

  std::size_t count(JobStatus status) const;
};

std::string report_as_json(const BatchReport& report);
// Nothing if the text is no whole report.
std::optional<BatchReport> parse_report(std::string_view text);

}  // namespace memtune
