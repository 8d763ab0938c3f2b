// What one tuning found for one GPU, kernel, problem and cache mode. docs/results.md describes the file.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "results/answer_digest.h"
#include "results/trial.h"
#include "space/gpu.h"

namespace memtune {

// What this memtune writes. It reads every earlier format too.
constexpr int format_version = 2;

enum class CacheMode { cold, warm };
constexpr auto names_of(CacheMode /*tag*/) { return std::array{"cold", "warm"}; }

// What the outputs were compared with.
enum class Oracle { reference, file, baseline, recording, caller };
constexpr auto names_of(Oracle /*tag*/) { return std::array{"reference", "file", "baseline", "recording", "caller"}; }

// Reasons to doubt a time.
enum class Flag { above_memory_peak, other_process, clocks_dipped, unsteady };
constexpr auto names_of(Flag /*tag*/) {
  return std::array{"above_memory_peak", "other_process", "clocks_dipped", "unsteady"};
}

struct Environment {
  std::string memtune;
  std::string nvrtc;
  std::string driver;
  std::string card;  // a hash that tells cards of one model apart; empty if unknown
  friend bool operator==(const Environment&, const Environment&) = default;
};

// Which measurements a result or a trial log holds.
struct Subject {
  Gpu gpu;
  std::string kernel;
  Problem problem;
  CacheMode cache = CacheMode::cold;
  std::string fingerprint;  // the space's, when it was measured
  Environment environment;
  bool replayed = false;  // the times come from a recording, not from a GPU
  std::string data;       // a digest of the caller's arrays and scalars, if it was measured on those
};

// The exact build of a variant that was verified. Empty in a replay, and in a result of format 1.
struct ExactCode {
  std::string compiler;     // such as "nvcc 13.0.88"
  std::string hash;         // of its machine code
  std::string verified_as;  // a hash of that, its launches, where it may serve, and what its answer was held to
};

// How far above its tuned sizes a variant was tried. Empty where it serves its own problem only, and in format 1.
struct VerifiedSizes {
  // For each size, and for the elements of the largest buffer, the most at which it was right.
  Bindings most;
  // For those above which it was seen to be wrong, what was seen.
  std::map<std::string, std::string> wrong_above;
};

// A variant as the finals measured it.
struct Finalist {
  Config config;
  double time_us = 0;
  double spread_percent = 0;  // half the interquartile range of its windows, over their median
  // Whether it was also right at small and ragged sizes. If not, it serves its own problem only.
  bool valid_at_other_sizes = false;
  Resources resources;
  ExactCode code;
  VerifiedSizes sizes;
};

// The fastest plain copy of the same bytes.
struct Ceiling {
  std::string method;
  double time_us = 0;
  bool dependent = false;
};

struct SearchSummary {
  std::string strategy;
  std::uint64_t seed = 0;
  double variants = 0;  // in the space
  std::int64_t evaluations = 0;
  std::map<Outcome, std::int64_t> outcomes;
  double wall_s = 0;
  std::optional<double> strategy_s;  // the part of it spent choosing what to try
  std::int64_t abandoned = 0;        // variants that compiled far more slowly than the others, and were left out

  // In replays, a search of under 50 variants ends over a tenth slower than the optimum.
  bool saw_too_little() const { return evaluations < 50 && 2 * static_cast<double>(evaluations) < variants; }
};

// What the second stage of a tuning did, in which automatic parameters are searched.
struct AutomaticSearch {
  std::int64_t evaluations = 0;
  std::int64_t rejected = 0;  // of those, for their answers
  double wall_s = 0;
  std::string why_none;  // if it has no winner
};

struct Result {
  int format = format_version;  // that it was stored in
  Subject subject;
  std::string space_file;   // empty for a built-in; on disk, relative to the results folder
  std::string measured_at;  // UTC
  std::int64_t bytes = 0;
  std::optional<double> flops;
  Oracle oracle = Oracle::reference;

  Finalist best;  // as written, so that anyone can compile and launch it
  std::vector<Finalist> runners_up;
  std::optional<Finalist> nearby;   // serves the sizes around this one in place of the winner
  std::vector<Finalist> fallbacks;  // in turn, they serve the sizes at which no winner is valid, ahead of the baseline
  std::optional<Finalist> baseline;
  std::optional<Ceiling> ceiling;
  std::optional<AnswerDigest> answer;  // the winner's
  SearchSummary search;
  std::vector<Flag> flags;
  std::map<std::string, std::int64_t> unwritten;  // the `out` buffers of which the reference leaves elements alone
  std::string file;                               // where it was read from, if it was

  // A variant with automatic parameters that beat `best`. Only memtune's headers and libraries can launch it.
  std::optional<Finalist> automatic;
  std::optional<Ceiling> automatic_ceiling;  // the copy that was launched as it is
  std::optional<AutomaticSearch> automatic_search;

  const Finalist& fastest() const { return automatic ? *automatic : best; }
  // With the fastest as `best`, and its ceiling.
  Result as_shipped() const;

  double gb_per_s(double time_us) const { return static_cast<double>(bytes) / time_us / 1e3; }
  std::optional<double> percent_of_ceiling(double time_us) const;
  // Against the copy that is launched as the finalist is.
  std::optional<double> percent_of_ceiling(const Finalist& finalist) const;
  std::optional<double> speedup_over_baseline(double time_us) const;
  // Whether something else used the GPU or slowed it meanwhile.
  bool is_disturbed() const;
  // Whether it is of a user's kernel, and passed only the weaker checks of the versions that wrote format 1.
  bool awaits_confirmation() const { return format < 2 && !space_file.empty() && !subject.replayed; }
  // What serves the sizes around this one ahead of the winner, if anything does.
  const Finalist* deputy() const;
};

// How far apart two problems' shapes are: the distance between the logarithms of their sizes. Nothing where they
// differ in a choice, such as the element type.
std::optional<double> shape_distance(const Problem& a, const Problem& b);

}  // namespace memtune
