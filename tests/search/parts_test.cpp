// The parts of the guided search, each alone.
#include <algorithm>

#include "landscape.h"
#include "search/history.h"
#include "search/moves.h"
#include "search/shapes.h"
#include "search/stopping_rule.h"

namespace memtune {
namespace {

// How many evaluations a rule allows when the best time after each is `best_after`.
std::size_t evaluations_allowed(StoppingRule rule, const std::function<double(std::size_t)>& best_after) {
  std::size_t done = 0;
  while (rule.allowed(1) > 0) rule.update(best_after(++done));
  return done;
}

}  // namespace

TEST_CASE("scores follow the ranks, and failures tie for last") {
  History history;
  history.add({0}, std::nullopt);
  history.add({1}, 1e9);
  history.add({2}, 2);
  history.add({3}, std::nullopt);
  history.add({4}, 1);
  const Examples examples = history.examples(100);
  CHECK(examples.variants == std::vector<Variant>{{4}, {2}, {1}, {0}, {3}});
  CHECK(examples.scores[0] == doctest::Approx(-1.2816).epsilon(1e-3));
  CHECK(examples.scores[2] == doctest::Approx(0));
  CHECK(examples.scores[3] == doctest::Approx(0.8416).epsilon(1e-3));
  CHECK(examples.scores[4] == examples.scores[3]);
}

TEST_CASE("a long history gives a bounded number of examples, with the leaders and the latest among them") {
  History history;
  for (std::uint16_t i = 0; i < 5000; ++i) history.add({i}, 1 + i * 7 % 5000);
  const std::vector<Variant> chosen = history.examples(120).variants;
  CHECK(chosen.size() == 120);
  for (std::size_t rank = 0; rank < 40; ++rank) CHECK(chosen[rank] == history.variant_at(rank));
  for (std::uint16_t i = 4970; i < 5000; ++i) CHECK(std::ranges::count(chosen, Variant{i}) == 1);
}

TEST_CASE("a move that a constraint blocks changes what it must, and no more") {
  const VariantSet variants = constrained(counting_axes(4, 6), {"p0 == p1", "p2 != p3"});
  Random random;
  Moves moves(variants, random);
  const Variant from{0, 0, 1, 2};
  CHECK(moves.with(from, {2, 5}) == Variant{0, 0, 5, 2});
  for (int i = 0; i < 20; ++i) {
    CHECK(moves.with(from, {0, 4}) == Variant{4, 4, 1, 2});
    const Variant stepped = moves.step(from);
    CHECK((stepped != from && variants.contains(stepped)));
  }
  CHECK(moves.neighbours_of(from).size() == 20);
}

TEST_CASE("each of the fastest shapes is offered the switches that it has not had and may have") {
  const VariantSet variants = constrained(
      {counting_axis("size", 4), counting_axis("flag", 2), {"hint", {Symbol("a"), Symbol("b"), Symbol("c")}}},
      {"size != 2 or hint != 'c'"});
  Random random(0);
  const Moves moves(variants, random);
  const Shapes shapes(variants, moves);
  History history;
  history.add({0, 0, 0}, 1);
  history.add({0, 1, 1}, 2);
  history.add({1, 1, 0}, 3);
  history.add({2, 0, 0}, 4);
  const auto contenders = shapes.contenders(history, 2);
  REQUIRE(contenders.size() == 2);
  CHECK(contenders[0].untried == std::vector<Variant>{{0, 0, 2}});
  CHECK(contenders[1].best == Variant{1, 1, 0});
  CHECK(contenders[1].untried == std::vector<Variant>{{1, 0, 0}, {1, 1, 1}});
  CHECK(shapes.with_switches_of({3, 0, 0}, {0, 1, 2}) == Variant{3, 1, 2});
  CHECK(shapes.with_switches_of({1, 0, 0}, {0, 1, 2}) == Variant{1, 1, 0});
}

TEST_CASE("the stopping rule waits longer in larger sets and after each real gain") {
  const auto flat = [](std::size_t) { return 1.0; };
  const std::size_t wait = evaluations_allowed({1e4, 0}, flat);
  CHECK(wait == 174);
  CHECK(evaluations_allowed({1e8, 0}, flat) == 347);
  CHECK(evaluations_allowed({1e4, 0}, [](std::size_t done) { return done <= 100 ? 1 : 0.99; }) == wait + 100);
  CHECK(evaluations_allowed({1e4, 0}, [](std::size_t done) { return done <= 100 ? 1 : 0.998; }) == wait);
}

TEST_CASE("the stopping rule ends a search that gains for ever") {
  const auto gaining = [](std::size_t done) { return std::pow(0.99, done); };
  CHECK(evaluations_allowed({2000, 0}, gaining) == 500);
  CHECK(evaluations_allowed({7005, 0}, gaining) == 700);
  CHECK(evaluations_allowed({1e12, 0}, gaining) == 1500);
}

TEST_CASE("the stopping rule trusts warm starts only while they hold up, and never the baseline alone") {
  const auto started = [](std::size_t starts) {
    StoppingRule rule(1e4, starts);
    rule.note_start(1);
    return rule;
  };
  CHECK(evaluations_allowed(started(5), [](std::size_t) { return 1.0; }) == 81);
  CHECK(evaluations_allowed(started(1), [](std::size_t) { return 1.0; }) == 174);
  CHECK(evaluations_allowed(started(5), [](std::size_t done) { return done <= 20 ? 1 : 0.9; }) == 194);
}

}  // namespace memtune
