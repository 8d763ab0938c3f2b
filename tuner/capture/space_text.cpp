#include "capture/space_text.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "capture/argument_text.h"
#include "init/name_hints.h"
#include "space/assembly.h"

namespace memtune {
namespace {

std::string extents_text(std::span<const Expression> extents) {
  while (extents.size() > 1 && to_string(extents.back()) == "1") extents = extents.first(extents.size() - 1);
  std::vector<std::string> texts;
  std::ranges::transform(extents, std::back_inserter(texts), yaml_of);
  return texts.size() == 1 ? texts[0] : fmt::format("[{}]", fmt::join(texts, ", "));
}

std::string kernel_section(const CapturedKernel& kernel, const Path& folder) {
  const CompileSettings& settings = kernel.settings;
  const auto from_folder = [&](const Path& path) { return proximate(path, folder).string(); };
  const bool is_plain = std::ranges::all_of(kernel.entry, [](char c) { return is_word_character(c) || c == ':'; });
  std::string text = fmt::format("kernel:\n  source: {}\n  entry: {}\n", json_text(from_folder(settings.source)),
                                 is_plain ? kernel.entry : json_text(kernel.entry));
  std::vector<std::string> macros;
  for (const SourceKnob& knob : kernel.knobs) {
    if (!knob.is_template_argument) macros.push_back(knob.name);
  }
  text += commented(fmt::format("  macros: [{}]", fmt::join(macros, ", ")),
                    "the parameters that replace a constant of the source");
  Json folders;
  for (const Path& path : settings.include_paths) folders.push_back(from_folder(path));
  Json defines;
  for (const Macro& macro : settings.defines) defines[macro.name] = macro.value;
  if (!folders.empty()) text += fmt::format("  include_paths: {}\n", json_text(folders));
  if (!defines.empty()) text += fmt::format("  defines: {}\n", json_text(defines));
  if (!settings.options.empty()) text += fmt::format("  options: {}\n", json_text(settings.options));
  return text;
}

std::string problem_section(const CapturedProblem& problem) {
  std::string text = problem.entries.empty() ? "" : "problem:\n";
  for (const CapturedEntry& entry : problem.entries) {
    const std::int64_t least = std::ranges::min(entry.values);
    text += least > 0 ? fmt::format("  {}: {}\n", entry.name, entry.values[0])
                      : fmt::format("  {}: {{default: {}, min: {}}}\n", entry.name, entry.values[0], least);
  }
  return text;
}

std::string parameter_section(const CapturedKernel& kernel, const LaunchPlan& plan) {
  std::string text = plan.parameters.empty() ? "parameters: {}\n" : "parameters:\n";
  for (const PlannedParameter& parameter : plan.parameters)
    text += commented(fmt::format("  {}: [{}]", parameter.name, fmt::join(std::views::values(parameter.values), ", ")),
                      parameter.remark);
  for (const SourceKnob& constant : kernel.other_constants) {
    if (!constant.is_template_argument)
      text += commented(fmt::format("  # {}: [{}]", constant.name, constant.value),
                        "a constant of the source; if it may vary, list it in `macros` too");
  }
  return text;
}

std::string constraint_section(const CapturedProblem& problem, const LaunchPlan& plan, std::size_t calls) {
  std::string text;
  for (const Expression& constraint : plan.constraints) text += fmt::format("  - {}\n", yaml_of(constraint));
  for (const auto& [one, other] : problem.equal_sizes)
    text += commented(fmt::format("  - {} == {}", one, other),
                      "they were equal, so the grid or a count may have the one for the other");
  std::vector<std::string> recorded;
  for (std::size_t i = 0; i < calls && !problem.entries.empty(); ++i) {
    std::vector<std::string> equalities;
    for (const CapturedEntry& entry : problem.entries)
      equalities.push_back(fmt::format("{} == {}", entry.name, entry.values[i]));
    recorded.push_back(fmt::to_string(fmt::join(equalities, " and ")));
  }
  if (!recorded.empty()) {
    text += fmt::format(
        "  # The grid and the counts fit what was recorded. Once you have read that they hold at any size, delete "
        "this line.\n  - {}\n",
        fmt::join(recorded, " or "));
  }
  return text.empty() ? "" : "constraints:\n" + text;
}

std::string launch_section(const RecordedLaunch& launch, const LaunchPlan& plan) {
  std::string text =
      fmt::format("launch:\n  grid: {}\n  block: {}\n", extents_text(plan.grid), extents_text(plan.block));
  if (launch.shape.shared_bytes > 0) text += fmt::format("  shared_bytes: {}\n", yaml_of(plan.shared_bytes));
  if (launch.is_cooperative) text += "  cooperative: true\n";
  if (launch.cluster != Extent{1, 1, 1}) text += fmt::format("  cluster: [{}]\n", fmt::join(launch.cluster, ", "));
  return text;
}

std::string baseline_section(const LaunchPlan& plan) {
  std::vector<std::string> values;
  for (const PlannedParameter& parameter : plan.parameters)
    values.push_back(fmt::format("{}: {}", parameter.name, parameter.own));
  return commented(fmt::format("baseline: {{{}}}", fmt::join(values, ", ")), "the program's own");
}

}  // namespace

CapturedSpace captured_space(const SpaceOrigin& origin, const CapturedKernel& kernel,
                             std::span<const CapturedCall> calls, const SizeRelations& sizes, const LaunchPlan& plan) {
  const CapturedProblem problem = captured_problem(kernel, calls, sizes, plan);
  CapturedSpace space{.problems = std::vector<Problem>(calls.size())};
  for (std::size_t i = 0; i < calls.size(); ++i) {
    for (const CapturedEntry& entry : problem.entries) space.problems[i].set(entry.name, entry.values[i]);
    space.data_folders.push_back(data_file_at(problem.data_folder(), space.problems[i]));
  }
  space.text =
      fmt::format("# {}\nname: {}\n{}\n{}{}{}{}\n{}\n{}", excerpt(origin.heading, 400), origin.name,
                  kernel_section(kernel, origin.folder), problem_section(problem), parameter_section(kernel, plan),
                  constraint_section(problem, plan, calls.size()), launch_section(*calls[0].launch, plan),
                  argument_text(kernel, calls, sizes, problem), baseline_section(plan));
  return space;
}

std::string space_to_compile(const CapturedKernel& kernel, const Path& folder) {
  std::string text = kernel_section(kernel, folder) + "name: kernel\nparameters:\n";
  for (const SourceKnob& knob : kernel.knobs) text += fmt::format("  {}: {}\n", knob.name, knob.value);
  return text + "launch: {grid: 1, block: 1}\narguments: [{name: out, type: u8, role: out, count: 1}]\n";
}

}  // namespace memtune
