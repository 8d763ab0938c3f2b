#include "source/tuned_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <regex>

#include "base/text.h"
#include "source/definitions.h"

namespace memtune {
namespace {

struct Replacement {
  std::size_t length = 0;
  std::string text;
};

// By file and offset. A file that is included twice has its definitions found twice, and replaced once.
using Replacements = std::map<std::pair<std::size_t, std::size_t>, Replacement>;

std::pair<std::size_t, std::size_t> place_in_files(const Source& source, const char* place) {
  const auto offset = static_cast<std::size_t>(place - source.text.data());
  const CopiedPart& part = *std::prev(std::ranges::upper_bound(source.parts, offset, {}, &CopiedPart::start));
  return {part.file, part.file_start + offset - part.start};
}

std::string on_one_line(std::string_view code) {
  std::string line;
  const char* last_end = code.data();
  for (const CppToken& token : cpp_tokens(code)) {
    if (token.text.data() != last_end) line += ' ';
    line += token.text;
    last_end = token.text.data() + token.text.size();
  }
  return line;
}

bool is_tested_by_directive(const Outline& outline, std::string_view name) {
  return std::ranges::any_of(outline.directives(), [&](const CppToken& directive) {
    const std::vector<CppToken> words = directive_tokens(directive);
    return !words.empty() && is_among(words[0].text, "if ifdef ifndef elif") &&
           std::ranges::count(words, name, &CppToken::text) > 0;
  });
}

TunedName open_value(const Source& source, const Outline& outline, const std::string& name, const NamesToTune& names,
                     std::span<const Declaration* const> kernels, Replacements& replacements) {
  if (!source.words.contains(name)) return {.is_predefined = true};
  std::vector<Definition> definitions = macro_definitions(outline, name, kernels);
  std::vector<Definition> constants = constant_definitions(outline, name, kernels);
  std::erase_if(constants,
                [&](const Definition& each) { return is_left_out(outline, each.value.data(), names.fixed); });
  const bool is_fixed = !names.tuned.contains(name);
  TunedName tuned;
  if (constants.empty() && !definitions.empty()) {
    tuned.is_predefined = is_fixed || std::ranges::none_of(definitions, &Definition::is_certain);
  } else if (constants.empty()) {
    tuned.is_predefined =
        is_fixed || is_tested_by_directive(outline, name) || !is_declared_as_variable(outline, name, names.fixed);
  }
  definitions.insert(definitions.end(), constants.begin(), constants.end());
  for (std::size_t i = 0; i < definitions.size(); ++i) {
    const Definition& definition = definitions[i];
    ValuePlace place{fmt::format("{}{}_{}", value_macro_prefix, name, tuned.places.size()),
                     on_one_line(definition.value), definition.decides_the_type};
    // A macro may be defined twice only with the same text, so all of its definitions follow the first.
    const bool is_macro = i < definitions.size() - constants.size();
    if (is_macro && i > 0) place = tuned.places[0];
    std::string text = definition.before + " " + place.macro;
    for (auto lines = std::ranges::count(definition.value, '\n'); lines > 0; --lines) text += is_macro ? "\\\n" : "\n";
    const bool is_new =
        replacements.try_emplace(place_in_files(source, definition.value.data()), definition.value.size(), text).second;
    if (is_new && !(is_macro && i > 0)) tuned.places.push_back(place);
  }
  return tuned;
}

// `value`, with the type of the number that the source wrote: 64 for `32u` is `64u`.
std::string typed_like(const std::string& written, const std::string& value) {
  static const std::regex integer(R"(\(*[-+]?(?:0[xX][0-9a-fA-F']+|0[bB][01']+|[0-9']+)([uUlL]*)\)*)");
  static const std::regex real(R"(\(*[-+]?(?:[0-9]*\.[0-9]*(?:[eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+)([fFlL]?)\)*)");
  const bool is_integer = parse_number<std::int64_t>(value).has_value();
  std::smatch match;
  if (written == "true" || written == "false") return value == "0" ? "false" : value == "1" ? "true" : value;
  if (written.size() < 100 && std::regex_match(written, match, integer))
    return is_integer ? value + match[1].str() : value;
  if (written.size() < 100 && std::regex_match(written, match, real))
    return value + (is_integer ? ".0" : "") + match[1].str();
  // The compiler gives both branches their common type, and this is still a constant, in an #if too.
  return fmt::format("(0 ? ({}) : {})", written, value);
}

std::string value_at(const ValuePlace& place, const std::string& value) {
  const bool is_number = parse_number<double>(value).has_value() && !is_identifier(value);
  if (is_number) return place.decides_the_type && !place.written.empty() ? typed_like(place.written, value) : value;
  // `Edge::wrap` becomes `Edge::clamp`. What is in std is a type, and is replaced whole.
  const std::size_t scope_end = place.written.rfind("::");
  const bool is_enumerator = scope_end != std::string::npos && is_identifier(place.written.substr(scope_end + 2)) &&
                             place.written.find("std::") == std::string::npos;
  return is_enumerator && is_identifier(value) && !is_among(value, "float double int short bool __half __nv_bfloat16")
             ? place.written.substr(0, scope_end + 2) + value
             : value;
}

}  // namespace

Source with_values_open(const Source& source, const NamesToTune& names) {
  if (names.tuned.empty() && names.fixed.empty()) return source;
  const Outline outline(source.text);
  std::vector<const Declaration*> kernels = outline.kernels();
  std::erase_if(kernels,
                [&](const Declaration* kernel) { return !names.kernels.contains(std::string(kernel->names[0])); });
  Replacements replacements;
  std::map<std::string, TunedName> tuned;
  for (const std::string& name : names.tuned)
    tuned[name] = open_value(source, outline, name, names, kernels, replacements);
  for (const std::string& name : names.fixed) {
    if (!tuned.contains(name)) tuned[name] = open_value(source, outline, name, names, kernels, replacements);
  }
  std::vector<SourceFile> files = source.files;
  for (auto each = replacements.rbegin(); each != replacements.rend(); ++each)
    files[each->first.first].text.replace(each->first.second, each->second.length, each->second.text);
  Source opened = replacements.empty() ? source : read_source(source.path, source.include_paths, files);
  opened.tuned = std::move(tuned);
  return opened;
}

std::vector<Macro> macros_for(const Source& source, std::span<const Macro> values) {
  std::vector<Macro> macros;
  for (const auto& [name, value] : values) {
    const auto found = source.tuned.find(name);
    const auto& [places, is_predefined] =
        found != source.tuned.end() ? found->second : TunedName{.is_predefined = true};
    for (const ValuePlace& place : places) macros.push_back({place.macro, value_at(place, value)});
    if (is_predefined) macros.push_back({name, places.empty() ? value : places[0].macro});
  }
  return macros;
}

std::vector<Macro> macros_for_text(const Source& source, std::span<const Macro> values) {
  std::vector<Macro> macros = macros_for(source, values);
  std::erase_if(macros, [&](const Macro& macro) {
    return macro.name.starts_with(value_macro_prefix) && !source.words.contains(macro.name);
  });
  return macros;
}

}  // namespace memtune
