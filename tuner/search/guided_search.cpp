#include "search/guided_search.h"

#include <algorithm>

namespace memtune {
namespace {

// Fewer trials than this say too little about where to look.
constexpr std::size_t opening_size = 16;
// While the rest of the opening is on its way, a model of its first outcomes chooses better than none.
constexpr std::size_t least_for_forecast = 6;
// A batch is chosen blind to its own outcomes, so a large one is worth its trials only once much is known.
constexpr std::size_t early_batch_limit = 32;
constexpr std::size_t late_batch_limit = 128;

// The model's time is cubic in its examples and quadratic in the trials on their way. These keep a batch to a few ms.
constexpr std::size_t most_on_their_way = 64;
constexpr std::size_t examples_for_learning = 128;
constexpr std::size_t examples_for_forecast = 256;
constexpr int learning_steps = 6;

// About a thousand candidates are scored roughly for each batch, and the shortlist exactly.
constexpr std::size_t draws_per_source = 192;
constexpr int climbing_rounds = 2;
constexpr std::size_t climbers = 32;
constexpr std::size_t shortlist_size = 160;

// Until then the model is still finding gains, and is best left to itself.
constexpr std::size_t stall_before_second_opinions = 64;
constexpr std::size_t contending_shapes = 16;

bool any_variant(const Variant& /*variant*/) { return true; }

// Adds the variants to the pool, and returns the condition of being one of them.
VariantTest nominate(const std::vector<Variant>& variants, CandidatePool& pool) {
  for (const Variant& variant : variants) pool.add(variant);
  const auto members = std::make_shared<VariantHashSet>(variants.begin(), variants.end());
  return [members](const Variant& variant) { return members->contains(variant); };
}

}  // namespace

GuidedSearch::GuidedSearch(const VariantSet& variants, SearchSetup setup)
    : variants_(variants),
      setup_(std::move(setup)),
      random_(setup_.seed),
      moves_(variants, random_),
      coverage_(variants.axes(), moves_),
      shapes_(variants, moves_),
      blind_(variants, {.seed = random_(), .is_runnable = std::bind_front(&GuidedSearch::is_open, this)}, false),
      similarity_(variants.axes()),
      costs_(variants.axes()),
      stopping_rule_(variants.size(), setup_.starts.size()) {}

std::vector<Variant> GuidedSearch::propose(std::size_t count) {
  count = std::min(count, std::clamp(history_.size() / 2, early_batch_limit, late_batch_limit));
  if (setup_.stops_by_itself) count = stopping_rule_.allowed(count, on_their_way_.size());
  Batch batch;
  while (batch.size() < count && starts_taken_ < setup_.starts.size()) offer(setup_.starts[starts_taken_++], batch);
  if (batch.size() < count && moves_.can_move()) {
    if (history_.size() < least_for_forecast || history_.size() + on_their_way_.size() < opening_size) {
      add_opening(batch, count);
    } else {
      add_forecast(batch, count);
    }
  }
  // Where the candidates ran short, as they do near the end of a set.
  for (const Variant& variant : blind_.propose(count - batch.size())) offer(variant, batch);
  return batch;
}

void GuidedSearch::take_over(const Variant& variant, bool is_own) {
  runnable_.erase(variant);
  closed_.insert(variant);
  coverage_.note_proposal(variant);
  if (is_own) on_their_way_.push_back(variant);
}

// Only its own trials count towards a stall: that others found no gain does not show that it could find none.
void GuidedSearch::observe(const Variant& variant, std::optional<double> time_us) {
  history_.add(variant, time_us);
  if (std::erase(on_their_way_, variant) > 0) stopping_rule_.update(history_.time_at(0));
  if (!time_us) return;
  coverage_.note_time(variant, *time_us);
  if (std::ranges::count(setup_.starts, variant) > 0) stopping_rule_.note_start(*time_us);
}

bool GuidedSearch::is_open(const Variant& variant) {
  if (closed_.contains(variant)) return false;
  if (runnable_.contains(variant)) return true;
  const bool is_runnable = setup_.is_runnable(variant);
  (is_runnable ? runnable_ : closed_).insert(variant);
  return is_runnable;
}

void GuidedSearch::offer(const Variant& variant, Batch& batch) {
  if (!is_open(variant)) return;
  closed_.insert(runnable_.extract(variant));
  coverage_.note_proposal(variant);
  on_their_way_.push_back(variant);
  batch.push_back(variant);
}

// Spreads the first trials over the values of every axis, not over the variants, so a small family gets its share.
void GuidedSearch::add_opening(Batch& batch, std::size_t count) {
  std::vector<Variant> candidates;
  for (std::size_t i = 0; i < draws_per_source; ++i) {
    const Variant& holder = moves_.holder_of(moves_.random_setting());
    candidates.push_back(i % 2 == 0 ? holder : moves_.step(holder));
    if (auto drawn = variants_.sample(random_)) candidates.push_back(std::move(*drawn));
  }
  while (batch.size() < count && !candidates.empty()) {
    const auto newest = std::ranges::max_element(candidates, {}, std::bind_front(&Coverage::novelty, &coverage_));
    offer(*newest, batch);
    candidates.erase(newest);
  }
}

void GuidedSearch::add_forecast(Batch& batch, std::size_t count) {
  if (history_.size() >= next_learning_at_) {
    similarity_.learn(history_.examples(examples_for_learning), learning_steps);
    next_learning_at_ = history_.size() + history_.size() / 5;
  }
  costs_.learn();
  Forecast forecast(similarity_, history_.examples(examples_for_forecast), costs_);
  CandidatePool pool(forecast, closed_, std::bind_front(&GuidedSearch::is_open, this));
  gather_candidates(pool);

  // Each place in the batch goes to the most promising candidate that meets its condition.
  const std::size_t room = count - batch.size();
  std::vector<VariantTest> conditions = second_opinions(pool, room);
  std::vector<Variant> finalists = pool.best(shortlist_size + 2 * room, any_variant);
  for (const VariantTest& condition : conditions) {
    const auto is_addition = [&](const Variant& v) { return condition(v) && std::ranges::count(finalists, v) == 0; };
    std::ranges::move(pool.best(4, is_addition), std::back_inserter(finalists));
  }
  conditions.resize(room, any_variant);

  Shortlist shortlist(forecast, finalists,
                      std::span(on_their_way_).last(std::min(on_their_way_.size(), most_on_their_way)));
  for (const VariantTest& condition : conditions) {
    std::optional<Variant> pick = shortlist.take(condition);
    if (!pick) pick = shortlist.take(any_variant);
    if (pick) offer(*pick, batch);
  }
  forecast_picks_ += room;
  runners_up_ = std::move(finalists);
}

Variant GuidedSearch::step_from_leader_with(Setting setting) {
  const Variant* leader = coverage_.leader_with(setting);
  return moves_.step(leader != nullptr ? *leader : moves_.holder_of(setting));
}

void GuidedSearch::gather_candidates(CandidatePool& pool) {
  for (Variant& variant : runners_up_) pool.add(std::move(variant));
  for (Variant& variant : moves_.neighbours_of(history_.variant_at(0))) pool.add(std::move(variant));
  for (std::size_t i = 0; i < draws_per_source; ++i) {
    if (auto drawn = variants_.sample(random_)) pool.add(std::move(*drawn));
    const Variant near = moves_.step(leader_at(random_() % opening_size));
    pool.add(i % 2 == 0 ? near : moves_.step(near));
    if (i % 2 == 0) pool.add(step_from_leader_with(moves_.random_setting()));
  }
  // The forecast is climbed too, which reaches good variants that are several steps from any measured one.
  for (int round = 0; round < climbing_rounds; ++round) {
    const std::vector<Variant> bases = pool.best(climbers, any_variant);
    for (std::size_t i = 0; i < draws_per_source && !bases.empty(); ++i) pool.add(moves_.step(bases[i % bases.size()]));
  }
}

// When gains dry up the model may be wrong, and most of the batch goes to kinds of variant that it would pass over. A
// search that stops by itself begins on the shapes without waiting for that: a late find restarts its whole wait.
std::vector<VariantTest> GuidedSearch::second_opinions(CandidatePool& pool, std::size_t room) {
  const bool is_stalled = stopping_rule_.stall() >= stall_before_second_opinions;
  std::vector<VariantTest> conditions;
  if (is_stalled) conditions = stall_checks(pool, room);
  if (is_stalled || setup_.stops_by_itself) {
    std::ranges::move(
        is_stalled ? other_switches(pool, places_for({7}, room), 2) : other_switches(pool, places_for({3, 7}, room), 4),
        std::back_inserter(conditions));
    std::ranges::move(other_shapes(pool, places_for({0, 2, 4, 6}, room)), std::back_inserter(conditions));
  }
  return conditions;
}

// Picks go round in eight turns, so that each kind of variant gets its share however small the batches are. Gives how
// many of the next `room` picks fall on these turns.
std::size_t GuidedSearch::places_for(std::initializer_list<std::size_t> turns, std::size_t room) const {
  std::size_t places = 0;
  for (std::size_t pick = forecast_picks_; pick < forecast_picks_ + room; ++pick)
    places += std::ranges::count(turns, pick % 8);
  return places;
}

// The values tried least, and the leader's neighbours.
std::vector<VariantTest> GuidedSearch::stall_checks(CandidatePool& pool, std::size_t room) {
  std::vector<VariantTest> conditions;
  for (const Setting setting : coverage_.take_neglected(places_for({1, 5}, room))) {
    for (std::size_t rank = 0; rank < opening_size; ++rank) {
      pool.add(moves_.with(leader_at(rank), setting));
      pool.add(step_from_leader_with(setting));
    }
    conditions.emplace_back([setting](const Variant& variant) { return variant[setting.axis] == setting.value; });
  }
  conditions.insert(conditions.end(), places_for({3}, room),
                    nominate(moves_.neighbours_of(history_.variant_at(0)), pool));
  return conditions;
}

// The best shape may be among the runners-up, held back by one switch. The fastest `shapes` take turns, or as many
// as there are places.
std::vector<VariantTest> GuidedSearch::other_switches(CandidatePool& pool, std::size_t places, std::size_t shapes) {
  std::vector<VariantTest> turns;
  for (auto& [best, untried] : shapes_.contenders(history_, contending_shapes)) {
    pool.add(shapes_.with_switches_of(best, history_.variant_at(0)));
    std::erase_if(untried, [&](const Variant& variant) { return !is_open(variant); });
    if (!untried.empty()) turns.push_back(nominate(untried, pool));
  }
  std::vector<VariantTest> conditions;
  turns.resize(std::min(turns.size(), std::max(places, shapes)));
  for (std::size_t i = 0; i < places && !turns.empty(); ++i)
    conditions.push_back(turns[switch_turns_++ % turns.size()]);
  return conditions;
}

// Or it may lie among slow shapes. With the leader's switches held, there are far fewer variants to go through.
std::vector<VariantTest> GuidedSearch::other_shapes(CandidatePool& pool, std::size_t places) {
  const Variant& leader = history_.variant_at(0);
  for (std::size_t i = 0; i < draws_per_source; ++i) {
    if (auto drawn = variants_.sample(random_)) pool.add(shapes_.with_switches_of(std::move(*drawn), leader));
  }
  return {places, [this, leader](const Variant& variant) { return shapes_.have_same_switches(variant, leader); }};
}

}  // namespace memtune
