// The trials of one problem, from this run and from earlier ones, so that no variant is measured twice.
#pragma once

#include <map>

#include "results/trial_log.h"
#include "space/variant_set.h"

namespace memtune {

class KnownTrials {
 public:
  using ByConfig = std::map<std::string, Trial>;

  KnownTrials(const Store& store, const Subject& subject) : store_(store), subject_(subject), log_(store, subject) {}

  // Leaves out those that might end otherwise today, such as a timeout.
  void read_earlier_runs();
  // It is logged too.
  void add(const Trial& trial);
  void sync_log() const { log_.sync(); }

  const ByConfig& all() const { return trials_; }
  bool has(const Config& config) const { return trials_.contains(to_string(config)); }
  const Trial& at(const Config& config) const { return trials_.at(to_string(config)); }
  // The successful trials of those variants, the fastest first.
  std::vector<Trial> leaders_among(const VariantSet& variants) const;
  // Of earlier forms of the space. They serve for variants whose code is the same.
  const std::vector<Trial>& before_edits() const { return before_edits_; }

  // The log keeps whatever is forgotten here.
  void forget_all();
  // Returns whether there were any.
  bool forget_shortcuts();
  ByConfig set_aside() { return std::exchange(trials_, {}); }
  // A trial that has been made meanwhile stays.
  void take_back(ByConfig trials) { trials_.merge(trials); }

 private:
  const Store& store_;
  const Subject& subject_;
  TrialLog log_;
  ByConfig trials_;
  std::vector<Trial> before_edits_;
};

}  // namespace memtune
