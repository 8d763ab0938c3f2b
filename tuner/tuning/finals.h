// The leaders of a search are measured again, at length and interleaved, so that drift falls on all alike.
#pragma once

#include <cmath>

#include "tuning/exact_leaders.h"

namespace memtune {

struct Entrants {
  std::vector<Trial> leaders;  // every successful trial, the fastest first
  std::optional<Config> baseline;
  std::vector<Config> fallbacks;
  std::optional<Config> incumbent;  // the stored winner
  std::optional<Trial> yardstick;   // the baseline, where it is to be measured but may not win
  // In finals that are held again: more leaders enter, as far as they were faster than this.
  double time_to_beat_us = 0;
  // Of a budget of time. Fewer leaders enter where their calls are too long for it.
  double left_s = INFINITY;
  Patience patience;  // from the start of the finals, for exact builds and for what follows them
};

struct Finals {
  std::vector<Finalist> ranking;  // the winner first; empty if nothing passed
  std::optional<Finalist> baseline;
  std::vector<Finalist> fallbacks;  // those that passed and are no slower than the baseline, in the space's order
  std::optional<Ceiling> ceiling;
  std::optional<std::string> winner_restriction;  // why it serves its own problem only
  std::map<std::string, std::int64_t> unwritten;
  std::vector<Trial> failures;  // entrants that passed the search and not the finals
  // Of the finalists whose exact build is other code than the search timed: a time of that build, taken as the search
  // does.
  std::map<std::string, double> exact_screen_us;
  std::optional<Trial> unbuilt_leader;  // faster than the winner, but a budget of time left no room for its exact build
  bool shortcuts_misled = false;        // if so there is nothing else, and the search must be repeated
};

Finals run_finals(const Workload& workload, Entrants entrants, Measurer& measurer, ExactLeaders& exact);

// About how long the GPU takes over finals among this many variants that each take `time_us`.
double finals_gpu_s(double time_us, std::size_t entrants);

// Takes each contender's time from new samples: the median of as many windows as the finals use.
void time_at_length(std::span<Contender> contenders, Measurer& measurer);

// Half the interquartile range of a contender's samples, as a percentage of their median.
double spread_percent(const Contender& contender);

}  // namespace memtune
