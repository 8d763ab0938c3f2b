#include "explain/nearest_variant.h"

#include <algorithm>

#include "base/error.h"
#include "tuning/tune.h"

namespace memtune {
namespace {

constexpr double most_variants_scanned = 200'000;
constexpr int starts_in_large_set = 500;

// For each axis, the position of the config's value, or -1.
std::vector<int> positions_of(const Config& config, const std::vector<Axis>& axes) {
  std::vector<int> positions;
  for (const Axis& axis : axes) {
    const Value* wanted = config.find(axis.name);
    const auto found = std::ranges::find_if(
        axis.values, [&](const Value& value) { return wanted != nullptr && same_value(value, *wanted); });
    positions.push_back(found == axis.values.end() ? -1 : static_cast<int>(found - axis.values.begin()));
  }
  return positions;
}

// Gives back to `variant` each of the anchor's values that the constraints allow.
Variant pulled_to(const std::vector<int>& anchor, Variant variant, const VariantSet& variants) {
  for (bool has_moved = true; std::exchange(has_moved, false);) {
    for (std::size_t axis = 0; axis < variant.size(); ++axis) {
      if (anchor[axis] < 0 || variant[axis] == anchor[axis]) continue;
      const std::uint16_t before = std::exchange(variant[axis], anchor[axis]);
      if (variants.contains(variant)) {
        has_moved = true;
      } else {
        variant[axis] = before;
      }
    }
  }
  return variant;
}

}  // namespace

Config nearest_variant(const Workload& workload, const Config& pinned, const Config& anchor, const Config& toward) {
  // This also checks the pins, and spells their values as the space does.
  Config plain = anchor;
  for (const Axis& axis : workload.axes(pinned)) {
    if (pinned.find(axis.name) != nullptr) plain.set(axis.name, axis.values[0]);
  }
  if (workload.allows(plain) && !reason_unrunnable(workload, plain)) return plain;

  const VariantSet variants = variants_to_tune(workload, pinned);
  const std::vector<int> home = positions_of(anchor, variants.axes());
  const std::vector<int> goal = positions_of(toward, variants.axes());
  // Parameters changed, those of them that miss the goal, and how far they move.
  using Distance = std::array<int, 3>;
  std::optional<std::pair<Distance, Config>> best;
  const auto consider = [&](const Variant& variant) {
    Distance distance{};
    for (std::size_t axis = 0; axis < variant.size(); ++axis) {
      if (variant[axis] == home[axis]) continue;
      distance = {distance[0] + 1, distance[1] + (variant[axis] != goal[axis] ? 1 : 0),
                  distance[2] + std::abs(variant[axis] - home[axis])};
    }
    if (best && best->first <= distance) return;
    if (Config config = variants.config_of(variant); !reason_unrunnable(workload, config))
      best = {distance, std::move(config)};
  };
  if (variants.is_listed() && variants.size() <= most_variants_scanned) {
    for (std::uint64_t i = 0; i < static_cast<std::uint64_t>(variants.size()); ++i) consider(variants.at(i));
  } else {
    Random random;
    for (int start = 0; start < starts_in_large_set; ++start) {
      if (const auto variant = variants.sample(random)) consider(pulled_to(home, *variant, variants));
    }
  }
  if (!best) throw input_error("no variant with {} is within the GPU's limits", to_string(pinned));
  return best->second;
}

}  // namespace memtune
