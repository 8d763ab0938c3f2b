// What the model expects of variants that have not been measured, as the improvement on the best score so far,
// discounted by what they cost.
#pragma once

#include <functional>
#include <optional>
#include <span>

#include "search/cost_model.h"
#include "search/regression.h"
#include "search/similarity.h"

namespace memtune {

using VariantTest = std::function<bool(const Variant&)>;

class Forecast {
 public:
  // There is at least one example.
  Forecast(const Similarity& similarity, const Examples& examples, const CostModel& costs);

  // The expected improvement, with the uncertainty guessed from the nearest example alone. That takes time linear in
  // the examples, where the true figure takes quadratic time.
  float rough_promise(const Variant& variant);

 private:
  friend class Shortlist;

  float expected_improvement(float mean, float unexplained) const;
  float discount(const Variant& variant) const;

  const Similarity& similarity_;
  const CostModel& costs_;
  Similarity::Table examples_;
  Regression regression_;
  float best_score_;
};

// Draws a batch from a few hundred candidates, by their exact expected improvement.
class Shortlist {
 public:
  // Those `on_their_way` count as taken already.
  Shortlist(Forecast& forecast, std::vector<Variant> candidates, std::span<const Variant> on_their_way);

  // The most promising candidate left that `is_wanted`. Those like it become less uncertain, as they will be once it
  // is measured, so a batch spreads out.
  std::optional<Variant> take(const VariantTest& is_wanted);

 private:
  void mark_taken(Eigen::Index taken);

  const Forecast& forecast_;
  std::vector<Variant> candidates_;
  Similarity::Table table_;
  std::vector<bool> is_taken_;
  Eigen::VectorXf means_;
  std::vector<float> discounts_;
  Eigen::MatrixXf whitened_;
  Eigen::VectorXf unexplained_;           // each candidate's variance, as a share of the amplitude
  std::vector<Eigen::VectorXf> lessons_;  // the rows that the taken candidates would add to whitened_
};

}  // namespace memtune
