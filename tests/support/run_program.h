// Runs memtune as a user does: as a process of its own.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "support/support.h"

namespace memtune {

struct Finished {
  int exit_code = 0;  // minus the signal's number, if one ended it
  std::string out;
  std::string err;
};

Path memtune_program();

// It runs in `folder`, with its cubin cache there too. `environment` holds further NAME=VALUE settings.
class RunningProgram {
 public:
  RunningProgram(const Path& folder, const std::vector<std::string>& arguments,
                 const std::vector<std::string>& environment = {}, const Path& program = memtune_program());

  pid_t pid() const { return pid_; }
  // wait() is still to be called.
  bool has_ended() const;
  Finished wait() const;

 private:
  TempFolder streams_;
  pid_t pid_;
};

// No GPU is visible to it, so it does the same on every machine.
inline Finished run_memtune(const Path& folder, const std::vector<std::string>& arguments) {
  return RunningProgram(folder, arguments, {"CUDA_VISIBLE_DEVICES="}).wait();
}

}  // namespace memtune
