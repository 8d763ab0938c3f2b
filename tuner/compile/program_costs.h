// What programs of one source take to compile, and so how many variants should share one.
#pragma once

#include <cstddef>
#include <optional>

namespace memtune {

// A program costs a fixed part, for the compiler's start and the headers, and a part for each build in it. The two are
// told apart by comparing programs of one build with shared ones.
class ProgramCosts {
 public:
  explicit ProgramCosts(bool may_share = false) : may_share_(may_share) {}

  void note_start(std::size_t builds);
  // A worker's first program of a source also pays for starting the compiler and precompiling the headers.
  void add(std::size_t builds, double seconds, bool is_workers_first = false);

  std::size_t programs() const { return firsts_.count + alone_.count + shared_.count; }
  // Whether there has been a program that was not its worker's first.
  bool is_steady() const { return programs() > firsts_.count; }
  // Nothing until a program has been added.
  std::optional<double> expected_s(std::size_t builds, bool is_workers_first = false) const;
  // Enough builds to spread the fixed part thin, and few enough that none waits long for the others.
  std::size_t best_size() const;

 private:
  // Means that favour the latest programs, since a search moves on to variants of another kind.
  struct Means {
    std::size_t count = 0;
    double builds = 0;
    double seconds = 0;
  };
  struct Parts {
    double fixed_s = 0;
    double each_s = 0;
  };

  Parts parts() const;

  bool may_share_;
  std::size_t shared_started_ = 0;
  std::size_t alone_in_a_row_ = 0;
  Means firsts_;
  Means alone_;
  Means shared_;
};

}  // namespace memtune
