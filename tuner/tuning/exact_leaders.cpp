#include "tuning/exact_leaders.h"

#include <algorithm>

#include "base/clock.h"
#include "formats/catalog.h"
#include "measure/shortcut_audit.h"
#include "tuning/policy.h"

namespace memtune {

ExactLeaders::ExactLeaders(const Workload& workload, Measurer& measurer)
    : workload_(workload),
      measurer_(measurer),
      pool_(measurer.pool()),
      compiler_(exact_compiler(workload.space())),
      baseline_(workload.baseline()) {}

ExactLeaders::~ExactLeaders() {
  for (const auto& [name, pending] : submitted_) {
    if (!pending.failure) pool_->abandon(pending.compiled);
  }
}

const PendingVariant& ExactLeaders::submit(const Config& config, Urgency urgency) {
  PendingVariant pending = submit_variants(*pool_, workload_, {&config, 1}, compiler_, urgency)[0];
  if (!first_ && !pending.failure) first_ = pending.compiled;
  return submitted_.emplace(to_string(config), std::move(pending))->second;
}

// A shortcut's time leaves the headers out once the search has them precompiled, and the first exact build shows what
// they cost.
double ExactLeaders::expected_build_s(const Trial& trial) const {
  if (pool_ == nullptr) return 0;
  if (trial.is_exact && trial.compile_s > 0) return trial.compile_s;
  const double first_s = first_ ? first_->spent_s() : 0;
  return std::max(first_s + std::max(trial.compile_s - first_shortcut_s_, 0.0),
                  trial.compile_s + (compiler_ == Compiler::nvcc ? tuning_policy.finals.exact_build_extra_s : 0));
}

void ExactLeaders::build_in_any_case(const Config& config) {
  if (pool_ == nullptr) return;
  submit(config, Urgency::usual);
  needed_in_any_case_.insert(to_string(config));
}

bool ExactLeaders::is_built(const Config& config) const {
  const auto found = submitted_.find(to_string(config));
  return found != submitted_.end() && found->second.is_ready();
}

void ExactLeaders::abandon_unless_built(const std::string& name) {
  auto [each, end] = submitted_.equal_range(name);
  if (each == end || each->second.is_ready() || needed_in_any_case_.contains(name)) return;
  for (; each != end; each = submitted_.erase(each)) pool_->abandon(each->second.compiled);
}

void ExactLeaders::note(const Trial& trial) {
  if (pool_ == nullptr || !trial.is_ok()) return;
  if (!trial.is_exact && trial.config == baseline_) first_shortcut_s_ = trial.compile_s;
  const auto is_twin = [&](const Trial& other) {
    return other.config == trial.config || (!trial.identity.empty() && other.identity == trial.identity);
  };
  if (std::ranges::any_of(best_, is_twin)) return;
  const auto place = std::ranges::upper_bound(best_, trial.time_us, {}, &Trial::time_us);
  if (static_cast<std::size_t>(place - best_.begin()) >= tuning_policy.finals.most_in_final) return;
  best_.insert(place, trial);
  if (best_.size() <= tuning_policy.finals.most_in_final) return;
  abandon_unless_built(to_string(best_.back().config));
  best_.pop_back();
}

void ExactLeaders::prepare_for(const SearchEnd& end) {
  if (best_.empty()) return;
  // A search that is cut short leaves no core idle.
  const int urgent = std::max(pool_->workers() / tuning_policy.finals.cores_for_an_early_build, int{end.is_cut_short});
  for (int place = 0; place < std::ssize(best_); ++place) {
    const Trial& leader = best_[place];
    if ((leader.is_exact || end.in_s <= expected_build_s(leader)) && !is_submitted(leader.config))
      submit(leader.config, place < urgent ? Urgency::urgent : Urgency::background);
  }
}

// Which of them reach the final shows only after the heats. nvcc takes longer than those do, so every core gets one.
void ExactLeaders::begin_building(std::span<const Config> entrants) {
  if (pool_ == nullptr) return;
  const std::size_t count =
      std::max<std::size_t>(tuning_policy.finals.most_in_final, compiler_ == Compiler::nvcc ? pool_->workers() : 0);
  for (const Config& config : entrants.first(std::min(count, entrants.size()))) submit(config, Urgency::usual);
}

void ExactLeaders::await(std::span<const Contender> finalists, std::span<const PendingVariant* const> pending,
                         Patience patience, std::vector<Contender>* late) const {
  const auto& policy = tuning_policy.finals;
  const Stopwatch waiting;
  const auto best_built_us = [&] {
    const auto first = std::ranges::find_if(pending, &PendingVariant::is_ready);
    return first == pending.end() ? INFINITY : finalists[first - pending.begin()].time_us;
  };
  for (std::size_t i = 0; i < pending.size(); ++i) {
    // A distant runner-up is not worth waiting for nvcc, once the winner and some others are built.
    const bool waits_for_runners_up =
        compiler_ != Compiler::nvcc || std::ranges::count_if(pending, &PendingVariant::is_ready) < policy.enough_built;
    const double built_us = best_built_us();
    const bool may_win = finalists[i].time_us < policy.overtaking_ratio * built_us;
    if (pending[i]->is_ready() || !(may_win || waits_for_runners_up)) continue;
    if (late != nullptr && !waits_for_runners_up && policy.tie_ratio * finalists[i].time_us >= built_us) {
      late->push_back(finalists[i]);
      continue;
    }
    const bool leads = policy.worth_overrunning_ratio * finalists[i].time_us < built_us;
    const double left_s = (leads ? patience.for_the_best_s : patience.for_all_s) - waiting.elapsed_s();
    if (std::isinf(left_s)) pending[i]->compiled.wait();
    if (!pending[i]->is_ready()) pending[i]->compiled.wait_for(std::chrono::duration<double>(std::max(left_s, 0.0)));
  }
  if (!pending.empty() && std::isinf(best_built_us())) pending[0]->compiled.wait();
}

std::vector<Trial> ExactLeaders::screen(std::span<const Contender> finalists, Patience patience,
                                        std::vector<Contender>* late) {
  if (pool_ == nullptr) return {};
  std::vector<const PendingVariant*> pending;
  for (const Contender& finalist : finalists) pending.push_back(&submit(finalist.config, Urgency::urgent));
  // The others' cores are better spent on these, and on what confirming them compiles.
  for (auto each = submitted_.begin(); each != submitted_.end();) {
    const std::string name = each->first;
    const bool is_wanted = std::ranges::count(finalists, each->second.config, &Contender::config) > 0;
    each = submitted_.upper_bound(name);
    if (!is_wanted) abandon_unless_built(name);
  }
  await(finalists, pending, patience, late);
  std::vector<Config> built;
  for (const PendingVariant* each : pending) {
    if (each->is_ready()) measurer_.audit()->require_exact(built.emplace_back(each->config));
  }
  if (late != nullptr)
    std::erase_if(*late, [&](const Contender& each) { return std::ranges::count(built, each.config) > 0; });
  std::vector<Trial> trials;
  measurer_.screen(built, [&](Trial trial) {
    trials.push_back(std::move(trial));
    return true;
  });
  return trials;
}

void ExactLeaders::compare(std::span<const Trial> exact, std::span<const Trial> searched) const {
  double best_us = INFINITY;
  for (std::size_t i = 0; i < exact.size(); ++i) {
    if (exact[i].is_ok()) best_us = std::min(best_us, exact[i].time_us);
    if (exact[i].is_ok() || searched[i].is_exact || exact[i].identity == searched[i].identity) continue;
    measurer_.audit()->give_up(fmt::format("{} is right as a quick build, and {} as written",
                                           to_string(exact[i].config), name_of(exact[i].outcome)));
  }
  const std::size_t leader = std::ranges::min_element(searched, {}, &Trial::time_us) - searched.begin();
  const bool is_other_code =
      exact[leader].is_ok() && !searched[leader].is_exact && exact[leader].identity != searched[leader].identity;
  if (!is_other_code || best_us <= tuning_policy.finals.misleading_ratio * searched[leader].time_us) return;
  measurer_.audit()->give_up(fmt::format("{} takes {:.3g} us as a quick build, and {:.3g} us as written",
                                         to_string(exact[leader].config), searched[leader].time_us,
                                         exact[leader].time_us));
}

}  // namespace memtune
