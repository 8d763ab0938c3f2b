#include "tuning/warm_starts.h"

#include <algorithm>
#include <climits>
#include <cmath>

#include "expression/element_type.h"
#include "formats/catalog.h"
#include "runtime/distances.h"
#include "space/problem.h"
#include "tuning/policy.h"

namespace memtune {
namespace {

constexpr const auto& start_policy = tuning_policy.warm_starts;

double setting_distance(const Subject& a, const Subject& b) {
  const double gpu = model_of(a.gpu) == model_of(b.gpu)                     ? 0
                     : a.gpu.compute_capability == b.gpu.compute_capability ? start_policy.other_gpu_distance
                                                                            : start_policy.other_architecture_distance;
  return gpu + (a.cache == b.cache ? 0 : start_policy.other_cache_mode_distance);
}

// Tuning a size must not end on something slower than what served it before. A header goes by the space's `nearness`,
// so its choice need not be among those of the nearest shapes.
std::optional<Variant> header_choice(const Space& space, const Subject& subject, const VariantSet& variants,
                                     std::span<const std::pair<double, const Result*>> sources) {
  const std::vector<double> place = place_of(space, subject.problem);
  std::optional<Variant> choice;
  std::tuple<long long, bool, bool, double> least(LLONG_MAX, true, true, INFINITY);
  for (const auto& [start_distance, result] : sources) {
    if (!shape_distance(subject.problem, result->subject.problem)) continue;
    const Subject& tuned = result->subject;
    const std::tuple distance(
        runtime::detail::architecture_distance(tuned.gpu.compute_capability, subject.gpu.compute_capability),
        model_of(tuned.gpu) != model_of(subject.gpu), tuned.cache != subject.cache,
        squared_distance(place, place_of(space, tuned.problem)));
    if (distance >= least) continue;
    for (const Finalist* finalist : {result->deputy(), &result->best}) {
      if (finalist == nullptr || !finalist->valid_at_other_sizes) continue;
      if (auto variant = variants.find(finalist->config)) {
        choice = std::move(variant);
        least = distance;
        break;
      }
    }
  }
  return choice;
}

}  // namespace

std::optional<Store> shipped_store(const Store& store) {
  const Path folder = data_folder() / "results";
  std::error_code absent;
  if (equivalent(folder, store.folder(), absent)) return std::nullopt;
  return Store(folder);
}

std::vector<Result> shipped_results(const Store& store, const Space& space) {
  const auto shipped = shipped_store(store);
  return shipped && is_builtin(space) ? shipped->list(space.name).results : std::vector<Result>();
}

std::vector<Result> results_to_start_from(const Store& store, const Space& space) {
  std::vector<Result> results = store.list(space.name).results;
  std::ranges::move(shipped_results(store, space), std::back_inserter(results));
  return results;
}

Problem with_type_sizes(const Problem& problem) {
  Problem sized = problem;
  for (const auto& [name, value] : problem) {
    const auto type = std::holds_alternative<Symbol>(value) ? find_type(to_string(value)) : std::nullopt;
    if (type) sized.set(name, Symbol(std::to_string(size_of(*type)) + " bytes"));
  }
  return sized;
}

std::optional<double> start_distance(const Problem& a, const Problem& b) {
  if (const auto distance = shape_distance(a, b)) return distance;
  const auto distance = shape_distance(with_type_sizes(a), with_type_sizes(b));
  return distance ? std::optional(*distance + start_policy.other_type_distance) : std::nullopt;
}

std::vector<Variant> warm_starts(const Space& space, const Subject& subject, const VariantSet& variants,
                                 std::span<const Result> results) {
  std::vector<std::pair<double, const Result*>> nearest;
  for (const Result& result : results) {
    const auto shape = start_distance(subject.problem, result.subject.problem);
    if (shape && result.subject.kernel == subject.kernel && result.subject.replayed == subject.replayed) {
      nearest.emplace_back(*shape + setting_distance(subject, result.subject), &result);
    }
  }
  std::ranges::stable_sort(nearest, {}, [](const auto& entry) { return entry.first; });

  std::vector<Variant> starts;
  if (auto variant = header_choice(space, subject, variants, nearest)) starts.push_back(std::move(*variant));
  for (const auto& [distance, result] : nearest) {
    const std::size_t limit = std::min(start_policy.most_starts, starts.size() + start_policy.most_from_one_result);
    std::vector<Finalist> leaders{result->best};
    if (result->nearby) leaders.push_back(*result->nearby);
    leaders.insert(leaders.end(), result->runners_up.begin(), result->runners_up.end());
    for (const Finalist& leader : leaders) {
      const auto variant = starts.size() < limit ? variants.find(leader.config) : std::nullopt;
      if (variant && std::ranges::count(starts, *variant) == 0) starts.push_back(*variant);
    }
  }
  return starts;
}

}  // namespace memtune
