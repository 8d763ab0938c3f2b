#include "init/kernel_survey.h"

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>

#include "base/names.h"
#include "init/undefined_names.h"
#include "source/cpp_declarations.h"
#include "source/host_code.h"

namespace memtune {
namespace {

using ArgumentKind = SurveyedArgument::Kind;

std::string joined_text(Code code) {
  std::string text;
  for (const CodeToken& token : code) text += (text.empty() ? "" : " ") + std::string(token.text);
  return text;
}

Code before_first(Code code, std::string_view choices) {
  return {code.begin(),
          std::ranges::find_if(code, [&](const CodeToken& token) { return is_among(token.text, choices); })};
}

std::optional<std::int64_t> integer_of(Code code) {
  if (code.size() == 3 && code[0].text == "(") code = code.subspan(1, 1);
  if (code.size() != 1) return std::nullopt;
  if (is_among(code[0].text, "true false")) return code[0].text == "true" ? 1 : 0;
  return parse_number<std::int64_t>(code[0].text.substr(0, code[0].text.find_first_of("uUlL")));
}

// A pointer that is only indexed shows whether it is read and written. Any other use could be either.
Role role_in(Code body, std::string_view name) {
  bool reads = false;
  bool writes = false;
  for (std::size_t i = 0; i < body.size(); ++i) {
    if (body[i].text != name || text_at(body, i - 1) == ".") continue;
    if (text_at(body, i + 1) != "[" || text_at(body, i - 1) == "&") return Role::inout;
    std::size_t after = closing_of(body, i + 1) + 1;
    while (text_at(body, after) == ".") after += 2;
    const std::string_view first = text_at(body, after);
    const std::string_view second = text_at(body, after + 1);
    const bool assigned = first == "=" && second != "=";
    const bool changed =
        is_among(first, "+ - * / % & | ^") && (second == "=" || (second == first && is_among(first, "+ -")));
    reads = reads || !assigned;
    writes = writes || assigned || changed;
  }
  return !writes ? Role::in : reads ? Role::inout : Role::out;
}

class Surveyor {
 public:
  Surveyor(const Outline& outline, const Declaration& kernel) : outline_(outline), kernel_(kernel) {
    survey_.entry = kernel.scope + std::string(kernel.names[0]);
    if (text_at(kernel.code, 0) == "template" && text_at(kernel.code, 1) == "<") add_template_parameters();
    for (const Code parameter : items_after(kernel.code, kernel.head)) {
      if (joined_text(parameter) != "void") add_parameter(before_first(parameter, "="));
    }
    for (const Declaration& declaration : outline.declarations()) {
      const bool is_filled_by_host =
          declaration.kind == Declaration::Kind::variable && !mentions(declaration.code, "=");
      if (is_filled_by_host && outline.is_marked(declaration, "__constant__")) add_constant(declaration.code);
      survey_.has_variables |=
          declaration.kind != Declaration::Kind::function &&
          (outline.is_marked(declaration, "__constant__") || outline.is_marked(declaration, "__device__"));
    }
    note_words();
    add_macros();
  }

  KernelSurvey take() { return std::move(survey_); }

 private:
  bool has_knob(std::string_view name) const { return std::ranges::count(survey_.knobs, name, &Knob::name) > 0; }

  const Declaration* type_named(std::string_view name) const {
    for (const Declaration& declaration : outline_.declarations()) {
      if (declaration.kind == Declaration::Kind::type && std::ranges::count(declaration.names, name) > 0)
        return &declaration;
    }
    return nullptr;
  }

