#pragma once

#include "search/blind_search.h"
#include "search/candidate_pool.h"
#include "search/coverage.h"
#include "search/shapes.h"
#include "search/stopping_rule.h"

namespace memtune {

// Bayesian optimisation, with trials on their way. It opens with variants that spread over the values of every
// parameter. From then on a Gaussian process predicts each candidate's rank (Forecast), and a batch takes the
// candidates with the most expected improvement for their cost. The examples and the candidates of a batch are bounded,
// so its cost depends neither on the size of the set nor on the budget.
class GuidedSearch : public Strategy {
 public:
  GuidedSearch(const VariantSet& variants, SearchSetup setup);
  GuidedSearch(const GuidedSearch&) = delete;
  GuidedSearch& operator=(const GuidedSearch&) = delete;

  std::vector<Variant> propose(std::size_t count) override;
  void take_over(const Variant& variant, bool is_own) override;
  void observe(const Variant& variant, std::optional<double> time_us) override;
  void observe_cost(const Variant& variant, double cost_s) override { costs_.add(variant, cost_s); }

 private:
  using Batch = std::vector<Variant>;

  bool is_open(const Variant& variant);
  void offer(const Variant& variant, Batch& batch);

  const Variant& leader_at(std::size_t rank) const { return history_.variant_at(rank % history_.size()); }

  void add_opening(Batch& batch, std::size_t count);
  void add_forecast(Batch& batch, std::size_t count);

  Variant step_from_leader_with(Setting setting);
  void gather_candidates(CandidatePool& pool);
  std::vector<VariantTest> second_opinions(CandidatePool& pool, std::size_t room);
  std::size_t places_for(std::initializer_list<std::size_t> turns, std::size_t room) const;
  std::vector<VariantTest> stall_checks(CandidatePool& pool, std::size_t room);
  std::vector<VariantTest> other_switches(CandidatePool& pool, std::size_t places, std::size_t shapes);
  std::vector<VariantTest> other_shapes(CandidatePool& pool, std::size_t places);

  const VariantSet& variants_;
  SearchSetup setup_;
  Random random_;
  Moves moves_;
  Coverage coverage_;
  Shapes shapes_;
  BlindSearch blind_;
  History history_;
  Similarity similarity_;
  CostModel costs_;
  StoppingRule stopping_rule_;
  std::size_t starts_taken_ = 0;
  std::size_t next_learning_at_ = 0;
  std::size_t forecast_picks_ = 0;
  std::size_t switch_turns_ = 0;
  std::vector<Variant> on_their_way_;  // its own proposals, the oldest first
  VariantHashSet closed_;              // proposed, or found not to be runnable
  VariantHashSet runnable_;            // not yet proposed; asking again would cost more than the model does
  std::vector<Variant> runners_up_;    // the last shortlist, so that a good candidate need be found only once
};

}  // namespace memtune
