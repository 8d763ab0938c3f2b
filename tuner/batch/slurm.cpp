#include "batch/slurm.h"

#include <unistd.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <map>
#include <thread>

#include "base/clock.h"
#include "base/error.h"
#include "base/shell.h"
#include "base/text.h"

namespace memtune {
namespace {

// The same for every plan: paths and names come as its arguments, so none of them is ever read as shell or as #SBATCH.
constexpr std::string_view job_script = R"(#!/bin/sh
# Written by memtune batch --slurm. Arguments: the folder for reports, the number of tasks, the command.
folder=$1
tasks=$2
shift 2
exec "$@" --json --shard "$SLURM_ARRAY_TASK_ID/$tasks" >"$folder/task-$SLURM_ARRAY_TASK_ID.json"
)";

// A cluster's controller serves everyone, so a long job is asked after seldom.
constexpr double least_poll_interval_s = 0.5;
constexpr double most_poll_interval_s = 30;
constexpr double controller_outage_s = 600;

std::vector<std::string> variables_beginning(std::string_view prefix) {
  std::vector<std::string> names;
  for (char** setting = environ; *setting != nullptr; ++setting) {
    const std::string_view name = split(*setting, '=')[0];
    if (name.starts_with(prefix)) names.emplace_back(name);
  }
  return names;
}

ShellReply ask_slurm(const std::vector<std::string>& words) {
  constexpr int not_found = 127;
  // Users set these for their own view of the queue, and they would filter or reformat memtune's.
  std::vector<std::string> command{"env"};
  for (const std::string& name : variables_beginning("SQUEUE_")) command.push_back("--unset=" + name);
  command.insert(command.end(), words.begin(), words.end());
  ShellReply reply = run_in_shell(command);
  if (reply.exit_code == not_found)
    throw input_error("{} is not on the PATH; run --slurm on a cluster's login node", words[0]);
  return reply;
}

std::vector<std::string> sbatch_words(const SlurmArray& array) {
  // In a log's name, Slurm expands % and drops a backslash, for which it has no escape.
  const std::string folder = array.folder.string();
  if (folder.find('\\') != std::string::npos)
    throw input_error("Slurm cannot write logs under {}, which has a backslash; use another --results", folder);
  std::vector<std::string> words{"sbatch",
                                 "--parsable",
                                 "--job-name=memtune",
                                 fmt::format("--array=0-{}", array.tasks - 1),
                                 "--requeue",
                                 "--open-mode=append",
                                 "--output=" + boost::replace_all_copy(folder, "%", "%%") + "/task-%a.log"};
  words.insert(words.end(), array.sbatch_flags.begin(), array.sbatch_flags.end());
  words.insert(words.end(), {(array.folder / "job.sh").string(), folder, std::to_string(array.tasks)});
  words.insert(words.end(), array.command.begin(), array.command.end());
  return words;
}

bool has_ended(std::string_view state) {
  static constexpr std::string_view ends[] = {"COMPLETED", "FAILED",    "CANCELLED", "TIMEOUT",      "NODE_FAIL",
                                              "PREEMPTED", "BOOT_FAIL", "DEADLINE",  "OUT_OF_MEMORY"};
  return std::ranges::count(ends, state) > 0;
}

// The last state seen of each task. Slurm forgets a task some minutes after its end.
std::map<std::size_t, std::string> await_tasks(const SlurmArray& array, const SlurmJob& job,
                                               const std::function<void(const std::string&)>& notify) {
  std::vector<std::string> squeue{"squeue",       "--noheader",       "--array",       "--all",
                                  "--states=all", "--jobs=" + job.id, "--format=%K %T"};
  if (!job.cluster.empty()) squeue.push_back("--clusters=" + job.cluster);
  std::map<std::size_t, std::string> states;
  std::string shown;
  Stopwatch since_answer;
  for (const Stopwatch stopwatch;;) {
    std::this_thread::sleep_for(std::chrono::duration<double>(
        std::clamp(stopwatch.elapsed_s() / 20, least_poll_interval_s, most_poll_interval_s)));
    const ShellReply reply = ask_slurm(squeue);
    if (reply.exit_code != 0 && reply.output.find("Invalid job id") == std::string::npos) {
      if (since_answer.elapsed_s() < controller_outage_s) continue;
      throw job_error("cannot follow Slurm job {}, which may go on: {}", job.id, trimmed(reply.output));
    }
    since_answer = {};
    std::size_t running = 0;
    std::size_t queued = 0;
    for (const std::string_view line : split(reply.output, '\n')) {
      const std::vector<std::string_view> cells = split(trimmed(line), ' ');
      if (cells.size() != 2 || cells[0].empty() || std::isdigit(cells[0][0]) == 0) continue;
      if (const auto task = parse_number<std::size_t>(cells[0])) states[*task] = cells[1];
      if (!has_ended(cells[1])) ++(cells[1] == "PENDING" ? queued : running);
    }
    if (running + queued == 0) return states;
    const std::string status =
        fmt::format("job {}: of {} tasks, {} running and {} queued", job.id, array.tasks, running, queued);
    if (std::exchange(shown, status) != status) notify(status);
  }
}

std::string text_if_there(const Path& path) {
  std::error_code absent;
  return exists(path, absent) ? read_file(path) : "";
}

std::string why_no_report(const Path& log, std::size_t task, const std::string& state) {
  const std::string text = text_if_there(log);
  const std::string_view lines = trimmed(text);
  return fmt::format("task {} ended{} without a report; {} {}", task, state.empty() ? "" : " as " + state, log.string(),
                     lines.empty() ? "is empty or missing" : "ends: " + excerpt(split(lines, '\n').back(), 300));
}

}  // namespace

