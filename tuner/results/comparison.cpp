#include "results/comparison.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "results/gpu_models.h"

namespace memtune {
namespace {

// A spread is about 1.4 standard errors of a median of seven windows, so this is about four of their difference.
constexpr double spreads_of_noise = 3;

Pairing pairing_of(const Result& first, const Result& second, double tolerance_percent) {
  const double change = 100 * (second.best.time_us / first.best.time_us - 1);
  const double noise =
      std::max(tolerance_percent, spreads_of_noise * std::hypot(first.best.spread_percent, second.best.spread_percent));
  const bool is_unknown =
      first.is_disturbed() || second.is_disturbed() || first.subject.replayed != second.subject.replayed;
  return {&first, &second, change, noise,
          is_unknown                  ? Change::unknown
          : std::abs(change) <= noise ? Change::same
          : change > 0                ? Change::slower
                                      : Change::faster};
}

bool has_one_model(std::span<const Result> results) {
  return std::ranges::all_of(
      results, [&](const Result& each) { return model_of(each.subject.gpu) == model_of(results[0].subject.gpu); });
}

}  // namespace

Comparison compare_results(std::span<const Result> first, std::span<const Result> second, double tolerance_percent) {
  const bool across_models = has_one_model(first) && has_one_model(second);
  const auto key_of = [&](const Result& result) {
    const Subject& subject = result.subject;
    return std::tuple(across_models ? "" : model_of(subject.gpu), subject.kernel, to_string(subject.problem),
                      subject.cache);
  };
  std::map<decltype(key_of(first[0])), const Result*> unpaired;
  for (const Result& result : second) unpaired[key_of(result)] = &result;
  Comparison comparison;
  for (const Result& result : first) {
    if (const auto partner = unpaired.extract(key_of(result))) {
      comparison.pairs.push_back(pairing_of(result, *partner.mapped(), tolerance_percent));
    } else {
      comparison.only_first.push_back(&result);
    }
  }
  for (const auto& [key, result] : unpaired) comparison.only_second.push_back(result);
  return comparison;
}

}  // namespace memtune
