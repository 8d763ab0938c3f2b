#include "tuning/known_trials.h"

#include "compile/compiled.h"
#include "tuning/search_run.h"

namespace memtune {
namespace {

// Whether a logged trial owes its outcome to the day on which it was made, so that a later run makes it again.
bool may_end_otherwise(const Trial& trial) {
  if (trial.is_ok()) return trial.was_contended;
  return trial.outcome == Outcome::timed_out ||
         (trial.outcome == Outcome::compile_failed && is_header_missing(trial.detail));
}

}  // namespace

void KnownTrials::read_earlier_runs() {
  for (const Trial& trial : read_trials(store_, subject_)) {
    if (!may_end_otherwise(trial)) trials_[to_string(trial.config)] = trial;
  }
  before_edits_ = read_trials(store_, subject_, Match::other_fingerprints);
  std::erase_if(before_edits_, may_end_otherwise);
}

void KnownTrials::add(const Trial& trial) {
  log_.append(trial);
  trials_[to_string(trial.config)] = trial;
}

std::vector<Trial> KnownTrials::leaders_among(const VariantSet& variants) const {
  std::vector<Trial> eligible;
  for (const auto& [name, trial] : trials_) {
    if (variants.find(trial.config)) eligible.push_back(trial);
  }
  return ranked(eligible);
}

void KnownTrials::forget_all() {
  trials_.clear();
  before_edits_.clear();
}

bool KnownTrials::forget_shortcuts() {
  return std::erase_if(trials_, [](const auto& entry) { return !entry.second.is_exact; }) > 0;
}

}  // namespace memtune
