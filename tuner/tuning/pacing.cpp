#include "tuning/pacing.h"

#include <algorithm>

namespace memtune {
namespace {

// A guided search takes about this long anyway, and cannot promise the optimum.
constexpr double cheap_exhaustive_s = 3;
// It would try all of so few before it stopped.
constexpr double always_exhaustive_variants = 64;
// Measured costs wander, and should not turn `auto` back and forth.
constexpr double margin_to_change = 1.3;

// Each trial on its way is one that the model has not heard of when it chooses. Two for each core keep the cores busy.
constexpr std::size_t least_ahead = 16;
constexpr std::size_t most_ahead = 128;
// On a small count, hearing outcomes is worth more than busy cores: few are on their way, and most of those are heard
// before the next are chosen.
constexpr std::int64_t small_budget_evaluations = 150;
constexpr std::size_t small_budget_ahead = 8;
// Choosing a batch takes several milliseconds whatever its size, so a batch holds this much work.
constexpr double least_batch_s = 0.05;
// Setting the GPU up takes about this long, and nothing is proposed meanwhile.
constexpr double sample_queue_s = 0.5;

// Of the best variant's exact build. Some of the variants like it are this much quicker to compile.
constexpr double quick_build_share = 0.6;

// Nobody minds this much, and a variant that is merely heavy gets its trial.
constexpr double least_patience_s = 3;

// The cores and the GPU work side by side, so the slower of them sets the pace.
double seconds_per_variant(const Pace& pace) { return std::max(pace.compile_s.value_or(0) / pace.cores, pace.gpu_s); }

}  // namespace

bool is_worth_exhausting(const SearchState& state, bool is_exhausting) {
  if (state.budget.evaluations) return state.variants <= static_cast<double>(*state.budget.evaluations);
  if (state.variants <= always_exhaustive_variants) return true;
  if (state.keeps_order) return false;
  if (state.untried <= 0) return true;
  if (!state.pace.compile_s) return false;
  const double cost_s = (state.untried + static_cast<double>(state.on_their_way)) * seconds_per_variant(state.pace);
  const double limit_s = state.budget.time_s ? state.left_s : margin_to_change * cheap_exhaustive_s;
  return cost_s * (is_exhausting ? 1 : margin_to_change) <= limit_s;
}

std::size_t guided_batch_size(const SearchState& state, std::size_t room) {
  if (state.keeps_order || room == 0) return room;
  std::size_t ahead = std::clamp(2 * static_cast<std::size_t>(state.pace.cores), least_ahead, most_ahead);
  if (state.budget.evaluations.value_or(INT64_MAX) <= small_budget_evaluations) ahead = small_budget_ahead;
  // Where only seconds count, more on their way let programs be shared, and cost little once much is known.
  if (state.budget.time_s) ahead = std::clamp(state.heard / 2, ahead, most_ahead);

  const double worthwhile = least_batch_s / std::max(seconds_per_variant(state.pace), 1e-6);
  const std::size_t least = state.pace.compile_s ? std::clamp<std::size_t>(worthwhile, 1, ahead / 2) : 1;
  const std::size_t free = ahead - std::min(ahead, state.on_their_way);
  return free < least ? 0 : std::clamp(room, least, free);
}

std::size_t sample_size(const SearchState& state, std::size_t room) {
  if (state.heard > 0 || state.budget.evaluations || state.keeps_order || state.has_warm_starts) return 0;
  const double queued_for_each = sample_queue_s / std::max(state.pace.compile_s.value_or(INFINITY), 1e-6);
  const double missing = state.pace.cores * (1 + queued_for_each) - static_cast<double>(state.pace.compiling);
  return static_cast<std::size_t>(std::clamp(missing, 0.0, static_cast<double>(room)));
}

SearchEnd foresee_end(const SearchState& state, bool is_exhausting) {
  if (!is_exhausting && !state.budget.is_set()) return {};
  const auto most =
      static_cast<double>(state.budget.evaluations.value_or(INT64_MAX) - static_cast<std::int64_t>(state.heard));
  const double needed_s =
      std::min(state.untried + static_cast<double>(state.on_their_way), most) * seconds_per_variant(state.pace);
  return {std::min(needed_s, state.left_s), needed_s > state.left_s};
}

Phase phase_for(const SearchEnd& end, const Pace& pace, double exact_build_s) {
  // There is no way back to shortcuts, so they are taken to be quick until their usual cost is known.
  const double shortcut_s = pace.is_warming_up ? 0 : pace.compile_s.value_or(0);
  if (!end.is_cut_short || exact_build_s == 0 || end.in_s > shortcut_s + exact_build_s) return Phase::shortcuts;
  return end.in_s > quick_build_share * exact_build_s ? Phase::exact_builds : Phase::no_more_builds;
}

std::optional<double> cost_to_learn_s(const Pace& pace, double compile_s, double gpu_s) {
  // A variant that happened to be in the cache would make those like it look cheap.
  const bool was_spared_compile = compile_s == 0 && pace.compile_s.value_or(INFINITY) / pace.cores > pace.gpu_s;
  const double cost_s = compile_s / pace.cores + gpu_s;
  return cost_s > 0 && !was_spared_compile ? std::optional(cost_s) : std::nullopt;
}

double patience_for_overdue_s(double searched_s) { return std::max(least_patience_s, searched_s / 4); }

}  // namespace memtune
