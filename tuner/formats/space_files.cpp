// The parts of a Space that follow from what it uses: its sources, its macros and its key.
#include <algorithm>

#include "base/text.h"
#include "formats/fingerprints.h"
#include "formats/misnamed_parameters.h"
#include "formats/space_reader.h"
#include "source/cpp_declarations.h"
#include "source/host_code.h"
#include "source/tuned_names.h"
#include "space/assembly.h"

namespace memtune {
namespace {

using Names = std::set<Symbol>;

void add_names(Names& names, const Expression& expression) { names.merge(names_in(expression)); }

void add_names(Names& names, const std::optional<Expression>& expression) {
  if (expression) add_names(names, *expression);
}

void add_names(Names& names, const std::vector<Expression>& expressions) {
  for (const Expression& expression : expressions) add_names(names, expression);
}

// The names that shape a program's launches and arguments.
Names launch_names(const Space& space, const Program& program) {
  Names names;
  const auto add = [&](const auto&... parts) { (add_names(names, parts), ...); };
  add(space.max_registers);
  for (const Step& step : program.steps) {
    add(step.when, step.grid, step.block, step.shared_bytes, step.dependent, further_expressions(step));
    for (const Symbol name : template_names(space, step.entry)) add(space.meaning_of(name));
  }
  for (const Argument& argument : space.arguments) {
    add(argument.type, argument.value, argument.shape, argument.pitch, argument.align, argument.fill.operands,
        argument.check_from, argument.check_to, argument.expected_formula, further_expressions(argument));
    if (argument.tolerance)
      add(argument.tolerance->absolute, argument.tolerance->relative, argument.tolerance->of_signal,
          argument.tolerance->ulps);
  }
  return names;
}

// `whole` is the program's source with its host code.
std::vector<Symbol> default_macros(const Space& space, const Program& program, const Source& whole, bool is_reference) {
  Names template_arguments;
  for (const Step& step : space.kernel.steps) {
    for (const Symbol name : template_names(space, step.entry)) template_arguments.insert(name);
  }
  const Names shaping = launch_names(space, program);
  const auto is_mentioned = [&](Symbol name) { return program.source.words.contains(name.str()); };
  // A name that is also an argument's, such as N, is that argument.
  const auto is_free = [&](Symbol name) {
    return !template_arguments.contains(name) && std::ranges::count(space.arguments, name, &Argument::name) == 0;
  };
  std::vector<Symbol> macros;
  for (const Parameter& parameter : space.parameters) {
    // One that nothing else uses can only be meant for a system header or a pasted name.
    const bool may_be_used = !is_reference && (program.source.pastes_tokens || !shaping.contains(parameter.name));
    // What was cut as host code may not all be, but a name such as `block` there is most likely a variable.
    const bool may_be_cut = is_in_capitals(parameter.name.str()) && whole.words.contains(parameter.name.str());
    if (is_free(parameter.name) && (is_mentioned(parameter.name) || may_be_used || may_be_cut))
      macros.push_back(parameter.name);
  }
  const auto add_if_capital = [&](Symbol name) {
    const bool from_kernel_tuner = std::ranges::count(space.defines, "kernel_tuner", &Macro::name) > 0 &&
                                   (name.str().starts_with("block_size_") || name.str().starts_with("grid_size_"));
    if ((is_in_capitals(name.str()) || from_kernel_tuner) && is_mentioned(name) && is_free(name))
      macros.push_back(name);
  };
  for (const ProblemEntry& entry : space.problem) add_if_capital(entry.name);
  for (const auto& [name, expression] : space.derived) add_if_capital(name);
  return macros;
}

// Every word that the space may put into C++.
std::set<std::string> cpp_words(const Space& space, const Program& program) {
  std::string text;
  for (const Step& step : program.steps) text += step.entry + '\n';
  for (const Macro& macro : space.defines) text += macro.value + '\n';
  const std::function<void(const Expression&)> add_literals = [&](const Expression& expression) {
    if (expression.op() == Op::literal) text += to_string(expression.literal()) + '\n';
    std::ranges::for_each(expression.operands(), add_literals);
  };
  for (const Parameter& parameter : space.parameters) std::ranges::for_each(parameter.values, add_literals);
  for (const auto& [name, expression] : space.derived) add_literals(expression);
  for (const ProblemEntry& entry : space.problem) {
    for (const Value& choice : entry.choices) text += to_string(choice) + '\n';
  }
  return words_in(text);
}

// `scale` for `image::scale<float>`.
std::string kernel_name_in(const std::string& entry) {
  const std::vector<CppToken> tokens = cpp_tokens(entry);
  const auto arguments = std::ranges::find(tokens, "<", &CppToken::text);
  return arguments == tokens.begin() ? "" : std::string((arguments - 1)->text);
}

// The compiler would say the same, but with no place in the space file and no suggestion.
void check_entries(const Space& space, const Program& program, const Source& source) {
  for (const Step& step : program.steps) {
    const std::string name = kernel_name_in(step.entry);
    if (name.empty() || source.pastes_tokens || source.chooses_includes) continue;
    const auto defines_it = [&](const Macro& macro) { return macro.name == name || macro.value == name; };
    if (source.words.contains(name) || space.knows(name) || std::ranges::any_of(space.defines, defines_it)) continue;
    const Outline outline(source.text);
    std::vector<std::string> kernels;
    for (const Declaration* kernel : outline.kernels())
      kernels.push_back(kernel->scope + std::string(kernel->names[0]));
    throw input_error("{}: {} has no kernel '{}'{}", step.origin, program.source_path.filename().string(),
                      excerpt(name), suggestion(name, kernels));
  }
}

// A reference with a source of its own need not declare them.
void check_variables(const Space& space, const Source& source) {
  for (const Argument& argument : space.arguments) {
    const std::string& name = argument.name.str();
    if (!argument.constant || source.words.contains(name) || source.pastes_tokens || source.chooses_includes) continue;
    throw input_error("{}: {} has no __constant__ or __device__ variable '{}'{}", argument.origin,
                      source.path.filename().string(), name,
                      suggestion(name, {source.words.begin(), source.words.end()}));
  }
}

// Leaves the program's source without its host code, as the choice of macros needs it, and returns it whole.
Source read_program(const Space& space, Program& program, const Node& place, std::span<const SourceFile> instead) {
  Source whole = place.placing_errors([&] { return read_source(program.source_path, space.include_paths, instead); });
  check_entries(space, program, whole);
  program.source = whole;
  remove_host_code(program.source, cpp_words(space, program));
  return whole;
}

void open_to_tuning(const Space& space, Program& program, const Source& whole, const Node& place) {
  NamesToTune names;
  for (const Symbol name : program.macros) names.tuned.insert(name.str());
  for (const Macro& macro : space.defines) names.fixed[macro.name] = macro.value;
  for (const Step& step : program.steps) names.kernels.insert(kernel_name_in(step.entry));
  Source opened = place.placing_errors([&] { return with_values_open(whole, names); });
  note_host_accesses(opened);
  if (opened.digest == whole.digest) {
    std::tie(opened.text, opened.words, opened.system_includes) =
        std::tie(program.source.text, program.source.words, program.source.system_includes);
  } else {
    remove_host_code(opened, cpp_words(space, program));
  }
  program.source = std::move(opened);
}

// A launcher is told only the entries that results are filed under.
void check_nearness(const Space& space) {
  for (const Expression& coordinate : space.nearness) {
    for (const Symbol name : names_in(coordinate)) {
      if (std::ranges::find(space.problem, name, &ProblemEntry::name)->is_key) continue;
      throw input_error(
          "{}: 'nearness' cannot use '{}', since results are not filed under it and a launcher is not told it",
          coordinate.origin().str(), name.str());
    }
  }
}

}  // namespace

void mark_key_entries(Space& space) {
  if (!space.family.expired()) return;  // its file says which they are
  Names used;
  for (const Program* program : {&space.kernel, space.reference ? &*space.reference : &space.kernel,
                                 space.checker ? &*space.checker : &space.kernel}) {
    used.merge(launch_names(space, *program));
    for (const Symbol macro : program->macros) add_names(used, space.meaning_of(macro));
  }
  add_names(used, space.constraints);
  add_names(used, space.bytes);
  add_names(used, space.flops);
  for (const Parameter& parameter : space.parameters) add_names(used, parameter.values);
  for (const auto& [name, value] : space.baseline) add_names(used, value);
  for (const auto& fallback : space.fallbacks) {
    for (const auto& [name, value] : fallback) add_names(used, value);
  }
  for (ProblemEntry& entry : space.problem) entry.is_key = used.contains(entry.name);
}

void attach_files(Space& space, const Node& document, std::span<const SourceFile> instead) {
  const Node& kernel = document.at("kernel");
  if (std::ranges::none_of(space.arguments, [](const Argument& argument) { return is_output(argument.role); })) {
    throw document.at("arguments").error("no buffer is 'out' or 'inout', so no variant could be verified");
  }
  for (const Path& folder : space.include_paths) {
    std::error_code absent;
    if (!is_directory(folder, absent)) throw kernel.error("the include path {} is no folder", folder.string());
  }
  const Source whole = read_program(space, space.kernel, kernel.at("source"), instead);
  check_variables(space, whole);
  const bool macros_stated = kernel.find("macros") != nullptr;
  if (!macros_stated) space.kernel.macros = default_macros(space, space.kernel, whole, false);
  const auto macros_beside = [&](const Program& program, const Source& its_whole) {
    const bool same_macros = macros_stated || its_whole.files[0].path == whole.files[0].path;
    return same_macros ? space.kernel.macros : default_macros(space, program, its_whole, true);
  };
  Source whole_reference;
  if (space.reference) {
    whole_reference = read_program(space, *space.reference, document.at("reference"), instead);
    space.reference->macros = macros_beside(*space.reference, whole_reference);
  }
  refuse_misnamed_parameters(space, space.kernel.source);
  Source whole_checker;
  if (space.checker) {
    whole_checker = read_program(space, *space.checker, document.at("checker"), instead);
    space.checker->macros = macros_beside(*space.checker, whole_checker);
  }
  set_fingerprints(space, document);
  open_to_tuning(space, space.kernel, whole, kernel.at("source"));
  if (space.reference) open_to_tuning(space, *space.reference, whole_reference, document.at("reference"));
  if (space.checker) open_to_tuning(space, *space.checker, whole_checker, document.at("checker"));
  mark_key_entries(space);
  check_nearness(space);
}

}  // namespace memtune
