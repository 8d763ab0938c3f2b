#include "source/tuned_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <regex>

#include "base/text.h"
#include "source/definitions.h"
#include "source/preprocessor_branches.h"
#include "source/split_values.h"

namespace memtune {
namespace {

struct Replacement {
  std::size_t length = 0;
  std::string text;
};

using FilePlace = std::pair<std::size_t, std::size_t>;  // a file's number, and an offset in it

std::string on_one_line(std::string_view code) {
  std::string line;
  const char* last_end = code.data();
  for (const CppToken& token : cpp_tokens(code)) {
    if (token.text.data() != last_end) line += ' ';
    if (token.kind != CppToken::Kind::directive) line += token.text;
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

std::vector<const Declaration*> kernels_among(const Outline& outline, const std::set<std::string>& names) {
  std::vector<const Declaration*> kernels = outline.kernels();
  std::erase_if(kernels, [&](const Declaration* kernel) { return !names.contains(std::string(kernel->names[0])); });
  return kernels;
}

class ValueOpener {
 public:
  ValueOpener(const Source& source, const NamesToTune& names, const std::vector<CppToken>& tokens)
      : source_(source),
        names_(names),
        branches_(tokens, {names.fixed, names.tuned, false}),
        likely_branches_(tokens, {names.fixed, names.tuned, true}),
        outline_(tokens),
        likely_outline_(likely_branches_.in_force(tokens)),
        kernels_(kernels_among(outline_, names.kernels)),
        likely_kernels_(kernels_among(likely_outline_, names.kernels)) {
    for (std::size_t file = 0; file < source.files.size(); ++file) {
      if (std::ranges::count(source.parts, file, &CopiedPart::file) == 0)
        other_files_.try_emplace(file, source.files[file].text);
    }
  }

  TunedName open(const std::string& name) {
    std::vector<Definition> macros = macros_named(name);
    std::vector<Definition> constants = constants_named(name);
    const bool is_constant =
        std::ranges::any_of(constants, [&](const Definition& each) { return may_reach_device(each.value.data()); });
    // Beside a definition that the kernel sees, the others are some helper's own.
    if (std::ranges::any_of(macros, &Definition::is_seen_by_kernel)) {
      std::erase_if(constants, [](const Definition& each) { return !each.is_seen_by_kernel; });
    } else if (std::ranges::any_of(constants, &Definition::is_seen_by_kernel)) {
      std::erase_if(macros,
                    [&](const Definition& each) { return each.value.data() < kernels_[0]->code[0].text.data(); });
    }
    TunedName tuned;
    for (const Definition& each : macros) open_place(name, each, true, place_in_text(each.value.data()), tuned);
    for (const Definition& each : constants) open_place(name, each, false, place_in_text(each.value.data()), tuned);
    const bool is_constant_elsewhere = open_in_other_files(name, tuned);
    if (is_constant || is_constant_elsewhere) return tuned;
    const bool is_fixed = !names_.tuned.contains(name);
    if (macros.empty()) {
      tuned.is_predefined =
          is_fixed || is_tested_by_directive(outline_, name) ||
          std::ranges::none_of(declarations_of(name), [&](const char* place) { return may_reach_device(place); });
    } else {
      tuned.is_predefined =
          is_fixed || may_all_be_skipped(outline_, name, macros, source_.text.data() + source_.text.size());
    }
    if (tuned.is_predefined && macros.empty() && !is_tested_by_directive(outline_, name))
      rename_in_host_functions(name);
    return tuned;
  }

  Source edited_source() const {
    std::vector<SourceFile> files = source_.files;
    for (auto each = replacements_.rbegin(); each != replacements_.rend(); ++each)
      files[each->first.first].text.replace(each->first.second, each->second.length, each->second.text);
    return replacements_.empty() ? source_ : read_source(source_.path, source_.include_paths, files);
  }

 private:
  // Without those that an #undef has likely ended.
  std::vector<Definition> macros_named(const std::string& name) const {
    std::vector<Definition> found = macro_definitions(outline_, name, kernels_);
    if (likely_kernels_.empty()) return found;
    std::set<const char*> in_force;
    for (const Definition& each : macro_definitions(likely_outline_, name, likely_kernels_))
      in_force.insert(each.value.data());
    std::erase_if(found, [&](const Definition& each) {
      return !in_force.contains(each.value.data()) && !likely_branches_.leaves_out(each.value.data());
    });
    return found;
  }

  // A branch that is likely left out hides nothing. Its own definitions are opened too, since a macro that the source
  // does not show may choose it.
  std::vector<Definition> constants_named(const std::string& name) const {
    const bool has_likely_kernels = !likely_kernels_.empty();
    std::vector<Definition> found;
    const auto add = [&](const Definition& definition, const Outline& outline) {
      found.push_back(with_whole_value(definition, name, outline.code(), outline_.directives()));
    };
    if (has_likely_kernels) {
      for (const Definition& each : constant_definitions(likely_outline_, name, likely_kernels_))
        add(each, likely_outline_);
    }
    for (const Definition& each : constant_definitions(outline_, name, kernels_)) {
      const char* place = each.value.data();
      if (!branches_.leaves_out(place) && (!has_likely_kernels || likely_branches_.leaves_out(place)))
        add(each, outline_);
    }
    for (const Declaration* kernel : kernels_) refuse_doubtful_hiding(outline_, *kernel, name, found);
    return found;
  }

  FilePlace place_in_text(const char* place) const {
    const auto offset = static_cast<std::size_t>(place - source_.text.data());
    const CopiedPart& part = *std::prev(std::ranges::upper_bound(source_.parts, offset, {}, &CopiedPart::start));
    return {part.file, part.file_start + offset - part.start};
  }

  bool may_reach_device(const char* place) const {
    return !is_in_host_function(outline_, place) && !likely_branches_.leaves_out(place);
  }

  std::vector<const char*> declarations_of(std::string_view name) const {
    std::vector<const char*> places;
    const Code code = outline_.code();
    for (std::size_t i = 0; i < code.size(); ++i) {
      if (code[i].text == name && declares_variable_at(code, i)) places.push_back(code[i].text.data());
    }
    return places;
  }

  // A macro would spoil such a declaration, and what it declares is nothing to a kernel.
  void rename_in_host_functions(const std::string& name) {
    for (const char* place : declarations_of(name)) {
      if (is_in_host_function(outline_, place))
        replacements_.try_emplace(place_in_text(place), name.size(), name + "_of_host_code");
    }
  }

  // Those that a macro names. Returns whether one has a constant of that name.
  bool open_in_other_files(const std::string& name, TunedName& tuned) {
    bool has_constant = false;
    for (const auto& [file, outline] : other_files_) {
      const char* start = source_.files[file].text.data();
      for (const Definition& each : macro_definitions(outline, name, {}))
        open_place(name, each, true, {file, each.value.data() - start}, tuned);
      for (const Definition& each : constant_definitions(outline, name, {})) {
        const Definition whole = with_whole_value(each, name, outline.code(), outline.directives());
        open_place(name, whole, false, {file, whole.value.data() - start}, tuned);
        has_constant = true;
      }
    }
    return has_constant;
  }

  void open_place(const std::string& name, const Definition& definition, bool is_macro, FilePlace where,
                  TunedName& tuned) {
    ValuePlace place{fmt::format("{}{}_{}", value_macro_prefix, name, tuned.places.size()),
                     on_one_line(definition.value), definition.decides_the_type};
    // A macro may be defined twice only with the same text, so definitions of one type share a place. Those of
    // different types lie in different branches, and each keeps its own.
    const auto twin = std::ranges::find_if(tuned.places, [&](const ValuePlace& other) {
      return is_macro && other.decides_the_type && value_at(other, "1") == value_at(place, "1");
    });
    const bool has_twin = twin != tuned.places.end();
    if (has_twin) place = *twin;
    std::string text = definition.before + " " + place.macro + definition.after;
    for (auto lines = std::ranges::count(definition.value, '\n'); lines > 0; --lines) text += is_macro ? "\\\n" : "\n";
    if (replacements_.try_emplace(where, definition.value.size(), text).second && !has_twin)
      tuned.places.push_back(place);
  }

  const Source& source_;
  const NamesToTune& names_;
  BranchChoices branches_;
  BranchChoices likely_branches_;  // with no macros but the space's and the source's own
  Outline outline_;
  Outline likely_outline_;
  std::map<std::size_t, Outline> other_files_;  // those that are not in Source::text
  std::vector<const Declaration*> kernels_;
  std::vector<const Declaration*> likely_kernels_;
  std::map<FilePlace, Replacement> replacements_;  // a file that is included twice is edited once
};

}  // namespace

Source with_values_open(const Source& source, const NamesToTune& names) {
  if (names.tuned.empty() && names.fixed.empty()) return source;
  ValueOpener opener(source, names, cpp_tokens(source.text));
  std::map<std::string, TunedName> tuned;
  std::set<std::string> all = names.tuned;
  for (const auto& [name, value] : names.fixed) all.insert(name);
  for (const std::string& name : all) {
    const bool may_be_mentioned = source.words.contains(name) || source.chooses_includes;
    tuned[name] = may_be_mentioned ? opener.open(name) : TunedName{.is_predefined = true};
  }
  Source opened = opener.edited_source();
  opened.tuned = std::move(tuned);
  return opened;
}

bool has_several_types(const TunedName& name) {
  return std::ranges::count(name.places, true, &ValuePlace::decides_the_type) > 1;
}

std::vector<Macro> macros_for(const Source& source, std::span<const Macro> values) {
  std::vector<Macro> macros;
  for (const auto& [name, value] : values) {
    const auto found = source.tuned.find(name);
    const TunedName tuned = found != source.tuned.end() ? found->second : TunedName{.is_predefined = true};
    for (const ValuePlace& place : tuned.places) macros.push_back({place.macro, value_at(place, value)});
    // No branch may lend its type to another.
    const bool is_plain = tuned.places.empty() || has_several_types(tuned);
    if (tuned.is_predefined) macros.push_back({name, is_plain ? value : tuned.places[0].macro});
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
