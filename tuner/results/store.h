// A results folder: <gpu>/<kernel>/<problem>.<cache>.json, with the trial logs under trials/ beside them.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/files.h"
#include "results/result.h"
#include "space/space.h"

namespace memtune {

// A GPU's name as a folder: "NVIDIA H200" is "nvidia-h200".
std::string gpu_folder_name(const std::string& gpu_name);

// The models among `gpu_names` that a user's `written` means: the one of that name or, if there is none, all whose
// names contain it. Case and punctuation do not count.
std::set<std::string> gpus_meant_by(const std::string& written, std::set<std::string> gpu_names);

struct Listing {
  std::vector<Result> results;          // ordered by GPU, kernel, problem and cache mode
  std::vector<std::string> unreadable;  // "path: why", for files that are damaged or from a newer memtune
};

class Store {
 public:
  explicit Store(Path folder) : folder_(std::move(folder)) {}

  const Path& folder() const { return folder_; }
  Path result_path(const Subject& subject) const;
  // The folder of the logs for this GPU, kernel, problem and cache mode.
  Path trials_folder(const Subject& subject) const;

  // Stale or not. Throws if the file is there and cannot be read, so that it is never overwritten unseen.
  std::optional<Result> find(const Subject& subject) const;
  void save(Result result) const;

  // Every result, or those of one kernel. A folder that does not exist has none.
  Listing list(const std::string& kernel = "") const;

 private:
  Result read(const Path& path) const;

  Path folder_;
};

// Whether the kernel and the space are as they were when it was measured.
inline bool is_current(const Subject& subject, const Space& space) { return subject.fingerprint == space.fingerprint; }

// What open_space takes to open a result's space.
inline std::string space_name_of(const Result& result) {
  return result.space_file.empty() ? result.subject.kernel : result.space_file;
}

// The command that tunes this result's problem again.
std::string tuning_command(const Result& result);

}  // namespace memtune
