#include "measure/compile_stage.h"

#include <algorithm>
#include <utility>

#include "formats/catalog.h"

namespace memtune {

CompileStage::CompileStage(CompilePool& pool, const Workload& workload, CacheMode cache, ShortcutAudit& audit)
    : pool_(pool),
      workload_(workload),
      cache_(cache),
      audit_(audit),
      exact_compiler_(exact_compiler(workload.space())) {}

CompileStage::~CompileStage() {
  for (const Entry& entry : compiling_) pool_.abandon(entry.pending.compiled);
  audit_.forget_retries();
}

void CompileStage::submit(std::span<const Config> configs) {
  std::vector<Config> shortcuts;
  std::vector<Config> exact;
  for (const Config& config : configs) {
    if (!takes_shortcuts_) audit_.require_exact(config);
    (audit_.needs_exact(config) ? exact : shortcuts).push_back(config);
  }
  add(shortcuts, Compiler::shortcut, Urgency::usual);
  add(exact, exact_compiler_, Urgency::usual);
}

std::vector<Config> CompileStage::withdraw_waiting() {
  std::vector<Config> withdrawn;
  for (auto entry = compiling_.begin(); entry != compiling_.end();) {
    if (entry->is_retry || entry->pending.is_ready() || entry->pending.compiled.spent_s() > 0) {
      ++entry;
      continue;
    }
    pool_.abandon(entry->pending.compiled);
    withdrawn.push_back(entry->pending.config);
    entry = compiling_.erase(entry);
  }
  return withdrawn;
}

bool CompileStage::hand_over(Trial trial, const TrialSink& sink) {
  auto [stand, to_retry] = audit_.review(std::move(trial));
  add(to_retry, exact_compiler_, audit_.disagreement() ? Urgency::usual : Urgency::urgent);
  return std::ranges::all_of(stand, [&](Trial& each) { return sink(std::move(each)); });
}

void CompileStage::add(std::span<const Config> configs, Compiler compiler, Urgency urgency) {
  if (configs.empty()) return;
  std::vector<Entry> at_hand;
  for (PendingVariant& pending : submit_variants(pool_, workload_, configs, compiler, urgency)) {
    ++submitted_;
    if (pending.is_ready()) {
      at_hand.push_back({std::move(pending), submitted_});
    } else {
      ++uncached_;
      // One that is tried again says nothing of what the next variants will cost.
      if (urgency == Urgency::usual) latest_ = pending.compiled;
      compiling_.push_back({std::move(pending), submitted_, urgency == Urgency::urgent});
    }
  }
  for (const Entry& entry : at_hand) settle(entry, 0);
}

// Every variant's compile result passes here.
void CompileStage::settle(const Entry& entry, double compile_s) {
  const PendingVariant& pending = entry.pending;
  ready_.emplace(entry.serial, Output{pending.config, collect(pool_, workload_, pending, cache_), compile_s,
                                      pending.failure || pending.build.compiler != Compiler::shortcut});
}

void CompileStage::look() {
  const std::uint64_t events = pool_.events();
  if (std::exchange(events_looked_at_, events) == events) return;
  for (auto entry = compiling_.begin(); entry != compiling_.end();) {
    const CompilePool::Future& compiled = entry->pending.compiled;
    if (compiled.is_ready()) {
      settle(*entry, compiled.spent_s());
      entry = compiling_.erase(entry);
      continue;
    }
    if (compiled.is_overdue() && !std::exchange(entry->is_overdue, true))
      overdue_.push_back({entry->pending.config, compiled.spent_s()});
    ++entry;
  }
}

void CompileStage::wait(double timeout_s) {
  pool_.wait_for_event(events_waited_for_, timeout_s);
  events_waited_for_ = pool_.events();
}

std::size_t CompileStage::ready() {
  look();
  return ready_.size();
}

CompileStage::Output CompileStage::take() { return std::move(ready_.extract(ready_.begin()).mapped()); }

std::vector<Overdue> CompileStage::take_overdue() {
  look();
  return std::exchange(overdue_, {});
}

std::size_t CompileStage::under_way() const { return std::ranges::count(compiling_, false, &Entry::is_overdue); }

std::size_t CompileStage::room() {
  look();
  const auto workers = static_cast<std::size_t>(pool_.workers());
  const ProgramCosts costs = latest_ ? pool_.costs_like(*latest_) : ProgramCosts();
  // Until the cost is known, each worker gets one variant: a shared program might take the whole budget.
  std::size_t wanted = workers;
  if (costs.programs() > 0) {
    wanted = costs.best_size() > 1 ? 2 * workers * costs.best_size() : workers + workers / 4 + 1;
  }
  return wanted - std::min(wanted, under_way());
}

Pace CompileStage::pace() const {
  Pace pace{.cores = pool_.workers(), .compiling = under_way()};
  if (!latest_) {
    if (std::cmp_greater_equal(submitted_, pace.cores)) pace.compile_s = 0;
    return pace;
  }
  const ProgramCosts costs = pool_.costs_like(*latest_);
  pace.is_warming_up = !costs.is_steady();
  const std::size_t size = costs.best_size();
  if (const auto program_s = costs.expected_s(size))
    pace.compile_s = static_cast<double>(uncached_) * *program_s / static_cast<double>(submitted_ * size);
  return pace;
}

}  // namespace memtune
