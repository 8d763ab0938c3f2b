#include "search/cost_model.h"

#include <Eigen/Cholesky>
#include <cmath>

namespace memtune {
namespace {

// A trend over a number's magnitudes is more likely than one value that stands out, so it is penalised less.
constexpr double magnitude_scale = 3;
// An effect needs about this many examples before it is believed by half.
constexpr double ridge = 2;

}  // namespace

CostModel::CostModel(const std::vector<Axis>& axes) {
  Eigen::Index columns = 0;
  for (const Axis& axis : axes) {
    auto& by_value = features_.emplace_back(axis.values.size());
    if (axis.values.size() < 2) continue;
    if (is_numeric(axis)) {
      const std::vector<float> magnitudes = scaled_levels(axis, true);
      for (std::size_t i = 0; i < by_value.size(); ++i)
        by_value[i].push_back({columns, magnitude_scale * magnitudes[i]});
      ++columns;
    }
    if (axis.values.size() > long_axis_values) continue;
    for (auto& features : by_value) features.push_back({columns++, 1});
  }
  products_.setZero(columns, columns);
  moments_ = sums_ = weights_ = Eigen::VectorXd::Zero(columns);
}

void CostModel::add(const Variant& variant, double cost_s) {
  std::vector<Feature> features;
  for (std::size_t axis = 0; axis < variant.size(); ++axis) {
    for (const Feature& feature : features_[axis][variant[axis]]) features.push_back(feature);
  }
  const double logarithm = std::log(cost_s);
  for (const auto& [column, value] : features) {
    for (const Feature& other : features) products_(column, other.column) += value * other.value;
    moments_[column] += value * logarithm;
    sums_[column] += value;
  }
  logarithms_ += logarithm;
  ++examples_;
}

// A few more examples among many change little, and solving takes time cubic in the features.
void CostModel::learn() {
  if (examples_ <= 1.1 * examples_learnt_ || weights_.size() == 0) return;
  examples_learnt_ = examples_;
  const Eigen::VectorXd means = sums_ / examples_;
  Eigen::MatrixXd centred = products_ - sums_ * means.transpose();
  centred.diagonal().array() += ridge;
  weights_ = centred.llt().solve(moments_ - logarithms_ * means);
  typical_ = weights_.dot(means);
}

float CostModel::relative_cost(const Variant& variant) const {
  if (examples_learnt_ == 0) return 1;
  double logarithm = -typical_;
  for (std::size_t axis = 0; axis < variant.size(); ++axis) {
    for (const auto& [column, value] : features_[axis][variant[axis]]) logarithm += weights_[column] * value;
  }
  return static_cast<float>(std::exp(logarithm));
}

}  // namespace memtune
