// Which of a kernel's integers `memtune init` takes for the problem's entries.
#pragma once

#include "init/kernel_survey.h"

namespace memtune {

struct GuessedProblem {
  // Each of the last two kinds is an entry so that a launcher's caller can pass it.
  std::vector<std::string> sizes;  // at least one
  std::vector<std::string> pitches;
  std::vector<std::string> others;
  std::map<std::string, std::string> entry_of;       // by the name of the argument
  std::map<std::string, std::string> passed_values;  // of the entries that the source's launch gives a number
  LaunchSite site;                                   // the source's, in the entries' names
  int rank = 1;                                      // the axes of the launch

  // Of a buffer that has an element for each point of the problem.
  std::vector<std::string> extents() const;
  std::string elements() const;
  bool is_pitched() const { return extents().size() > 1; }
  std::string size_along(int axis) const;
};

GuessedProblem guess_problem(const KernelSurvey& survey);

}  // namespace memtune
