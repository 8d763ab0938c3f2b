// Runs a user's program with memtune's library injected into it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/json.h"
#include "capture/signal_handlers.h"

namespace memtune {

struct ProgramRun {
  std::vector<std::string> command;
  bool prints_to_stderr = false;  // so that stdout is left to a JSON document
  // What the library loads there. By default, the toolkit's CUPTI and the system's driver.
  std::optional<std::string> cupti;
  std::string driver = "libcuda.so.1";
};

struct EndedProgram {
  int exit_code = 0;                  // as a shell gives it: 128 and its number, if a signal ended it
  std::vector<Path> process_folders;  // one for each of its processes that started CUDA
  std::vector<std::string> failures;  // of the library, each once
  bool was_stopped = false;           // memtune was told to end meanwhile, and passed that on
};

// The library takes `order`, and writes to `folder`. Ctrl-C ends the program alone, and what it has done still counts.
EndedProgram run_injected(const ProgramRun& run, Json order, const Path& folder);

// A folder that is removed with this object, or when a signal ends memtune. One that a killed memtune left at that path
// is replaced. Only one may exist at a time.
class WorkFolder {
 public:
  explicit WorkFolder(Path path);
  WorkFolder(const WorkFolder&) = delete;
  WorkFolder& operator=(const WorkFolder&) = delete;
  ~WorkFolder();

  const Path& path() const { return path_; }

 private:
  Path path_;
  Descriptor lock_;
  std::optional<SignalHandlers> removal_;
};

}  // namespace memtune