  void add_template_parameters() {
    std::string list;
    for (const Code parameter : items_after(kernel_.code, 1)) {
      const Code declared = before_first(parameter, "=");
      if (declared.size() < 2 || mentions(declared, ".") || declared[0].text == "template") {
        throw input_error("the template parameter '{}' is no named type or number, so a space cannot set it",
                          excerpt(joined_text(parameter)));
      }
      Knob knob{.name = std::string(declared.back().text),
                .value = integer_of(parameter.subspan(std::min(declared.size() + 1, parameter.size())))};
      const std::string_view type = declared[declared.size() - 2].text;
      knob.kind = is_among(type, "typename class") ? Knob::Kind::type
                  : type == "bool"                 ? Knob::Kind::flag
                                                   : Knob::Kind::number;
      list += list.empty() ? "" : ", ";
      if (const Declaration* choices = type_named(type); choices != nullptr && mentions(choices->code, "enum")) {
        knob.kind = Knob::Kind::word;
        for (const std::string_view word : choices->names) {
          if (word != type) knob.words.emplace_back(word);
        }
        list += choices->scope + std::string(type) + "::";
      }
      list += knob.name;
      survey_.knobs.push_back(std::move(knob));
    }
    if (!list.empty()) survey_.entry += "<" + list + ">";
  }

  // Follows macros and aliases down to an element type. A name that nothing defines is a type for the space to give.
  void set_type(Code code, SurveyedArgument& argument, int aliases_left = 8) {
    std::string name;
    for (std::size_t i = 0; i < code.size(); ++i) {
      const std::string_view text = code[i].text;
      if (text == "*" && std::exchange(argument.kind, ArgumentKind::pointer) == ArgumentKind::pointer) {
        throw input_error("'{}' points to pointers, which a space cannot fill; pass one flat array", argument.name);
      }
      const bool is_qualifier = is_among(text, "const volatile struct static extern typedef") || text.ends_with("__") ||
                                text_at(code, i + 1) == "::";
      const auto macro = outline_.macros().find(text);
      const bool hides_qualifier =
          macro != outline_.macros().end() && (macro->second.empty() || macro->second[0].text.ends_with("__"));
      if (code[i].is_word() && !is_qualifier && !hides_qualifier) name += (name.empty() ? "" : " ") + std::string(text);
    }
    if (name == "cudaTextureObject_t") {
      argument.kind = ArgumentKind::texture;
      name = "float";
    }
    if (name == "clock_t") name = "long";
    const auto vector_of = find_type(std::string_view(name).substr(0, name.size() - 1));
    if (const auto type = find_type(name)) {
      argument.type = name_of(*type);
    } else if (vector_of && name.back() >= '1' && name.back() <= '4') {
      argument.type = name_of(*vector_of);
      argument.lanes = name.back() - '0';
    } else if (has_knob(name)) {
      argument.type = name;
    } else if (const auto macro = outline_.macros().find(name); macro != outline_.macros().end()) {
      if (aliases_left > 0) set_type(macro->second, argument, aliases_left - 1);
    } else if (const Declaration* alias = type_named(name)) {
      const Code all = before_first(alias->code, ";");
      if (aliases_left == 0 || mentions(all, "{") || all.size() < 3) return;
      set_type(all[0].text == "using" ? all.subspan(3) : all.first(all.size() - 1), argument, aliases_left - 1);
    } else if (is_identifier(name) && !is_provided_name(name)) {
      survey_.knobs.push_back({Knob::Kind::type, name});
      argument.type = name;
    }
  }

  void add_parameter(Code parameter) {
    const Code declared = before_first(parameter, "[");
    if (declared.empty()) return;
    const bool is_named = declared.size() > 1 && declared.back().is_word() && !declared.back().text.ends_with("__") &&
                          !find_type(declared.back().text);
    SurveyedArgument argument{
        .kind = declared.size() < parameter.size() ? ArgumentKind::pointer : ArgumentKind::scalar,
        .name = is_named ? std::string(declared.back().text) : fmt::format("argument_{}", survey_.arguments.size())};
    set_type(declared.first(declared.size() - (is_named ? 1 : 0)), argument);
    if (argument.kind == ArgumentKind::scalar && (argument.type.empty() || argument.lanes > 1)) {
      throw input_error("'{}' is a struct passed by value, which a space cannot fill; pass its fields one by one",
                        excerpt(joined_text(parameter)));
    }
    if (argument.kind == ArgumentKind::pointer && !mentions(before_first(declared, "*"), "const")) {
      argument.role = role_in(kernel_.code.subspan(closing_of(kernel_.code, kernel_.head)), argument.name);
    }
    survey_.arguments.push_back(std::move(argument));
  }

