// The combinations of parameter values that meet a space's constraints.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <random>
#include <vector>

#include "expression/expression.h"

namespace memtune {

struct Axis {
  Symbol name;
  std::vector<Value> values;
};

// For each axis, the position of its value.
using Variant = std::vector<std::uint16_t>;

using Random = std::mt19937_64;

class AxisGroup;

// Axes that share no constraint vary independently, so the set is kept as a product of groups. A group's combinations
// are listed where that is affordable, and sampled under its constraints where it is not.
class VariantSet {
 public:
  // The constraints may name only the axes.
  VariantSet(std::vector<Axis> axes, const std::vector<Expression>& constraints);
  // Exactly these variants, as a recording has them.
  static VariantSet of(std::vector<Axis> axes, std::vector<Variant> variants);

  const std::vector<Axis>& axes() const { return axes_; }

  // An estimate unless is_listed().
  double size() const { return size_; }
  bool empty() const { return size_ == 0; }
  bool is_listed() const { return listed_; }
  // For a listed set: each index below size() gives another variant.
  Variant at(std::uint64_t index) const;

  bool contains(const Variant& variant) const;
  // Uniform if the set is listed. Nothing if no variant was found.
  std::optional<Variant> sample(Random& random) const;

  Config config_of(const Variant& variant) const;
  std::optional<Variant> find(const Config& config) const;

 private:
  VariantSet() = default;
  void add_group(std::shared_ptr<const AxisGroup> group);

  std::vector<Axis> axes_;
  std::vector<std::shared_ptr<const AxisGroup>> groups_;
  double size_ = 1;
  bool listed_ = true;
};

}  // namespace memtune
