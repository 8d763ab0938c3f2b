#include "search/traits.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace memtune {
namespace {

// The squared distance across the whole of a typical axis, summed over the axes.
constexpr float whole_distance = 1.6F;
// Beside 1 for the span of a number's magnitudes, or for a change of name.
constexpr float range_weight = 4;
constexpr float switch_weight = 0.7F;
constexpr float power_of_two_weight = 0.25F;
constexpr float other_number_weight = 0.2F;

}  // namespace

std::vector<float> scaled_levels(const Axis& axis, bool by_ratio) {
  std::vector<double> sorted;
  for (const Value& value : axis.values) sorted.push_back(to_real(value));
  std::ranges::sort(sorted);
  const auto level = [&](double number) {
    if (by_ratio && sorted.front() > 0) return std::log(number);
    return static_cast<double>(std::ranges::lower_bound(sorted, number) - sorted.begin());
  };
  const double low = level(sorted.front());
  const double span = level(sorted.back()) - low;
  std::vector<float> coordinates;
  for (const Value& value : axis.values) coordinates.push_back(span > 0 ? (level(to_real(value)) - low) / span : 0);
  return coordinates;
}

bool is_numeric(const Axis& axis) {
  return std::ranges::all_of(axis.values, [](const Value& value) {
    return !std::holds_alternative<Symbol>(value) && std::isfinite(to_real(value));
  });
}

bool is_power_of_two(const Value& value) {
  const auto* integer = std::get_if<std::int64_t>(&value);
  return integer != nullptr && *integer > 0 && std::has_single_bit(static_cast<std::uint64_t>(*integer));
}

std::vector<Trait> traits_of(const std::vector<Axis>& axes) {
  const auto varying = std::ranges::count_if(axes, [](const Axis& axis) { return axis.values.size() > 1; });
  std::vector<Trait> traits;
  for (std::size_t axis = 0; axis < axes.size(); ++axis) {
    const std::vector<Value>& values = axes[axis].values;
    if (values.size() < 2) continue;
    const auto add = [&](float weight, std::vector<float> coordinates) {
      traits.push_back({axis, weight * whole_distance / static_cast<float>(varying), std::move(coordinates)});
    };
    std::vector<float> labels(values.size());
    std::iota(labels.begin(), labels.end(), 0.0F);
    if (values.size() == 2 || !is_numeric(axes[axis])) {
      add(values.size() == 2 ? switch_weight : 1.0F, labels);
      continue;
    }
    add(1.0F, scaled_levels(axes[axis], true));
    if (values.size() <= long_axis_values) {
      add(other_number_weight, labels);
    } else {
      // Too many values to know one by one, and logarithms crowd most of them together.
      add(range_weight, scaled_levels(axes[axis], false));
    }
    std::vector<float> powers(values.size());
    std::ranges::transform(values, powers.begin(), is_power_of_two);
    if (std::ranges::min(powers) < std::ranges::max(powers)) add(power_of_two_weight, powers);
  }
  return traits;
}

}  // namespace memtune