  void add_constant(Code code) {
    const Code declared = before_first(code, "[ ; ,");
    if (declared.size() < 2) return;
    SurveyedArgument array{.kind = ArgumentKind::constant, .name = std::string(declared.back().text)};
    if (mentions(declared, "*") || std::ranges::count(survey_.arguments, array.name, &SurveyedArgument::name) > 0)
      return;
    set_type(declared.first(declared.size() - 1), array);
    for (std::size_t i = declared.size(); text_at(code, i) == "["; i = closing_of(code, i) + 1) {
      array.extents.push_back(joined_text(code.subspan(i + 1, closing_of(code, i) - i - 1)));
    }
    survey_.arguments.push_back(std::move(array));
  }

  void note_words() {
    const Code code = outline_.code();
    for (const Declaration* other : outline_.kernels()) {
      if (other->names[0] != kernel_.names[0])
        survey_.other_kernels.push_back(other->scope + std::string(other->names[0]));
    }
    const auto note = [&](Code part) {
      for (std::size_t i = 0; i < part.size(); ++i) {
        const std::string text(part[i].text);
        const std::string next(text_at(part, i + 1));
        if (part[i].is_word())
          survey_.words.insert(next == "." ? text + "." + std::string(text_at(part, i + 2)) : text);
        if (text == "extern" && next == "__shared__") survey_.has_dynamic_shared_memory = true;
        if ((text == "+" && next == "=") || text == "atomicAdd") survey_.accumulates = true;
      }
    };
    for (const Declaration& declaration : outline_.declarations()) {
      if (&declaration == &kernel_ || !outline_.is_marked(declaration, "__global__")) note(declaration.code);
    }
    for (const auto& [name, body] : outline_.macros()) {
      if (mentions(code, name)) note(body);
    }
  }

  void add_macros() {
    const auto add = [&](Knob knob) {
      if (!has_knob(knob.name)) survey_.knobs.push_back(std::move(knob));
    };
    for (const UndefinedName& name : undefined_names(outline_)) {
      add({name.is_type ? Knob::Kind::type : name.is_only_tested ? Knob::Kind::flag : Knob::Kind::number, name.name});
    }
    for (const auto& [name, body] : outline_.macros()) {
      const auto value = integer_of(body);
      if (value && survey_.words.contains(std::string(name)))
        add({.name = std::string(name), .value = value, .is_required = false});
    }
    for (const IntegerConstants& constants : integer_constants(outline_.code())) {
      for (const Code constant : constants.declarators) {
        const auto value = is_plain_constant(constant) ? integer_of(constant.last(1)) : std::nullopt;
        if (value && constant[0].depth <= kernel_.code[0].depth) {
          add({.name = std::string(constant[0].text), .value = value, .is_required = false});
        }
      }
    }
  }

  const Outline& outline_;
  const Declaration& kernel_;
  KernelSurvey survey_;
};

const Declaration& choose_kernel(const Outline& outline, const std::string& name) {
  const std::vector<const Declaration*> kernels = outline.kernels();
  if (kernels.empty()) throw input_error("no __global__ function with a body was found; its brackets must pair up");
  std::vector<std::string> names;
  for (const Declaration* kernel : kernels) {
    names.push_back(kernel->scope + std::string(kernel->names[0]));
    const bool is_reference = boost::icontains(names.back(), "reference") || boost::iends_with(names.back(), "_ref");
    if (name.empty() ? !is_reference : name == names.back() || name == kernel->names[0]) return *kernel;
  }
  if (name.empty()) return *kernels[0];
  throw input_error("there is no kernel '{}'{}", excerpt(name), suggestion(name, names));
}

}  // namespace

KernelSurvey survey_kernel(Source source, const std::string& name) {
  remove_host_code(source, {});
  const Outline outline(source.text);
  try {
    const Declaration& kernel = choose_kernel(outline, name);
    if (text_at(kernel.code, kernel.head) != "(") throw input_error("the kernel's parameters were not found");
    return Surveyor(outline, kernel).take();
  } catch (const Error& error) {
    throw input_error("{}: {}", source.files.at(0).path.string(), error.what());
  }
}

}  // namespace memtune
