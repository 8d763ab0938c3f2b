#include "search/stopping_rule.h"

#include <algorithm>

#include "search/strategy.h"

namespace memtune {
namespace {

constexpr double least_gain = 0.005;
// The wait for another gain grows with the logarithm of the set's size.
constexpr double patience_per_doubling = 13;

// If the search cannot better its warm starts by much, they were as good as a search of their own, and it waits less.
constexpr double warm_start_margin = 1.01;
constexpr double warm_patience_per_doubling = 6;

constexpr double most_share_of_set = 0.1;
constexpr double lowest_limit = 500;
constexpr double highest_limit = 1500;

}  // namespace

void StoppingRule::update(double best_time_us) {
  best_time_us_ = best_time_us;
  ++evaluations_;
  if (best_time_us >= time_at_last_gain_us_ * (1 - least_gain)) return;
  time_at_last_gain_us_ = best_time_us;
  last_gain_at_ = evaluations_;
}

std::size_t StoppingRule::allowed(std::size_t batch_size, std::size_t on_their_way) const {
  const bool is_warm = starts_ >= least_warm_starts && best_start_us_ <= best_time_us_ * warm_start_margin;
  const double patience = (is_warm ? warm_patience_per_doubling : patience_per_doubling) * std::log2(variants_ + 1);
  if (std::isfinite(best_time_us_) && static_cast<double>(stall()) >= patience) return 0;
  const auto limit = static_cast<std::size_t>(std::clamp(variants_ * most_share_of_set, lowest_limit, highest_limit));
  return std::min(batch_size, limit - std::min(limit, evaluations_ + on_their_way));
}

}  // namespace memtune
