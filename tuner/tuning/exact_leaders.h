// The leaders of a search become exact builds before anything is stored. Those take long, so they are begun early.
#pragma once

#include <map>
#include <optional>

#include "measure/measurer.h"
#include "measure/variant_builds.h"

namespace memtune {

// With a measurer that compiles nothing, such as a replay, it does nothing.
class ExactLeaders {
 public:
  ExactLeaders(const Workload& workload, Measurer& measurer);
  ExactLeaders(const ExactLeaders&) = delete;
  ExactLeaders& operator=(const ExactLeaders&) = delete;
  ~ExactLeaders();

  // During the search: the best few so far are compiled on cores that would be idle.
  void note(const Trial& trial);
  // Once it has ended. `entrants` are the fastest first.
  void begin_building(std::span<const Config> entrants);

  // How long a variant's exact build would take, going by its trial and by the first exact build, the baseline's.
  double expected_build_s(const Trial& trial) const;

  // Verifies and briefly times the exact build of each, which the measurer uses from then on. After `patience_s` it
  // waits for the first alone, and those that are not built by then get no trial.
  std::vector<Trial> screen(std::span<const Config> configs, double patience_s);

  // Compares a leader's exact trial with its trial in the search, and gives shortcuts up if they were misleading.
  void compare(const Trial& exact, const Trial& searched) const;

 private:
  const PendingVariant& submit(const Config& config, Urgency urgency);
  void abandon(const std::string& name);

  const Workload& workload_;
  Measurer& measurer_;
  CompilePool* pool_;
  Compiler compiler_;
  std::optional<CompilePool::Future> first_;
  std::multimap<std::string, PendingVariant> submitted_;  // by config
  std::vector<Trial> best_;                               // the fastest first
};

}  // namespace memtune
