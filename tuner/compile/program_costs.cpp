#include "compile/program_costs.h"

#include <algorithm>

namespace memtune {
namespace {

// Past this a program gains nothing more, and one failure costs more.
constexpr std::size_t most_builds = 8;
constexpr std::size_t programs_remembered = 32;
// A search hears nothing of a program's builds until all are done, so a program should be about this short,
constexpr double usual_program_s = 0.6;
// unless its fixed part would then be over a quarter of it.
constexpr double program_per_fixed_part = 4;
// The fixed part is a noisy estimate, and a mistake in it must not tie a worker up for a whole budget.
constexpr double longest_shared_program_s = 4;
// Whether sharing pays shows only in shared programs, so a few pairs are tried whatever they cost, and another whenever
// those are as old as the oldest program remembered.
constexpr std::size_t pairs_to_try = 2;

}  // namespace

void ProgramCosts::note_start(std::size_t builds) {
  shared_started_ += builds > 1 ? 1 : 0;
  alone_in_a_row_ = builds > 1 ? 0 : alone_in_a_row_ + 1;
}

void ProgramCosts::add(std::size_t builds, double seconds, bool is_workers_first) {
  Means& means = is_workers_first ? firsts_ : builds == 1 ? alone_ : shared_;
  const double weight = 1 / static_cast<double>(std::min(++means.count, programs_remembered));
  means.builds += weight * (static_cast<double>(builds) - means.builds);
  means.seconds += weight * (std::max(seconds, 1e-4) - means.seconds);
}

ProgramCosts::Parts ProgramCosts::parts() const {
  if (shared_.count == 0) return {0, alone_.count > 0 ? alone_.seconds : firsts_.seconds / firsts_.builds};
  const double all_in_s = shared_.seconds / shared_.builds;
  if (alone_.count == 0) return {0, all_in_s};
  const double slope_s = (shared_.seconds - alone_.seconds) / (shared_.builds - 1);
  const double each_s = std::clamp(slope_s, all_in_s / 10, all_in_s);
  return {shared_.seconds - each_s * shared_.builds, each_s};
}

std::optional<double> ProgramCosts::expected_s(std::size_t builds, bool is_workers_first) const {
  if (programs() == 0) return std::nullopt;
  const auto [fixed_s, each_s] = parts();
  return (is_workers_first ? firsts_.seconds : 0) + fixed_s + each_s * static_cast<double>(builds);
}

std::size_t ProgramCosts::best_size() const {
  if (!may_share_) return 1;
  if (programs() == 0) return most_builds;
  const auto [fixed_s, each_s] = parts();
  const double fitting =
      (std::clamp(program_per_fixed_part * fixed_s, usual_program_s, longest_shared_program_s) - fixed_s) / each_s;
  const bool tries_pair = shared_started_ < pairs_to_try || alone_in_a_row_ >= programs_remembered;
  return static_cast<std::size_t>(std::clamp<double>(fitting, tries_pair ? 2 : 1, most_builds));
}

}  // namespace memtune
