#include "init/launch_survey.h"

#include <fmt/format.h>

#include <algorithm>

#include "init/kernel_signature.h"
#include "init/name_hints.h"

namespace memtune {
namespace {

// An array of `__shared__ T a[N]` that is indexed as a[threadIdx.x] needs a block of N.
std::optional<Expression> block_of_shared_arrays(Code kernel, const SourceConstants& constants,
                                                 const std::set<std::string>& kept) {
  for (std::size_t i = 0; i < kernel.size(); ++i) {
    if (kernel[i].text != "__shared__") continue;
    const std::size_t opening = std::find_if(kernel.begin() + i, kernel.end(),
                                             [](const CodeToken& token) { return is_among(token.text, "[ ;"); }) -
                                kernel.begin();
    if (text_at(kernel, opening) != "[" || text_at(kernel, closing_of(kernel, opening) + 1) != ";") continue;
    if (text_of_code(kernel).find(fmt::format("{}[threadIdx.x]", kernel[opening - 1].text)) == std::string::npos)
      continue;
    auto extent = cpp_expression(kernel.subspan(opening + 1, closing_of(kernel, opening) - opening - 1),
                                 [&](Code name) { return constants.expression_of(name.back().text, kept); });
    if (extent && (extent->op() == Op::name || (extent->op() == Op::literal && to_real(extent->literal()) >= 64 &&
                                                to_real(extent->literal()) <= 1024)))
      return extent;
  }
  return std::nullopt;
}

LaunchSite most_complete(const std::vector<LaunchSite>& sites) {
  const auto known_extents = [](const LaunchSite& site) {
    return std::ranges::count_if(site.grid, &std::optional<Expression>::has_value) +
           std::ranges::count_if(site.block, &std::optional<Expression>::has_value);
  };
  return sites.empty() ? LaunchSite() : *std::ranges::max_element(sites, {}, known_extents);
}

// The baseline must be the kernel that the source's launch was written for.
void take_template_argument(Knob& knob, Code given, const Outline& outline, const SourceConstants& constants) {
  if (given.empty()) return;
  if (knob.kind == Knob::Kind::type) {
    const CppType type = TypeReader(outline, constants).read(given);
    if (type.kind == CppType::Kind::element) knob.words = {type.name};
  } else if (!knob.words.empty()) {
    std::ranges::stable_partition(knob.words, [&](const std::string& word) { return word == given.back().text; });
  } else if (const auto value = constants.value_of(given)) {
    knob.value = value;
  }
}

}  // namespace

void survey_launch(KernelSurvey& survey, const Outline& outline, const SourceConstants& constants,
                   const Declaration& kernel, std::span<const CppType> parameters) {
  std::set<std::string> kept;
  for (const Knob& knob : survey.knobs) {
    if (knob.kind == Knob::Kind::number || knob.kind == Knob::Kind::type) kept.insert(knob.name);
  }
  const auto read_launch = [&] {
    LaunchSite launch = most_complete(launch_sites(outline, constants, kernel.names[0], parameters, kept));
    if (!launch.block[0]) launch.block[0] = block_of_shared_arrays(kernel.code, constants, kept);
    return launch;
  };
  const LaunchSite with_all_knobs = read_launch();
  // The template's knobs come first.
  const std::vector<std::string>& given = with_all_knobs.template_arguments;
  const std::size_t count = std::min(given.size(), template_parameters_of(kernel).size());
  for (std::size_t i = 0; i < count; ++i)
    take_template_argument(survey.knobs[i], Outline(given[i]).code(), outline, constants);
  std::set<Symbol> shaping;
  for (const auto& extent : with_all_knobs.block) shaping.merge(names_in(extent.value_or(Expression())));
  for (Knob& knob : survey.knobs) {
    knob.shapes_launch = shaping.contains(knob.name);
    // A constant that the space will not list must be given by its value.
    if (!knob.shapes_launch && !knob.is_required && !sounds_tunable(knob.name)) kept.erase(knob.name);
  }
  survey.launch = read_launch();
}

}  // namespace memtune
