// A plan as a Slurm job array: each task runs `memtune batch` on one shard of it.
#pragma once

#include <functional>

#include "batch/batch_report.h"
#include "batch/plan.h"

namespace memtune {

struct SlurmArray {
  Path folder;  // absolute; for the job script, and each task's log and report
  std::size_t tasks = 1;
  std::vector<std::string> sbatch_flags;
  std::vector<std::string> command;  // what each task runs, without its --shard
};

struct SlurmJob {
  std::string id;
  std::string cluster;  // empty for the local one
};

// Asks for a GPU and for cores, unless the user does, by these flags or by sbatch's variables.
void add_resources_for_tuning(std::vector<std::string>& sbatch_flags);

// As a shell would read it.
std::string sbatch_command(const SlurmArray& array);

// `notify` gets sbatch's warnings.
SlurmJob submit(const SlurmArray& array, const std::function<void(const std::string&)>& notify);

// Waits for the last task's end, and joins the tasks' reports. The jobs of a task that left none count as failed.
BatchReport follow(const SlurmArray& array, const SlurmJob& job, const Plan& plan,
                   const std::function<void(const std::string&)>& notify);

}  // namespace memtune
