#pragma once

#include <set>
#include <unordered_map>

#include "search/strategy.h"

namespace memtune {

// Takes the variants in a random order, whatever their outcomes. An exhaustive search is this too: shuffled, it shows a
// good variant early, and a budget that cuts it short leaves a fair sample.
class BlindSearch : public Strategy {
 public:
  BlindSearch(const VariantSet& variants, SearchSetup setup, bool proposes_unrunnable);

  std::vector<Variant> propose(std::size_t count) override;
  void take_over(const Variant& variant, bool /*is_own*/) override { proposed_.insert(variant); }
  void observe(const Variant& /*variant*/, std::optional<double> /*time_us*/) override {}

 private:
  std::optional<Variant> draw();

  const VariantSet& variants_;
  SearchSetup setup_;
  bool proposes_unrunnable_;
  Random random_;
  std::size_t starts_taken_ = 0;
  std::set<Variant> proposed_;
  // A Fisher-Yates shuffle that stores only the positions it has moved.
  std::uint64_t drawn_ = 0;
  std::unordered_map<std::uint64_t, std::uint64_t> moved_;
};

}  // namespace memtune
