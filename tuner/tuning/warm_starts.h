#pragma once

#include <span>

#include "results/store.h"
#include "space/variant_set.h"

namespace memtune {

// The results that memtune ships, unless `store` is that very folder.
std::optional<Store> shipped_store(const Store& store);
// A built-in's results there.
std::vector<Result> shipped_results(const Store& store, const Space& space);

// A kernel's results in the user's folder and among those that memtune ships.
std::vector<Result> results_to_start_from(const Store& store, const Space& space);

// The problem with each element type replaced by its size. Types of one size move alike, so they share their leaders.
Problem with_type_sizes(const Problem& problem);

// As shape_distance, but types of one size are near each other.
std::optional<double> start_distance(const Problem& a, const Problem& b);

// The variant that a header would choose, then the leaders at the nearest shapes on the nearest GPUs, as far as they
// are in this set. They are only candidates, so a stale result serves too.
std::vector<Variant> warm_starts(const Space& space, const Subject& subject, const VariantSet& variants,
                                 std::span<const Result> results);

}  // namespace memtune
