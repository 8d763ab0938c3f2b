// Every trial, as append-only JSON Lines. Each writer has a file of its own, which makes a shared folder safe without
// locks. A file's first line says what was measured, and each further line is a trial.
#pragma once

#include <vector>

#include "results/store.h"

namespace memtune {

class TrialLog {
 public:
  // The file is created with the first trial.
  TrialLog(const Store& store, Subject subject);

  // Once this returns, the trial survives a kill of the process.
  void append(const Trial& trial);
  // And after this, a loss of power.
  void sync() const;

 private:
  Subject subject_;
  Path path_;
  Descriptor file_;
};

enum class Match {
  same_environment,
  any_environment,
  other_fingerprints  // in the same environment, from before an edit
};

// The trials of this subject, fingerprint included, the oldest run first. A variant that was tried twice appears once,
// with its later outcome. A line that a kill or a full disk cut short is skipped. Each run's elapsed_s goes on from the
// run before it.
std::vector<Trial> read_trials(const Store& store, const Subject& subject, Match match = Match::same_environment);

// The trials that read_trials gives for `subject` exist, whether or not their run stored a result.
struct LoggedSubject {
  Subject subject;
  std::string last_run_at;  // UTC
};

// Every subject that has a log, of one kernel or of all: once for each fingerprint, the latest run first.
std::vector<LoggedSubject> list_logged(const Store& store, const std::string& kernel = "");

}  // namespace memtune
