#include "batch/batch.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/clock.h"
#include "base/error.h"
#include "batch/neighbourhoods.h"
#include "batch/queue.h"
#include "measure/replay_measurer.h"
#include "tuning/tune.h"
#include "tuning/warm_starts.h"

namespace memtune {
namespace {

// Verifying, timing and the ceiling take this many times a problem's buffers, and the cold rotations a fixed amount.
constexpr double memory_per_buffer_byte = 8;
constexpr double memory_per_job = gibibyte;
constexpr std::chrono::milliseconds lock_retry_interval{200};

Subject subject_on(const BatchDevice& device, const Job& job) {
  return {device.gpu,         job.space->name, job.problem, job.cache, job.space->fingerprint,
          device.environment, device.is_replay};
}

// Nothing if the stored result stands.
std::optional<std::string> reason_to_run(const Space& space, const Subject& wanted,
                                         const std::optional<Result>& stored) {
  if (!stored) return "missing";
  const Environment& then = stored->subject.environment;
  if (!is_current(stored->subject, space)) return "stale: the kernel or its space has changed";
  if (stored->awaits_confirmation()) return "it passed only the weaker checks of 0.1";
  if (then.nvrtc != wanted.environment.nvrtc) return "measured with NVRTC " + then.nvrtc;
  if (then.driver != wanted.environment.driver) return "measured with driver " + then.driver;
  if (stored->is_disturbed()) return "disturbed when it was measured";
  return std::nullopt;
}

JobReport assess(const Job& job, const BatchDevice& device, const Store& store, bool fresh) {
  JobReport report{device.gpu.name, job.space->name, job.problem, job.cache};
  try {
    const Subject subject = subject_on(device, job);
    const auto stored = store.find(subject);
    const auto reason = fresh ? "--fresh" : reason_to_run(*job.space, subject, stored);
    report.reason = reason.value_or("up to date");
    report.status = reason ? JobStatus::pending : JobStatus::skipped;
    if (!reason) report.time_us = stored->fastest().time_us;
  } catch (const Error& error) {
    report.status = JobStatus::failed;
    report.reason = fmt::format("{}; move it away to tune again", error.what());
  }
  return report;
}

std::string warning_of(const Tuning& tuning) {
  if (tuning.storage == Storage::debug_build) return "not stored, since this is a debug build (-G)";
  if (tuning.storage == Storage::kept_undisturbed) return "disturbed, also when repeated; the earlier result is kept";
  if (tuning.result.is_disturbed()) return "disturbed, also when repeated; the next batch measures it again";
  if (!tuning.result.flags.empty()) return "its time implies more than the memory's peak";
  if (const auto& leader = tuning.unbuilt_leader)
    return fmt::format("{} is faster, but its exact build did not fit the budget; tune this size with a longer one",
                       to_string(leader->config));
  return "";
}

// The devices of one GPU model, and their jobs.
struct Crew {
  std::vector<const BatchDevice*> devices;
  std::map<std::size_t, JobReport> reports;  // by position in the plan
  std::vector<std::size_t> due;              // the jobs that were pending at the start
  std::optional<JobQueue> queue;
  std::string last_loss;  // why a device had to stop
};

class Batch {
 public:
  Batch(const Plan& plan, std::span<const BatchDevice> devices, const Store& store, const BatchOptions& options)
      : plan_(plan), store_(store), options_(options) {
    for (const BatchDevice& device : devices) crews_[model_of(device.gpu)].devices.push_back(&device);
    const std::vector<std::size_t> jobs = jobs_of(plan, options.shard);
    for (auto& [model, crew] : crews_) {
      for (const std::size_t job : jobs) {
        crew.reports[job] = assess(plan.jobs[job], *crew.devices[0], store, options.fresh);
        if (crew.reports[job].status == JobStatus::pending) crew.due.push_back(job);
      }
      crew.queue.emplace(plan, crew.due);
      due_ += crew.due.size();
    }
  }

