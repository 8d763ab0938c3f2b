// Puts variants through the checks of confirmation at one problem.
#pragma once

#include "measure/gpu_problem.h"
#include "measure/watched_builds.h"

namespace memtune {

enum class Watching { none, bounds, bounds_and_races };

struct ExaminationPlan {
  Watching watching = Watching::none;  // comes first, since a watched build does not fault where the variant would
  std::vector<Dataset> datasets;
};

// What became of one variant.
struct VariantReport {
  enum class Cause { other, stray_access, race, misalignment };

  Trial trial;  // if it passed, with the rough time of one call
  Cause cause = Cause::other;
  std::optional<std::string> why_unwatched = {};
  bool was_watched_in_part = false;  // its blocks ran too long for the schedules to last
};

class Examiner {
 public:
  Examiner(DeviceLink& link, WatchedBuilds& watched) : link_(link), watched_(watched) {}

  // Throws if the reference fails on the second dataset. It may fail on those after, which are then left out.
  std::vector<VariantReport> examine(GpuProblem& problem, std::span<const Config> configs, const ExaminationPlan& plan);
  // Where the reference reads or writes outside its buffers. Nothing either if it cannot be watched.
  std::optional<std::string> stray_access_of(const Runnable& reference, int buffers, double deadline_s,
                                             Dataset dataset = Dataset::first);

 private:
  bool load(GpuProblem& problem, Dataset dataset);
  void watch(GpuProblem& problem, const Runnable& runnable, Watching watching, VariantReport& report);
  void confirm(GpuProblem& problem, const Runnable& runnable, Dataset dataset, VariantReport& report);

  DeviceLink& link_;
  WatchedBuilds& watched_;
};

// The usual cause of a stray access by the kernel that gives the answers is in the space.
Error stray_reference_error(const Workload& workload, const std::string& stray_access);

// Throws that error if it explains why the problem's buffers could not be set up.
void blame_stray_reference(DeviceLink& link, const Workload& workload, BuffersSpec spec);

}  // namespace memtune
