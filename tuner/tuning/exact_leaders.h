// The leaders of a search become exact builds before anything is stored. Those take long, so they are begun early.
#pragma once

#include <map>
#include <optional>
#include <set>

#include "measure/measurer.h"
#include "measure/variant_builds.h"
#include "tuning/pacing.h"

namespace memtune {

// How long the finals wait for exact builds.
struct Patience {
  double for_all_s = INFINITY;
  double for_the_best_s = INFINITY;  // for those that are faster than any that is built
};

// With a measurer that compiles nothing, such as a replay, it does nothing.
class ExactLeaders {
 public:
  ExactLeaders(const Workload& workload, Measurer& measurer);
  ExactLeaders(const ExactLeaders&) = delete;
  ExactLeaders& operator=(const ExactLeaders&) = delete;
  ~ExactLeaders();

  // For those that enter the finals whatever the search finds.
  void build_in_any_case(const Config& config);
  // During the search: the best few so far are compiled once its end is near, since until then most are overtaken. With
  // few cores, only on those that would be idle.
  void note(const Trial& trial);
  void prepare_for(const SearchEnd& end);
  // Once it has ended. `entrants` are the fastest first.
  void begin_building(std::span<const Config> entrants);
  bool is_built(const Config& config) const;

  // How long a variant's exact build would take, going by its trial and by the first exact build, the baseline's.
  double expected_build_s(const Trial& trial) const;

  // Verifies and briefly times the exact build of each, which the measurer uses from then on. They come the fastest
  // first. One that is not built when patience ends gets no trial, unless none is built. With `late`, those that could
  // overtake the best that is built, but are behind it now, are not waited for and are put there.
  std::vector<Trial> screen(std::span<const Contender> finalists, Patience patience = {},
                            std::vector<Contender>* late = nullptr);

  // Compares those trials with the same variants' trials in the search, and gives shortcuts up if they were misleading.
  void compare(std::span<const Trial> exact, std::span<const Trial> searched) const;

 private:
  bool is_submitted(const Config& config) const { return submitted_.contains(to_string(config)); }
  void await(std::span<const Contender> finalists, std::span<const PendingVariant* const> pending, Patience patience,
             std::vector<Contender>* late) const;
  const PendingVariant& submit(const Config& config, Urgency urgency);
  void abandon_unless_built(const std::string& name);

  const Workload& workload_;
  Measurer& measurer_;
  CompilePool* pool_;
  Compiler compiler_;
  std::optional<Config> baseline_;
  std::optional<CompilePool::Future> first_;  // usually the baseline's
  double first_shortcut_s_ = 0;
  std::multimap<std::string, PendingVariant> submitted_;  // by config
  std::set<std::string> needed_in_any_case_;
  std::vector<Trial> best_;  // the fastest first
};

}  // namespace memtune