  void run() {
    if (due_ == 0) return;
    if (!options_.fresh) read_outside_results();
    neighbourhoods_.emplace(plan_);
    std::vector<std::jthread> threads;
    for (auto& entry : crews_) {
      Crew& crew = entry.second;
      if (crew.due.empty()) continue;
      for (const BatchDevice* device : crew.devices) threads.emplace_back([&, device] { serve(crew, *device); });
    }
    threads.clear();
    for (auto& [model, crew] : crews_) {
      for (const std::size_t job : crew.queue->waiting()) {
        crew.reports[job].status = JobStatus::failed;
        crew.reports[job].reason = crew.last_loss;
      }
    }
  }

  BatchReport report() const {
    BatchReport report{.wall_s = stopwatch_.elapsed_s()};
    for (const auto& [model, crew] : crews_) {
      std::vector<double> durations_s(plan_.jobs.size());
      for (const auto& [job, each] : crew.reports) durations_s[job] = report.jobs.emplace_back(each).duration_s;
      if (!crew.devices[0]->is_replay) continue;
      report.replayed = true;
      report.simulated_s = std::max(report.simulated_s.value_or(0),
                                    simulated_end_s({plan_, crew.due}, durations_s, crew.devices.size()));
    }
    return report;
  }

 private:
  // The results that this batch does not write: those of other sizes, of other GPUs, and those that memtune ships.
  void read_outside_results() {
    std::set<Path> planned;
    for (const auto& [model, crew] : crews_) {
      for (const Job& job : plan_.jobs) planned.insert(store_.result_path(subject_on(*crew.devices[0], job)));
    }
    for (const Job& job : plan_.jobs) {
      const auto [place, is_new] = outside_results_.try_emplace(job.space->name);
      if (!is_new) continue;
      place->second = store_.list(job.space->name).results;
      std::erase_if(place->second,
                    [&](const Result& each) { return planned.contains(store_.result_path(each.subject)); });
      std::ranges::move(shipped_results(store_, *job.space), std::back_inserter(place->second));
    }
  }

  // Only results that stay as they are while the job runs, so that a resumed search retraces its steps.
  std::vector<Result> results_for(const Job& job, const BatchDevice& device) const {
    std::vector<Result> results;
    const auto add = [&](const Job& source) {
      try {
        if (auto result = store_.find(subject_on(device, source))) results.push_back(std::move(*result));
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): that file's own job reports it
      }
    };
    add(job);
    for (const std::size_t other : job.before) add(plan_.jobs[other]);
    for (const std::size_t other : job.after) add(plan_.jobs[other]);
    std::ranges::copy_if(outside_results_.at(job.space->name), std::back_inserter(results), [&](const Result& each) {
      return start_distance(job.problem, each.subject.problem).has_value();
    });
    return results;
  }

  // Jobs take turns only where that can cost none of them its memory, or a part of a budget of time.
  Overlap overlap_for(const Crew& crew, const Gpu& gpu) const {
    Overlap overlap{std::min(options_.overlap, (crew.due.size() - 1) / crew.devices.size() + 1)};
    for (const std::size_t position : crew.due) {
      const Job& job = plan_.jobs[position];
      if ((job.budget.is_set() ? job.budget : job.space->budget).time_s) return {};
      try {
        const Workload workload(job.space, job.problem, gpu);
        double bytes = memory_per_job;
        for (const Buffer& buffer : workload.buffers())
          bytes += memory_per_buffer_byte * static_cast<double>(buffer.bytes_with_padding());
        overlap.bytes_each = std::max(overlap.bytes_each, bytes);
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the job fails when its turn comes
      }
    }
    return overlap;
  }

  void serve(Crew& crew, const BatchDevice& device) {
    bool has_waited = false;
    const auto keep_waiting = [&] {
      std::unique_lock lock(mutex_);
      if (!std::exchange(has_waited, true)) options_.on_notice(device.label + " is in use by another memtune; waiting");
      return !changed_.wait_for(lock, lock_retry_interval, [&] { return crew.queue->is_finished(); });
    };
    try {
      const BatchDevice::Measurers measurers = device.open(overlap_for(crew, device.gpu), keep_waiting);
      std::vector<std::jthread> lanes;
      for (const auto& measurer : measurers) lanes.emplace_back([&] { take_jobs(crew, device, *measurer); });
    } catch (const std::exception& error) {
      lose(crew, device, error.what());
    }
  }

