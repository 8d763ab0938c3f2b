// The ways in which two variants can differ. The model learns how much each matters.
#pragma once

#include <vector>

#include "space/variant_set.h"

namespace memtune {

// Past this many values an axis is a range.
constexpr std::size_t long_axis_values = 32;

// One aspect of one parameter: its magnitude, which value it is, its place in a range, or whether it is a power of two.
struct Trait {
  std::size_t axis = 0;
  float prior_weight = 0;
  std::vector<float> coordinates;  // one for each value of the axis

  float of(const Variant& variant) const { return coordinates[variant[axis]]; }
};

// An axis with one value has none. The prior weights are scaled so that distances do not grow with the number of axes.
std::vector<Trait> traits_of(const std::vector<Axis>& axes);

// Whether every value is a finite number, so that the values have an order.
bool is_numeric(const Axis& axis);

// For each value of a numeric axis, its place from 0 to 1. Sizes act by their ratios; where a value is 0 or less there
// is no ratio, and only the order counts.
std::vector<float> scaled_levels(const Axis& axis, bool by_ratio);

bool is_power_of_two(const Value& value);

}  // namespace memtune
