#include "search/blind_search.h"

namespace memtune {

BlindSearch::BlindSearch(const VariantSet& variants, SearchSetup setup, bool proposes_unrunnable)
    : variants_(variants), setup_(std::move(setup)), proposes_unrunnable_(proposes_unrunnable), random_(setup_.seed) {}

std::optional<Variant> BlindSearch::draw() {
  if (starts_taken_ < setup_.starts.size()) return setup_.starts[starts_taken_++];
  if (!variants_.is_listed()) return variants_.sample(random_);
  const auto size = static_cast<std::uint64_t>(variants_.size());
  if (drawn_ == size) return std::nullopt;
  const auto index_at = [&](std::uint64_t position) {
    const auto found = moved_.find(position);
    return found == moved_.end() ? position : found->second;
  };
  const std::uint64_t position = drawn_ + random_() % (size - drawn_);
  const std::uint64_t index = index_at(position);
  moved_[position] = index_at(drawn_);
  moved_.erase(drawn_++);
  return variants_.at(index);
}

std::vector<Variant> BlindSearch::propose(std::size_t count) {
  // Nothing else ends the draws from a set that is only sampled, or that holds almost nothing runnable.
  constexpr int max_misses = 100'000;
  std::vector<Variant> batch;
  for (int misses = 0; batch.size() < count && misses < max_misses; ++misses) {
    const std::optional<Variant> variant = draw();
    if (!variant) break;
    // A listed set gives each variant once, however many have been taken over.
    if (variants_.is_listed() && proposed_.contains(*variant)) misses = 0;
    if (!(proposes_unrunnable_ || setup_.is_runnable(*variant)) || !proposed_.insert(*variant).second) continue;
    batch.push_back(*variant);
    misses = 0;
  }
  return batch;
}

}  // namespace memtune