  void take_jobs(Crew& crew, const BatchDevice& device, Measurer& measurer) {
    while (const auto job = await_job(crew, device)) {
      try {
        end_job(crew, *job, run_job(*job, device, measurer));
      } catch (const Error& error) {
        lose(crew, device, error.what(), job);
      }
    }
  }

  std::optional<std::size_t> await_job(Crew& crew, const BatchDevice& device) {
    std::unique_lock lock(mutex_);
    while (!crew.queue->is_finished() && !lost_.contains(&device)) {
      if (const auto job = crew.queue->take()) return job;
      changed_.wait(lock);
    }
    return std::nullopt;
  }

  void end_job(Crew& crew, std::size_t job, const JobReport& report) {
    const std::lock_guard lock(mutex_);
    crew.reports[job] = report;
    crew.queue->finish(job);
    options_.on_job_end(report, ++ended_, due_);
    changed_.notify_all();
  }

  // Its job goes to another device of the model.
  void lose(Crew& crew, const BatchDevice& device, const char* why, std::optional<std::size_t> job = {}) {
    const std::lock_guard lock(mutex_);
    if (job) crew.queue->put_back(*job);
    crew.last_loss = fmt::format("{} cannot be used: {}", device.label, why);
    if (lost_.insert(&device).second) options_.on_notice(crew.last_loss);
    changed_.notify_all();
  }

  // Throws only where the device is to blame.
  JobReport run_job(std::size_t position, const BatchDevice& device, Measurer& measurer) const {
    const Job& job = plan_.jobs[position];
    // Another process may have done it since the survey.
    JobReport report = assess(job, device, store_, options_.fresh);
    if (report.status != JobStatus::pending) return report;
    const auto* replay = dynamic_cast<const ReplayMeasurer*>(&measurer);
    const auto clock_s = [&] { return replay != nullptr ? replay->simulated_s() : stopwatch_.elapsed_s(); };
    const double start_s = clock_s();
    try {
      const std::vector<Result> earlier = options_.fresh ? std::vector<Result>() : results_for(job, device);
      const std::vector<Problem> neighbours = neighbourhoods_->around(position);
      TuneOptions tune_options{job.strategy, job.budget, job.seed, job.cache, {}, options_.fresh, earlier, neighbours};
      tune_options.automatic = options_.automatic;
      const Tuning tuning = tune(Workload(job.space, job.problem, device.gpu), tune_options, measurer, store_);
      report.status = JobStatus::done;
      report.warning = warning_of(tuning);
      report.time_us = tuning.result.fastest().time_us;
      report.evaluations = tuning.result.search.evaluations;
      report.resumed = tuning.resumed;
    } catch (const std::exception& failure) {
      const auto* error = dynamic_cast<const Error*>(&failure);
      if (error != nullptr && error->code() == ExitCode::no_gpu) throw;
      report.status = JobStatus::failed;
      report.reason = failure.what();
    }
    report.device = device.label;
    report.duration_s = clock_s() - start_s;
    return report;
  }

  const Plan& plan_;
  const Store& store_;
  const BatchOptions& options_;
  Stopwatch stopwatch_;
  std::map<std::string, std::vector<Result>> outside_results_;  // by kernel
  std::optional<Neighbourhoods> neighbourhoods_;
  std::size_t due_ = 0;

  std::mutex mutex_;  // for what follows
  std::condition_variable changed_;
  std::map<std::string, Crew> crews_;
  std::set<const BatchDevice*> lost_;
  std::size_t ended_ = 0;
};

}  // namespace

BatchReport survey_batch(const Plan& plan, std::span<const BatchDevice> devices, const Store& store,
                         const BatchOptions& options) {
  return Batch(plan, devices, store, options).report();
}

BatchReport run_batch(const Plan& plan, std::span<const BatchDevice> devices, const Store& store,
                      const BatchOptions& options) {
  Batch batch(plan, devices, store, options);
  batch.run();
  return batch.report();
}

}  // namespace memtune
