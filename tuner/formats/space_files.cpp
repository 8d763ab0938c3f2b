// The parts of a Space that follow from what it uses: its sources, its macros, its key and its fingerprint.
#include <algorithm>

#include "base/hash.h"
#include "base/text.h"
#include "formats/document.h"
#include "formats/space_reader.h"
#include "source/cpp_declarations.h"
#include "source/host_code.h"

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
    add(step.when, step.grid, step.block, step.shared_bytes, step.dependent);
    for (const Symbol name : template_names(space, step.entry)) add(space.meaning_of(name));
  }
  for (const Argument& argument : space.arguments) {
    add(argument.type, argument.value, argument.shape, argument.pitch, argument.align, argument.fill.operands,
        argument.check_from, argument.check_to, argument.expected_formula);
    if (argument.tolerance) add(argument.tolerance->absolute, argument.tolerance->relative);
  }
  return names;
}

std::vector<Symbol> default_macros(const Space& space, const Program& program, bool is_reference) {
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
    if (is_free(parameter.name) && (is_mentioned(parameter.name) || may_be_used)) macros.push_back(parameter.name);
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

// The compiler would say the same, but with no place in the space file and no suggestion.
void check_entries(const Space& space, const Program& program) {
  const Source& source = program.source;
  for (const Step& step : program.steps) {
    const std::vector<CppToken> tokens = cpp_tokens(step.entry);
    const auto arguments = std::ranges::find(tokens, "<", &CppToken::text);
    if (arguments == tokens.begin() || source.pastes_tokens) continue;
    const std::string name((arguments - 1)->text);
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

void give_way_to_macros(const Space& space, Program& program) {
  std::set<std::string> names;
  for (const Symbol name : program.macros) names.insert(name.str());
  for (const Macro& macro : space.defines) names.insert(macro.name);
  remove_fixed_values(program.source, names);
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

std::string fingerprint_of(const Space& space, const Node& document) {
  std::map<std::string, std::string> sections;
  for (const auto& [key, value] : document.fields()) {
    sections[key->text] = canonical_text(*value);
  }
  for (const char* bears_on_no_outcome : {"description", "budget", "nearness", "on_empty_input"})
    sections.erase(bears_on_no_outcome);
  Hasher hasher;
  for (const auto& [key, text] : sections) hasher.add(key).add(text);
  hasher.add(space.kernel.source.text).add(space.reference ? space.reference->source.text : "");
  for (const Argument& argument : space.arguments) {
    for (const Path& file : {argument.fill.file, argument.expected_file}) {
      if (!file.empty()) with_origin(argument.origin, [&] { hasher.add(read_file(file)); });
    }
  }
  return hasher.finish();
}

}  // namespace

void mark_key_entries(Space& space) {
  Names used;
  for (const Program* program : {&space.kernel, space.reference ? &*space.reference : &space.kernel}) {
    used.merge(launch_names(space, *program));
    for (const Symbol macro : program->macros) add_names(used, space.meaning_of(macro));
  }
  add_names(used, space.constraints);
  add_names(used, space.bytes);
  add_names(used, space.flops);
  for (const Parameter& parameter : space.parameters) add_names(used, parameter.values);
  for (const auto& [name, value] : space.baseline) add_names(used, value);
  for (ProblemEntry& entry : space.problem) entry.is_key = used.contains(entry.name);
}

void attach_files(Space& space, const Node& document) {
  const Node& kernel = document.at("kernel");
  if (std::ranges::none_of(space.arguments, [](const Argument& argument) { return is_output(argument.role); })) {
    throw document.at("arguments").error("no buffer is 'out' or 'inout', so no variant could be verified");
  }
  for (const Path& folder : space.include_paths) {
    std::error_code absent;
    if (!is_directory(folder, absent)) throw kernel.error("the include path {} is no folder", folder.string());
  }
  const auto read = [&](Program& program, const Node& place) {
    program.source = place.placing_errors([&] { return read_source(program.source_path, space.include_paths); });
    remove_host_code(program.source, cpp_words(space, program));
    check_entries(space, program);
  };
  read(space.kernel, kernel.at("source"));
  const bool macros_stated = kernel.find("macros") != nullptr;
  if (!macros_stated) space.kernel.macros = default_macros(space, space.kernel, false);
  if (space.reference) {
    Program& reference = *space.reference;
    read(reference, document.at("reference"));
    const bool same_macros = macros_stated || reference.source.files[0] == space.kernel.source.files[0];
    reference.macros = same_macros ? space.kernel.macros : default_macros(space, reference, true);
    give_way_to_macros(space, reference);
  }
  give_way_to_macros(space, space.kernel);
  mark_key_entries(space);
  check_nearness(space);
  space.fingerprint = fingerprint_of(space, document);
}

}  // namespace memtune
