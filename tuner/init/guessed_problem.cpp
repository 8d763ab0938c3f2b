#include "init/guessed_problem.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/text.h"
#include "init/name_hints.h"

namespace memtune {
namespace {

bool is_wide_integer(const SurveyedArgument& argument) {
  const auto type = find_type(argument.type);
  return argument.kind == SurveyedArgument::Kind::scalar && argument.lanes == 1 && type && !is_float(*type) &&
         size_of(*type) >= 4;
}

bool is_pitch(const SurveyedArgument& argument) {
  return is_wide_integer(argument) &&
         (sounds_like(argument.name, "stride pitch") || is_among(argument.name, "ld lda ldb ldc"));
}

bool is_size(const SurveyedArgument& argument) {
  return is_wide_integer(argument) && !is_pitch(argument) &&
         !sounds_like(argument.name, "offset seed iter step radius");
}

// With the fields of structs in their places.
void add_leaves(const std::vector<SurveyedArgument>& arguments, std::vector<const SurveyedArgument*>& leaves) {
  for (const SurveyedArgument& argument : arguments) {
    argument.kind == SurveyedArgument::Kind::structure ? add_leaves(argument.fields, leaves)
                                                       : leaves.push_back(&argument);
  }
}

int rank_of_launch(const KernelSurvey& survey) {
  const auto is_wide = [](const std::optional<Expression>& extent) { return extent && to_string(*extent) != "1"; };
  for (const int axis : {2, 1}) {
    if (survey.uses("blockIdx", axis) || survey.uses("threadIdx", axis) || is_wide(survey.launch.grid[axis]) ||
        is_wide(survey.launch.block[axis]))
      return axis + 1;
  }
  return 1;
}

}  // namespace

std::vector<std::string> GuessedProblem::extents() const {
  return sizes.size() == 1 ? std::vector(rank, sizes[0]) : sizes;
}

std::string GuessedProblem::elements() const { return fmt::to_string(fmt::join(extents(), " * ")); }

std::string GuessedProblem::size_along(int axis) const {
  const auto named = std::ranges::find(sizes, axis, axis_in);
  return named != sizes.end() ? *named : sizes[sizes.size() - 1 - std::min<std::size_t>(axis, sizes.size() - 1)];
}

GuessedProblem guess_problem(const KernelSurvey& survey) {
  GuessedProblem problem{.site = survey.launch, .rank = rank_of_launch(survey)};
  LaunchSite& site = problem.site;
  // What the source's launch names is a size, whatever it is called.
  std::set<Symbol> in_launch = names_in(site.shared_bytes.value_or(Expression()));
  for (const auto& extents : {site.grid, site.block}) {
    for (const std::optional<Expression>& extent : extents) in_launch.merge(names_in(extent.value_or(Expression())));
  }
  std::vector<const SurveyedArgument*> leaves;
  add_leaves(survey.arguments, leaves);
  std::set<std::string> taken;
  for (const SurveyedArgument* leaf : leaves) {
    const bool is_named = leaf->kind == SurveyedArgument::Kind::scalar && in_launch.contains(leaf->name);
    const bool is_a_size = (is_size(*leaf) || (is_named && !is_pitch(*leaf))) && problem.sizes.size() < 3;
    if (!is_a_size && !is_pitch(*leaf) && !is_named) continue;
    const std::string name = problem.entry_of[leaf->name] = take_name(entry_name(leaf->name), taken);
    (is_a_size ? problem.sizes : is_pitch(*leaf) ? problem.pitches : problem.others).push_back(name);
    const auto passed = site.values.find(leaf->name);
    if (passed != site.values.end() && to_real(passed->second) >= 1)
      problem.passed_values[name] = to_string(passed->second);
  }
  if (problem.sizes.empty()) problem.sizes.push_back(survey.unused_name("n"));
  site.rename(problem.entry_of);
  return problem;
}

}  // namespace memtune
