#include "batch/batch_report.h"

#include <algorithm>

#include "results/result_json.h"

namespace memtune {

MEMTUNE_DEFINE_JSON(JobReport, gpu, kernel, problem, cache, status, reason, device, warning, time_us, evaluations,
                    resumed, duration_s)
MEMTUNE_DEFINE_JSON(BatchReport, replayed, wall_s, simulated_s, jobs)

std::string JobReport::title() const {
  return excerpt(fmt::format("{}{}{}, {}", kernel, problem.empty() ? "" : " ", to_string(problem), name_of(cache)),
                 200);
}

std::size_t BatchReport::count(JobStatus status) const { return std::ranges::count(jobs, status, &JobReport::status); }

std::string report_as_json(const BatchReport& report) {
  Json document;
  for (const JobStatus status : {JobStatus::pending, JobStatus::done, JobStatus::skipped, JobStatus::failed})
    document[name_of(status)] = report.count(status);
  document.update(Json(report));
  return json_text(document, 2);
}

std::optional<BatchReport> parse_report(std::string_view text) {
  try {
    return parse_json(text).get<BatchReport>();
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

}  // namespace memtune
