#include "init/starting_space.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/json.h"
#include "init/guessed_arguments.h"
#include "init/name_hints.h"

namespace memtune {
namespace {

std::string kernel_lines(const KernelSurvey& survey, const Path& source, std::span<const Path> include_paths) {
  std::string text = fmt::format("kernel:\n  source: {}\n", json_text(source.string()));
  text += commented(
      "  entry: " + survey.entry,
      survey.other_kernels.empty() ? "" : fmt::format("the file also has {}", fmt::join(survey.other_kernels, ", ")));
  Json folders;
  for (const Path& folder : include_paths) folders.push_back(folder.string());
  return folders.empty() ? text : text + fmt::format("  include_paths: {}\n", json_text(folders));
}

std::string problem_lines(const KernelSurvey& survey, const GuessedProblem& problem) {
  std::string text = "problem:  # each is a flag, such as --" + problem.sizes[0] + "\n";
  const std::size_t dimensions = std::max<std::size_t>(problem.sizes.size(), problem.rank);
  const auto entry = [&](const std::string& name, const std::string& guess, std::string_view remark) {
    const auto passed = problem.passed_values.find(name);
    text += passed != problem.passed_values.end()
                ? commented(fmt::format("  {}: {}", name, passed->second), "as the source launches it")
                : commented(fmt::format("  {}: {}", name, guess), remark);
  };
  for (const std::string& size : problem.sizes)
    entry(size, std::to_string(std::array{16777216, 4096, 256}[dimensions - 1]), "CHECK: the size to tune for");
  for (const std::string& pitch : problem.pitches)
    entry(pitch, problem.is_pitched() ? problem.size_along(0) : "1", "CHECK");
  for (const std::string& other : problem.others) entry(other, "1", "CHECK");
  for (const Knob& knob : survey.knobs) {
    if (knob.kind == Knob::Kind::type && knob.words.empty())
      text += commented(fmt::format("  {}: {{default: f32, values: [f32, f64]}}", knob.name), "CHECK: the types");
    if (knob.kind == Knob::Kind::type && !knob.words.empty())
      text += commented(fmt::format("  {0}: {{default: {1}, values: [{1}]}}", knob.name, knob.words[0]),
                        "as the source launches it");
    if (knob.kind == Knob::Kind::function)
      text += commented(
          fmt::format("  {}: {{default: {}, values: [{}]}}", knob.name, knob.words[0], fmt::join(knob.words, ", ")),
          "CHECK: the functions");
  }
  return text;
}

std::string parameter_lines(const GuessedLaunch& launch) {
  std::string text = "parameters:  # CHECK: the values to try\n";
  for (const auto& [knob, values, is_tunable] : launch.parameters) {
    const std::string line = fmt::format("{}: [{}]", knob.name, fmt::join(values, ", "));
    text += is_tunable
                ? commented("  " + line, knob.is_required ? "" : "replaces the source's " + std::to_string(*knob.value))
                : commented("  # " + line, "a constant of the source; list it if it may vary");
  }
  return text;
}

std::string constraint_lines(const GuessedProblem& problem, const GuessedLaunch& launch) {
  std::string text =
      fmt::format("constraints:  # add what the kernel assumes, such as {} % 4 == 0\n", problem.sizes[0]);
  for (const std::string& constraint : launch.constraints) text += fmt::format("  - {}\n", constraint);
  for (const std::string& pitch : problem.is_pitched() ? problem.pitches : std::vector<std::string>())
    text += fmt::format("  - {} >= {}\n", pitch, problem.size_along(0));
  return text;
}

std::string launch_lines(const KernelSurvey& survey, const GuessedLaunch& launch) {
  std::string text = "launch:\n";
  text += commented(fmt::format("  grid: [{}]", fmt::join(launch.grid, ", ")),
                    launch.is_from_source ? "as the source launches it" : "CHECK: blocks, not threads");
  text += commented(fmt::format("  block: [{}]", fmt::join(launch.block, ", ")), launch.is_from_source ? "" : "CHECK");
  if (survey.has_dynamic_shared_memory) text += commented("  shared_bytes: " + launch.shared_bytes, "CHECK");
  return survey.synchronizes_grid ? text + "  cooperative: true\n" : text;
}

std::string baseline_lines(const GuessedProblem& problem, const GuessedLaunch& launch) {
  std::vector<std::string> own;
  for (const auto& [knob, values, is_tunable] : launch.parameters) {
    if (knob.value && is_tunable) own.push_back(fmt::format("{}: {}", knob.name, *knob.value));
  }
  return fmt::format(
      "# Every variant must give the answer of the baseline, so choose one that you trust. A parameter that is left "
      "out\n"
      "# takes its first value. A plain kernel is a better judge:\n"
      "# reference: {{source: reference.cu, entry: reference, launch: {{grid: ceil_div({}, 256), block: 256}}}}\n"
      "baseline: {{{}}}\n",
      problem.elements(), fmt::join(own, ", "));
}

}  // namespace

std::string starting_space(const KernelSurvey& survey, const Path& source, std::span<const Path> include_paths) {
  const GuessedProblem problem = guess_problem(survey);
  const GuessedLaunch launch = guess_launch(survey, problem);
  return fmt::format(
      "# Written by memtune init. What is marked CHECK is a guess from names in the source.\n{}\n{}\n{}\n{}\n{}\n"
      "arguments:  # CHECK: each buffer's role (in, out, inout or scratch) and its count of elements\n{}\n{}",
      kernel_lines(survey, source, include_paths), problem_lines(survey, problem), parameter_lines(launch),
      constraint_lines(problem, launch), launch_lines(survey, launch), guessed_arguments(survey, problem, launch),
      baseline_lines(problem, launch));
}

}  // namespace memtune
