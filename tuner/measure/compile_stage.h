// The first half of screening: variants go in, and come out built, in the order in which the compiler finishes them.
#pragma once

#include <list>
#include <map>

#include "measure/screening.h"
#include "measure/shortcut_audit.h"
#include "measure/variant_builds.h"

namespace memtune {

// Destroying it abandons the compiles that have not ended.
class CompileStage {
 public:
  struct Output {
    Config config;
    BuiltVariant built;
    double compile_s = 0;
    bool is_exact = false;
  };

  // The workload and the audit must outlive it.
  CompileStage(CompilePool& pool, const Workload& workload, CacheMode cache, ShortcutAudit& audit);
  CompileStage(const CompileStage&) = delete;
  CompileStage& operator=(const CompileStage&) = delete;
  ~CompileStage();

  void submit(std::span<const Config> configs);
  std::vector<Config> withdraw_waiting();
  void take_no_shortcuts() { takes_shortcuts_ = false; }
  // Returns once the pool has done something since the last wait, or after the timeout.
  void wait(double timeout_s);

  // How many outputs can be taken. Throws if the space's arguments do not fit the kernel's parameters.
  std::size_t ready();
  // The one that was submitted first. A search begins with its best guesses, beside which losers are soon dismissed.
  Output take();
  std::vector<Overdue> take_overdue();
  // Every output's trial goes through here. A shortcut's failure may be held back, and its variant come out again.
  // Returns false once the sink has.
  bool hand_over(Trial trial, const TrialSink& sink);

  // How many more variants it takes to give every worker its next program.
  std::size_t room();
  // With no time on the GPU.
  Pace pace() const;

 private:
  struct Entry {
    PendingVariant pending;
    std::size_t serial = 0;
    bool is_retry = false;  // the audit is waiting for it
    bool is_overdue = false;
  };

  void add(std::span<const Config> configs, Compiler compiler, Urgency urgency);
  std::size_t under_way() const;
  void look();
  void settle(const Entry& entry, double compile_s);

  CompilePool& pool_;
  const Workload& workload_;
  CacheMode cache_;
  ShortcutAudit& audit_;
  Compiler exact_compiler_;
  bool takes_shortcuts_ = true;
  std::list<Entry> compiling_;
  std::map<std::size_t, Output> ready_;  // by serial
  std::vector<Overdue> overdue_;
  std::uint64_t events_looked_at_ = 0;
  std::uint64_t events_waited_for_ = 0;

  std::optional<CompilePool::Future> latest_;  // of those that had to be compiled
  std::size_t submitted_ = 0;
  std::size_t uncached_ = 0;
};

}  // namespace memtune
