// Two sets of results side by side.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "results/result.h"

namespace memtune {

// Of the second time against the first. Nothing is said where either was disturbed, or only one is a replay.
enum class Change { faster, same, slower, unknown };
constexpr auto names_of(Change /*tag*/) { return std::array{"faster", "same", "slower", "unknown"}; }

constexpr double same_card_tolerance_percent = 1;
// Unchanged kernels have been seen to differ by up to 3.2% between two cards of one model, and the ceiling accounts for
// only the part of that which is the memory's.
constexpr double other_card_tolerance_percent = 3.5;

struct TimeChange {
  double percent = 0;        // above 0 is slower
  double noise_percent = 0;  // a change within this counts as none
  Change verdict = Change::same;
  bool is_across_cards = false;  // of one model; then what the ceilings show of the cards' difference is left out
};

// Of two results for one problem. The noise is never taken to be below `tolerance_percent`, whose default depends on
// whether one card measured both.
TimeChange time_change(const Result& first, const Result& second, std::optional<double> tolerance_percent);

struct Pairing {
  const Result* first = nullptr;
  const Result* second = nullptr;
  TimeChange time;
  std::optional<std::string> answer_change;  // nothing, too, where either has no answer stored
};

struct Comparison {
  std::vector<Pairing> pairs;
  std::vector<const Result*> only_first;
  std::vector<const Result*> only_second;
};

// Pairs the results of one kernel, problem and cache mode. They must be of one GPU model too, unless each side holds a
// single model.
Comparison compare_results(std::span<const Result> first, std::span<const Result> second,
                           std::optional<double> tolerance_percent);

}  // namespace memtune
