// What a variant is expected to cost to compile and to run, beside the others.
#pragma once

#include <Eigen/Core>

#include "search/traits.h"

namespace memtune {

// Each parameter multiplies the cost by a factor of its own, as unrolling does. So this is a ridge regression of the
// cost's logarithm on the magnitude of each number, and on each value of a short list.
class CostModel {
 public:
  explicit CostModel(const std::vector<Axis>& axes);

  void add(const Variant& variant, double cost_s);
  // Takes in what has been added since the last call.
  void learn();
  // The expected cost over that of a typical variant; 1 while nothing has been learnt.
  float relative_cost(const Variant& variant) const;

 private:
  struct Feature {
    Eigen::Index column;
    double value;
  };

  std::vector<std::vector<std::vector<Feature>>> features_;  // by axis and value
  // Sums over the examples: of the features' products, of the features times the logarithm, and of each alone.
  Eigen::MatrixXd products_;
  Eigen::VectorXd moments_;
  Eigen::VectorXd sums_;
  double logarithms_ = 0;
  double examples_ = 0;
  double examples_learnt_ = 0;
  Eigen::VectorXd weights_;
  double typical_ = 0;
};

}  // namespace memtune
