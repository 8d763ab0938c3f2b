// A user's own Slurm settings. Scripts stand in for sbatch and squeue.
#include <cstdlib>

#include "batch/batch_project.h"

namespace memtune {

TEST_CASE("memtune asks Slurm for cores and a GPU only where the user does not") {
  const BatchProject project("kernels: k.yaml");
  const auto asked = [&](const std::string& flag, const std::string& setting = "UNUSED=") {
    const std::string command =
        RunningProgram(project.folder.path(), {"batch", "plan.yaml", "--slurm", "--dry-run", "--sbatch=" + flag},
                       {setting})
            .wait()
            .out;
    const auto has = [&](const char* part) { return command.find(part) != std::string::npos; };
    return std::string(has("--cpus-per-task=8") ? "cores " : "") + (has("--gres=gpu:1") ? "gpu" : "");
  };
  CHECK(asked("--gres-flags=enforce-binding") == "cores gpu");
  CHECK(asked("--cpus-per-gpu=8") == "gpu");
  CHECK(asked("--time=5", "SBATCH_CPUS_PER_GPU=8") == "gpu");
  CHECK(asked("--gpus-per-node=2") == "cores ");
}

TEST_CASE("SQUEUE variables hide no running task") {
  const BatchProject project("budget: 4\nkernels: k.yaml");
  const auto script = [&](const char* name, const std::string& text) {
    permissions(project.folder.write(Path("bin") / name, "#!/bin/sh\n" + text), std::filesystem::perms::owner_all);
  };
  // The task runs only once squeue has been asked twice.
  script("sbatch", R"(while [ "${1#-}" != "$1" ]; do shift; done; printf '%s\n' "$@" >words; echo 7)");
  script("squeue", R"([ -n "$SQUEUE_PARTITION" ] && exit
[ -e asked ] || { touch asked; echo 0 RUNNING; exit; }
SLURM_ARRAY_TASK_ID=0 xargs -d '\n' sh <words 2>/dev/null; echo 0 COMPLETED)");
  const Finished run =
      RunningProgram(
          project.folder.path(), replayed_batch({"--slurm", "--wait"}),
          {fmt::format("PATH={}:{}", (project.folder / "bin").string(), std::getenv("PATH")), "SQUEUE_PARTITION=other"})
          .wait();
  CHECK_CONTAINS(run.out, "1 done, 0 skipped as up to date, 0 failed");
}

}  // namespace memtune
