#include "init/guessed_arguments.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>

#include "expression/vector_type.h"
#include "init/name_hints.h"

namespace memtune {
namespace {

std::optional<ElementType> lane_of(const std::string& type) {
  const auto vector = find_vector_type(type);
  return vector ? vector->lane : find_type(type);
}

class ArgumentGuesser {
 public:
  ArgumentGuesser(const KernelSurvey& survey, const GuessedProblem& problem, const GuessedLaunch& launch)
      : survey_(survey), problem_(problem), launch_(launch) {}

  std::string lines_of(const std::vector<SurveyedArgument>& arguments, const std::string& indent) const {
    std::string text;
    for (const SurveyedArgument& argument : arguments) {
      if (argument.kind == SurveyedArgument::Kind::structure) {
        text += fmt::format("{0}- name: {1}\n", indent, argument.name);
        if (argument.alignment > 0) text += fmt::format("{}  align: {}\n", indent, argument.alignment);
        text += fmt::format("{}  fields:\n{}", indent, lines_of(argument.fields, indent + "    "));
      } else if (argument.kind == SurveyedArgument::Kind::tensor_map) {
        text += commented(
            fmt::format(
                "{0}- {{name: {1}, tensor_map: {{name: {1}_memory, type: f32, role: in, shape: [{2}]}}, box: [{3}]}}",
                indent, argument.name, fmt::join(problem_.extents(), ", "),
                fmt::join(std::vector(problem_.extents().size(), 32), ", ")),
            "CHECK: the type, the shape and the box");
      } else {
        const auto [fields, remark] =
            argument.kind == SurveyedArgument::Kind::scalar ? scalar_fields(argument) : buffer_fields(argument);
        text += commented(fmt::format("{}- {{name: {}, type: {}, {}}}", indent, argument.name,
                                      argument.type.empty() ? "u8" : argument.type, fields),
                          remark);
      }
    }
    return text;
  }

 private:
  // The keys that say how large a buffer is.
  std::string extent_fields(const SurveyedArgument& buffer) const {
    const std::string lanes = buffer.lanes > 1 ? fmt::format(" * {}", buffer.lanes) : "";
    if (buffer.kind == SurveyedArgument::Kind::constant)
      return fmt::format("count: {}{}, constant: true", constant_count(buffer).value_or(1), lanes);
    if (buffer.kind == SurveyedArgument::Kind::rows) {
      const std::vector<std::string> all = problem_.extents();
      return fmt::format("shape: [{}, {}{}], pointers: true", all.size() > 1 ? problem_.size_along(1) : "4",
                         all.size() > 1 ? problem_.size_along(0) : all[0], lanes);
    }
    if (problem_.pitches.empty()) return fmt::format("count: {}{}", problem_.elements(), lanes);
    const auto own = std::ranges::find_if(problem_.pitches, [&](const std::string& pitch) {
      return boost::icontains(pitch, buffer.name + "_") || boost::iends_with(pitch, buffer.name);
    });
    const std::string pitch = own != problem_.pitches.end() ? *own
                              : problem_.pitches.size() == 1
                                  ? problem_.pitches[0]
                                  : fmt::format("max({})", fmt::join(problem_.pitches, ", "));
    if (!problem_.is_pitched()) return fmt::format("count: {} * {}{}", problem_.elements(), pitch, lanes);
    std::vector<std::string> shape = problem_.extents();
    shape.erase(std::ranges::find(shape, problem_.size_along(0)));
    return fmt::format("shape: [{}, {}{}], pitch: {}{}", fmt::join(shape, ", "), problem_.size_along(0), lanes, pitch,
                       lanes);
  }

  std::pair<std::string, std::string> scalar_fields(const SurveyedArgument& scalar) const {
    if (problem_.entry_of.contains(scalar.name)) return {"value: " + problem_.entry_of.at(scalar.name), ""};
    const auto type = lane_of(scalar.type);
    const bool is_whole = type && !is_float(*type);
    const auto vector = find_vector_type(scalar.type);
    if (vector || scalar.lanes > 1)
      return {fmt::format(
                  "value: [{}]",
                  fmt::join(std::vector(scalar.lanes * (vector ? vector->lanes : 1), is_whole ? "1" : "1.5"), ", ")),
              "CHECK"};
    const auto passed = problem_.site.values.find(scalar.name);
    if (passed != problem_.site.values.end() && (!is_whole || std::holds_alternative<std::int64_t>(passed->second)) &&
        (to_real(passed->second) >= 0 || !type || is_signed(*type)))
      return {"value: " + to_string(passed->second), "as the source launches it"};
    return {is_whole ? "value: 1" : "value: 1.5", "CHECK"};
  }

  // The extents are C++, which only the compiler can evaluate in general. Nothing if they are not plain either.
  std::optional<std::int64_t> constant_count(const SurveyedArgument& array) const {
    const ElementType lane = lane_of(array.type.empty() ? "u8" : array.type).value_or(ElementType::f32);
    if (array.bytes)
      return *array.bytes / size_of(lane) / find_vector_type(array.type).value_or(VectorType()).lanes / array.lanes;
    Bindings constants;
    for (const auto& [knob, values, is_tunable] : launch_.parameters)
      constants.set(knob.name, knob.value ? Value(*knob.value) : parse_value(values.empty() ? "" : values[0]));
    try {
      const std::string product = array.extents.empty() ? "1" : fmt::format("({})", fmt::join(array.extents, ") * ("));
      return evaluate_integer(parse_expression(product), constants);
    } catch (const Error&) {
      return std::nullopt;
    }
  }

  std::pair<std::string, std::string> buffer_fields(const SurveyedArgument& buffer) const {
    if (buffer.kind == SurveyedArgument::Kind::texture) {
      return {fmt::format("role: in, shape: [{}], texture: true", fmt::join(problem_.extents(), ", ")),
              "CHECK: the type and the shape"};
    }
    const bool is_constant = buffer.kind == SurveyedArgument::Kind::constant;
    std::string fields = fmt::format("role: {}, {}", name_of(buffer.role), extent_fields(buffer));
    if (is_constant && !constant_count(buffer)) return {fields, "CHECK: the count must be the array's"};
    if (buffer.type.empty() && !buffer.bytes) return {fields, "CHECK: an array of structs, so multiply by their bytes"};
    const auto type = lane_of(buffer.type);
    if (type && !is_float(*type)) {
      if (size_of(*type) < 4 || buffer.role != Role::in) return {fields, ""};
      return {fmt::format("{}, fill: {{range: [0, {} - 1]}}", fields, problem_.sizes.back()),
              "CHECK: in case these are indices"};
    }
    if (!is_output(buffer.role)) return {fields, ""};
    // Even the same arithmetic may round otherwise once the compiler has fused another multiply and add.
    const bool is_plain_f32 = type == ElementType::f32 && !survey_.accumulates;
    return {fmt::format("{}, tolerance: {}", fields, is_plain_f32 ? "{of_signal: 1e-5, relative: 1e-6}" : "auto"), ""};
  }

  const KernelSurvey& survey_;
  const GuessedProblem& problem_;
  const GuessedLaunch& launch_;
};

}  // namespace

std::string guessed_arguments(const KernelSurvey& survey, const GuessedProblem& problem, const GuessedLaunch& launch) {
  return ArgumentGuesser(survey, problem, launch).lines_of(survey.arguments, "  ");
}

}  // namespace memtune
