#include "init/kernel_survey.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>

#include "base/names.h"
#include "expression/vector_type.h"
#include "init/kernel_signature.h"
#include "init/launch_survey.h"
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

// A pointer that is only indexed shows whether it is read and written. Any other use could be either.
Role role_in(Code body, std::string_view name, bool is_member) {
  bool reads = false;
  bool writes = false;
  for (std::size_t i = 0; i < body.size(); ++i) {
    if (body[i].text != name || (text_at(body, i - 1) == ".") != is_member) continue;
    if (text_at(body, i + 1) != "[" || text_at(body, i - 1) == "&") return Role::inout;
    std::size_t after = closing_of(body, i + 1) + 1;
    while (is_among(text_at(body, after), ". ["))
      after = text_at(body, after) == "." ? after + 2 : closing_of(body, after) + 1;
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
  // `outline` is of the device code, and `whole` has the host's too.
  Surveyor(const Outline& outline, const Declaration& kernel, const Outline& whole)
      : outline_(outline), kernel_(kernel), constants_(whole), whole_(whole) {
    survey_.entry = kernel.scope + std::string(kernel.names[0]);
    add_template_parameters();
    for (const CppType& parameter : parameters_of(kernel, types())) add_open_type(parameter);
    const std::vector<CppType> parameters = parameters_of(kernel, types());
    for (const CppType& parameter : parameters) names_.insert(parameter.own_name);
    for (const CppType& parameter : parameters) survey_.arguments.push_back(argument_of(parameter, parameter.own_name));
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
    survey_launch(survey_, whole_, constants_, kernel_, parameters);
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

  TypeReader types() const {
    std::map<std::string, std::string> open;
    for (const Knob& knob : survey_.knobs) {
      if (knob.kind == Knob::Kind::type) open[knob.name] = knob.name;
      if (knob.value) open[knob.name] = std::to_string(*knob.value);
    }
    return {whole_, constants_, open};
  }

  // The device functions that take as many parameters are its values. Gives what the entry says for it.
  std::string choose_functions(const TemplateParameter& parameter, Knob& knob) const {
    const auto count_after = [](Code code, std::size_t opening) { return items_after(code, opening).size(); };
    const Code declared = parameter.declaration;
    const std::size_t list =
        closing_of(declared, std::ranges::find(declared, "(", &CodeToken::text) - declared.begin()) + 1;
    std::optional<bool> are_templates;
    for (const Declaration& function : whole_.declarations()) {
      if (function.kind != Declaration::Kind::function || !whole_.is_marked(function, "__device__") ||
          text_at(function.code, function.head) != "(" || text_at(declared, list) != "(" ||
          count_after(function.code, function.head) != count_after(declared, list))
        continue;
      const bool is_template = function.code[0].text == "template";
      if (are_templates.value_or(is_template) != is_template || !function.scope.empty()) continue;
      are_templates = is_template;
      if (std::ranges::count(knob.words, function.names[0]) == 0) knob.words.emplace_back(function.names[0]);
    }
    if (knob.words.empty())
      throw input_error(
          "no __device__ function fits the template parameter '{}'; write the space by hand, and name one in its entry",
          knob.name);
    // Different functions give different answers, so the others are only named.
    knob.kind = Knob::Kind::function;
    const auto type = std::ranges::find(survey_.knobs, Knob::Kind::type, &Knob::kind);
    return *are_templates && type != survey_.knobs.end() ? fmt::format("{}<{}>", knob.name, type->name) : knob.name;
  }

  void add_template_parameters() {
    using Kind = TemplateParameter::Kind;
    std::vector<std::string> list;
    for (const TemplateParameter& parameter : template_parameters_of(kernel_)) {
      const Code declared = parameter.declaration;
      if (parameter.kind == Kind::other)
        throw input_error("the template parameter '{}' is no named type or number, so a space cannot set it",
                          excerpt(joined_text(declared)));
      Knob knob{parameter.kind == Kind::type   ? Knob::Kind::type
                : parameter.kind == Kind::flag ? Knob::Kind::flag
                                               : Knob::Kind::number,
                parameter.name, integer_of(parameter.default_value)};
      list.push_back(parameter.kind == Kind::function ? choose_functions(parameter, knob) : knob.name);
      const std::string_view type = declared[declared.size() - 2].text;
      if (const Declaration* choices = type_named(type);
          parameter.kind == Kind::value && choices != nullptr && mentions(choices->code, "enum")) {
        knob.kind = Knob::Kind::word;
        for (const std::string_view word : choices->names) {
          if (word != type) knob.words.emplace_back(word);
        }
        list.back() = fmt::format("{}{}::{}", choices->scope, type, knob.name);
      }
      survey_.knobs.push_back(std::move(knob));
    }
    if (!list.empty()) survey_.entry += fmt::format("<{}>", fmt::join(list, ", "));
  }

  // A name that nothing defines is a type for the space to give.
  void add_open_type(const CppType& type) {
    if (type.kind == CppType::Kind::pointer) return add_open_type(type.parts[0]);
    const auto defines_it = [&](const Declaration& each) { return std::ranges::count(each.names, type.name) > 0; };
    if (type.kind == CppType::Kind::unknown && is_identifier(type.name) && !is_provided_name(type.name) &&
        !has_knob(type.name) && !whole_.macros().contains(type.name) &&
        std::ranges::none_of(whole_.declarations(), defines_it))
      survey_.knobs.push_back({Knob::Kind::type, type.name});
  }

  static void set_elements(const CppType& type, SurveyedArgument& argument) {
    const CppType elements = type.as_elements();
    const bool is_plain = type.kind == CppType::Kind::element || type.kind == CppType::Kind::vector;
    if (!is_plain && type.bytes == 0) return;
    argument.type = elements.name;
    argument.lanes = is_plain ? 1 : type.bytes / elements.bytes;
  }

  void add_fields(const CppType& whole, SurveyedArgument& argument) {
    std::int64_t natural = 1;
    for (CppType member : whole.parts) {
      natural = std::max(natural, member.alignment);
      const bool is_list = member.kind == CppType::Kind::element || member.kind == CppType::Kind::vector;
      const std::int64_t count = is_list ? 0 : std::exchange(member.count, 0);
      for (std::int64_t i = 0; i < std::max<std::int64_t>(count, 1); ++i) {
        std::string name = count > 0 ? fmt::format("{}_{}", member.own_name, i) : member.own_name;
        while (!names_.insert(name).second) name = argument.name + "_" + name;
        argument.fields.push_back(argument_of(member, name));
      }
    }
    if (whole.alignment > natural) argument.alignment = whole.alignment;
  }

  SurveyedArgument argument_of(const CppType& type, const std::string& name) {
    SurveyedArgument argument{.name = name};
    switch (type.kind) {
      case CppType::Kind::element:
      case CppType::Kind::vector:
        argument.type = type.name;
        argument.lanes = std::max<std::int64_t>(type.count, 1);
        return argument;
      case CppType::Kind::texture: return {ArgumentKind::texture, name, "f32"};
      case CppType::Kind::tensor_map: return {ArgumentKind::tensor_map, name, "f32"};
      case CppType::Kind::structure:
        argument.kind = ArgumentKind::structure;
        add_fields(type, argument);
        return argument;
      case CppType::Kind::pointer: break;
      case CppType::Kind::function:
        throw input_error("'{}' is a pointer to a function, which no space can describe; make it a template argument",
                          name);
      case CppType::Kind::surface:
        throw input_error("'{}' is a {}, which no space can describe; write to a buffer instead", name, type.name);
      case CppType::Kind::unknown:
        throw input_error(
            "'{}' is a {}, which init cannot describe; memtune capture reads what a running program passes", name,
            type.name);
    }
    const bool is_rows = type.parts[0].kind == CppType::Kind::pointer;
    const CppType& target = is_rows ? type.parts[0].parts[0] : type.parts[0];
    if (target.kind == CppType::Kind::pointer)
      throw input_error("'{}' has three levels of pointers, which a space cannot fill", name);
    argument.kind = is_rows ? ArgumentKind::rows : ArgumentKind::pointer;
    set_elements(target, argument);
    if (!target.is_const)
      argument.role =
          role_in(kernel_.code.subspan(closing_of(kernel_.code, kernel_.head)), type.own_name, is_member(type));
    return argument;
  }

  bool is_member(const CppType& type) const {
    return !mentions(kernel_.code.first(closing_of(kernel_.code, kernel_.head)), type.own_name);
  }

  void add_constant(Code code) {
    const Code declared = before_first(code, "[ ; ,");
    if (declared.size() < 2) return;
    SurveyedArgument array{.kind = ArgumentKind::constant, .name = std::string(declared.back().text)};
    if (mentions(declared, "*") || std::ranges::count(survey_.arguments, array.name, &SurveyedArgument::name) > 0)
      return;
    set_elements(types().read(declared), array);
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
    bool names_grid = false;
    const auto note = [&](Code part) {
      for (std::size_t i = 0; i < part.size(); ++i) {
        const std::string text(part[i].text);
        const std::string next(text_at(part, i + 1));
        if (part[i].is_word())
          survey_.words.insert(next == "." ? text + "." + std::string(text_at(part, i + 2)) : text);
        if (text == "extern" && next == "__shared__") survey_.has_dynamic_shared_memory = true;
        if (text == "this_grid") names_grid = true;
        if ((text == "+" && next == "=") || text == "atomicAdd") survey_.accumulates = true;
      }
    };
    for (const Declaration& declaration : outline_.declarations()) {
      if (&declaration == &kernel_ || !outline_.is_marked(declaration, "__global__")) note(declaration.code);
    }
    for (const auto& [name, body] : outline_.macros()) {
      if (mentions(code, name)) note(body);
    }
    const std::string text = text_of_code(kernel_.code);
    survey_.synchronizes_grid = names_grid && (text.find("grid.sync") != std::string::npos ||
                                               text.find("this_grid().sync") != std::string::npos ||
                                               text.find("sync(grid)") != std::string::npos);
  }

  void add_macros() {
    const auto add = [&](Knob knob) {
      if (!has_knob(knob.name)) survey_.knobs.push_back(std::move(knob));
    };
    for (const UndefinedName& name : undefined_names(outline_)) {
      add({name.is_type ? Knob::Kind::type : name.is_only_tested ? Knob::Kind::flag : Knob::Kind::number, name.name});
    }
    for (const auto& [name, body] : outline_.macros()) {
      if (survey_.words.contains(std::string(name)) && constants_.is_free(name))
        add({.name = std::string(name), .value = constants_.value_of(name), .is_required = false});
    }
    const auto add_constants = [&](const CodeToken& first, std::span<const Code> declarators) {
      if (first.depth > kernel_.code[0].depth) return;
      for (const Code constant : declarators) {
        const auto value = is_plain_constant(constant) ? integer_of(constant.last(1)) : std::nullopt;
        if (value) add({.name = std::string(constant[0].text), .value = value, .is_required = false});
      }
    };
    const Code code = outline_.code();
    for (const IntegerConstants& constants : integer_constants(code))
      add_constants(constants.statement[0], constants.declarators);
    // An enum with a name lists cases, which are nothing to tune.
    for (std::size_t i = 0; i + 1 < code.size(); ++i) {
      if (code[i].text == "enum" && code[i + 1].text == "{") add_constants(code[i], items_after(code, i + 1));
    }
  }

  const Outline& outline_;
  const Declaration& kernel_;
  SourceConstants constants_;
  const Outline& whole_;
  std::set<std::string> names_;  // of the arguments and their fields
  KernelSurvey survey_;
};

bool is_called(const Declaration& kernel, const std::string& name) {
  return name == kernel.names[0] || name == kernel.scope + std::string(kernel.names[0]);
}

bool has_kernel(const Outline& outline, const std::string& name) {
  return std::ranges::any_of(outline.kernels(),
                             [&](const Declaration* kernel) { return name.empty() || is_called(*kernel, name); });
}

const Declaration& choose_kernel(const Outline& outline, const std::string& name) {
  const std::vector<const Declaration*> kernels = outline.kernels();
  if (kernels.empty()) throw input_error("no __global__ function with a body was found; its brackets must pair up");
  std::vector<std::string> names;
  for (const Declaration* kernel : kernels) {
    names.push_back(kernel->scope + std::string(kernel->names[0]));
    const bool is_reference = boost::icontains(names.back(), "reference") || boost::iends_with(names.back(), "_ref");
    if (name.empty() ? !is_reference : is_called(*kernel, name)) return *kernel;
  }
  if (name.empty()) return *kernels[0];
  throw input_error("there is no kernel '{}'{}", excerpt(name), suggestion(name, names));
}

}  // namespace

bool KernelSurvey::uses(std::string_view index, int axis) const {
  return words.contains(fmt::format("{}.{}", index, "xyz"[axis]));
}

std::string KernelSurvey::unused_name(std::string name) const {
  while (words.contains(name)) name += '_';
  return name;
}

KernelSurvey survey_kernel(Source source, const std::string& name) {
  const std::string whole_text = source.text;
  remove_host_code(source, {});
  // A file may need a macro from the command line to have its kernel at all.
  const OuterMacros outer{.others_are_undefined =
                              has_kernel(Outline(source.text, {.others_are_undefined = true}), name)};
  const Outline whole(whole_text, outer);
  // The architecture that `check` compiles for where there is no GPU.
  const Outline outline(source.text, {{{"__CUDA_ARCH__", "900"}}, {}, outer.others_are_undefined});
  try {
    const Declaration& kernel = choose_kernel(outline, name);
    if (text_at(kernel.code, kernel.head) != "(") throw input_error("the kernel's parameters were not found");
    return Surveyor(outline, kernel, whole).take();
  } catch (const Error& error) {
    throw input_error("{}: {}", source.files.at(0).path.string(), error.what());
  }
}

}  // namespace memtune
