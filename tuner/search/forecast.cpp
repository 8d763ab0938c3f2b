#include "search/forecast.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace memtune {
namespace {

// Real spaces are more rugged than the model's smooth guess, so it is made less sure of itself.
constexpr float deviation_factor = 2;
// The other examples explain some of what the nearest does not.
constexpr float rough_variance_share = 0.6F;

Eigen::MatrixXf correlations_with(Similarity::Table& table, const std::vector<Variant>& variants) {
  Eigen::MatrixXf correlations(table.size(), std::ssize(variants));
  for (Eigen::Index i = 0; i < correlations.cols(); ++i) correlations.col(i) = table.column(variants[i]);
  return correlations;
}

Eigen::MatrixXf with_noise(Eigen::MatrixXf correlations, float noise) {
  correlations.diagonal().array() += noise;
  return correlations;
}

std::vector<Variant> joined(std::vector<Variant> first, std::span<const Variant> second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace

Forecast::Forecast(const Similarity& similarity, const Examples& examples, const CostModel& costs)
    : similarity_(similarity),
      costs_(costs),
      examples_(similarity, examples.variants),
      regression_(with_noise(correlations_with(examples_, examples.variants), similarity.noise()), examples.scores),
      best_score_(HUGE_VALF) {
  // The mark to beat is the model's own view of the leaders. A lucky measurement, or a peak sharper than the model can
  // follow, would set one that nothing near it seems able to reach, and send the search away.
  constexpr std::size_t leaders = 16;
  for (std::size_t i = 0; i < std::min(leaders, examples.variants.size()); ++i) {
    best_score_ = std::min(best_score_, regression_.mean(examples_.column(examples.variants[i])));
  }
}

float Forecast::expected_improvement(float mean, float unexplained) const {
  constexpr float root_half = std::numbers::sqrt2_v<float> / 2;
  const float deviation = deviation_factor * std::sqrt(regression_.amplitude() * std::max(unexplained, 1e-6F));
  const float z = (best_score_ - mean) / deviation;
  // Far out the formula cancels to nothing, so the tail falls slowly instead, which keeps the candidates in order.
  constexpr float tail = -4;
  const float near = std::max(z, tail);
  const float density = root_half * std::numbers::inv_sqrtpi_v<float> * std::exp(-near * near / 2);
  return deviation * (near * std::erfc(-near * root_half) / 2 + density) / (1 + (near - z) * (near - z) * 100);
}

// By the root of the cost, not the whole of it: the fastest variants are often the most unrolled, and must stay in
// reach.
float Forecast::discount(const Variant& variant) const { return 1 / std::sqrt(costs_.relative_cost(variant)); }

float Forecast::rough_promise(const Variant& variant) {
  const Eigen::VectorXf correlations = examples_.column(variant);
  const float nearest = correlations.maxCoeff();
  return discount(variant) *
         expected_improvement(regression_.mean(correlations), rough_variance_share * (1 - nearest * nearest));
}

Shortlist::Shortlist(Forecast& forecast, std::vector<Variant> candidates, std::span<const Variant> on_their_way)
    : forecast_(forecast),
      candidates_(joined(std::move(candidates), on_their_way)),
      table_(forecast.similarity_, candidates_),
      is_taken_(candidates_.size()),
      means_(std::ssize(candidates_)) {
  if (candidates_.empty()) return;
  Eigen::MatrixXf correlations = correlations_with(forecast.examples_, candidates_);
  for (Eigen::Index i = 0; i < means_.size(); ++i) means_[i] = forecast.regression_.mean(correlations.col(i));
  whitened_ = forecast.regression_.whitened(std::move(correlations));
  unexplained_ = 1 - whitened_.colwise().squaredNorm().transpose().array();
  for (const Variant& candidate : candidates_) discounts_.push_back(forecast.discount(candidate));
  for (Eigen::Index i = means_.size() - std::ssize(on_their_way); i < means_.size(); ++i) mark_taken(i);
}

std::optional<Variant> Shortlist::take(const VariantTest& is_wanted) {
  Eigen::Index best = -1;
  float best_promise = -1;
  for (Eigen::Index i = 0; i < means_.size(); ++i) {
    if (is_taken_[i] || !is_wanted(candidates_[i])) continue;
    const float promise = discounts_[i] * forecast_.expected_improvement(means_[i], unexplained_[i]);
    if (promise > best_promise) std::tie(best, best_promise) = std::pair(i, promise);
  }
  if (best < 0) return std::nullopt;
  mark_taken(best);
  return candidates_[best];
}

void Shortlist::mark_taken(Eigen::Index taken) {
  Eigen::VectorXf lesson = table_.column(candidates_[taken]) - whitened_.transpose() * whitened_.col(taken);
  for (const Eigen::VectorXf& earlier : lessons_) lesson -= earlier[taken] * earlier;
  lesson /= std::sqrt(std::max(unexplained_[taken], 0.0F) + forecast_.similarity_.noise());
  unexplained_ -= lesson.cwiseAbs2();
  lessons_.push_back(std::move(lesson));
  is_taken_[taken] = true;
}

}  // namespace memtune
