// How a search spends its time: which strategy `auto` follows, how far the model runs ahead, and what is waited for.
#pragma once

#include <cmath>

#include "measure/screening.h"
#include "space/budget.h"

namespace memtune {

// Whatever the finals are expected to take, the search gets the rest of a budget of time.
constexpr double most_closing_share = 0.5;

struct SearchState {
  Budget budget;
  Pace pace;
  double variants = 0;
  double untried = 0;
  std::size_t heard = 0;
  std::size_t on_their_way = 0;  // without the overdue
  double left_s = INFINITY;
  bool keeps_order = false;
  bool has_warm_starts = false;
};

// Asked again before every proposal, so that it follows the costs as they are measured.
bool is_worth_exhausting(const SearchState& state, bool is_exhausting);

// How many variants the model should propose now, where the screening has this much room.
std::size_t guided_batch_size(const SearchState& state, std::size_t room);

// Until the GPU is ready the model has nothing to go by, and cores that would idle compile this many random variants.
// After warm starts the search is short, and such a sample would only hold it up.
std::size_t sample_size(const SearchState& state, std::size_t room);

struct SearchEnd {
  double in_s = 0;            // 0 where that cannot be foreseen
  bool is_cut_short = false;  // by a budget of time
};

SearchEnd foresee_end(const SearchState& state, bool is_exhausting);

// Only an exact build can be stored, so a search that is cut short ends in three phases.
enum class Phase {
  shortcuts,
  exact_builds,   // there is no time to compile a variant twice
  no_more_builds  // nor once, and another compile would only slow those under way
};

// `exact_build_s` is that of the best variant so far, since the search proposes its like.
Phase phase_for(const SearchEnd& end, const Pace& pace, double exact_build_s);

// How much of a search's time a trial took. Nothing where that says nothing about the variant.
std::optional<double> cost_to_learn_s(const Pace& pace, double compile_s, double gpu_s);

// How long a search with no budget waits for overdue compiles, when all else had ended after `searched_s`.
double patience_for_overdue_s(double searched_s);

}  // namespace memtune