void add_resources_for_tuning(std::vector<std::string>& sbatch_flags) {
  // Each resource can be asked for in several ways, which exclude each other or add up.
  const auto add_unless_asked = [&](const char* flag, std::initializer_list<std::string_view> other_ways) {
    for (const std::string_view way : other_ways) {
      const auto is_that_way = [&](const std::string& given) {
        return given.starts_with(way) && !given.starts_with("--gres-");
      };
      if (way.starts_with('-') ? std::ranges::any_of(sbatch_flags, is_that_way) : !variables_beginning(way).empty())
        return;
    }
    sbatch_flags.insert(sbatch_flags.begin(), flag);
  };
  add_unless_asked("--gres=gpu:1", {"--gres", "--gpus", "-G", "--tres-per-task=gres", "SBATCH_GPUS"});
  // Slurm's own default, one core, would leave the GPU waiting for the compiler.
  add_unless_asked("--cpus-per-task=8", {"--cpus-per-", "-c", "--tres-per-task=cpu", "SBATCH_CPUS_PER_"});
}

std::string sbatch_command(const SlurmArray& array) { return shell_line(sbatch_words(array)); }

SlurmJob submit(const SlurmArray& array, const std::function<void(const std::string&)>& notify) {
  const std::vector<std::string> words = sbatch_words(array);
  replace_file(array.folder / "job.sh", job_script);
  try {
    const ShellReply reply = ask_slurm(words);
    if (reply.exit_code != 0) throw job_error("sbatch refused the job: {}", trimmed(reply.output));
    SlurmJob job;
    for (const std::string_view line : split(trimmed(reply.output), '\n')) {
      const std::vector<std::string_view> parts = split(line, ';');
      if (parse_number<std::uint64_t>(parts[0])) {
        job = {std::string(parts[0]), std::string(parts.size() > 1 ? parts[1] : "")};
      } else {
        notify(std::string(line));
      }
    }
    if (job.id.empty()) throw job_error("sbatch gave no job ID");
    return job;
  } catch (const Error&) {
    std::filesystem::remove(array.folder / "job.sh");
    std::error_code in_use;
    std::filesystem::remove(array.folder, in_use);
    throw;
  }
}

BatchReport follow(const SlurmArray& array, const SlurmJob& job, const Plan& plan,
                   const std::function<void(const std::string&)>& notify) {
  const Stopwatch stopwatch;
  std::map<std::size_t, std::string> states = await_tasks(array, job, notify);
  BatchReport whole{.wall_s = stopwatch.elapsed_s()};
  for (std::size_t task = 0; task < array.tasks; ++task) {
    const std::string stem = (array.folder / fmt::format("task-{}", task)).string();
    if (auto part = parse_report(text_if_there(stem + ".json"))) {
      whole.replayed = part->replayed;
      std::ranges::move(part->jobs, std::back_inserter(whole.jobs));
      continue;
    }
    const std::string reason = why_no_report(stem + ".log", task, states[task]);
    for (const std::size_t position : jobs_of(plan, {task, array.tasks})) {
      const Job& lost = plan.jobs[position];
      whole.jobs.push_back({"", lost.space->name, lost.problem, lost.cache, JobStatus::failed, reason});
    }
  }
  return whole;
}

}  // namespace memtune
