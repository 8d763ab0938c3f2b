// A document becomes a checked Space.
#include <algorithm>

#include "base/names.h"
#include "base/text.h"
#include "expression/element_type.h"
#include "formats/argument_reader.h"
#include "formats/expression_reader.h"
#include "formats/function_reader.h"
#include "formats/repeated_arguments.h"
#include "formats/rule_reader.h"
#include "formats/space_reader.h"

namespace memtune {
namespace {

constexpr std::size_t max_names = 128;

Symbol read_new_name(const Node& key, const Space& space, std::size_t earlier) {
  const Symbol name = read_name(key);
  if (space.knows(name)) throw key.error("the name '{}' is already in use", name.str());
  if (earlier == max_names) throw key.error("a section may define at most {} names", max_names);
  return name;
}

// Text from here goes into C++ source on one line.
const std::string& read_line(const Node& node) {
  const std::string& text = node.scalar();
  if (text.find_first_of("\r\n") != std::string::npos || text.ends_with('\\'))
    throw node.error("expected one line of text");
  return text;
}

ProblemEntry read_problem_entry(const Node& key, const Node& node, const Space& space) {
  const ExpressionReader reader(space);
  ProblemEntry entry{read_new_name(key, space, space.problem.size())};
  if (node.kind == Node::Kind::list)
    throw node.error("a problem entry takes one default, or {{default: A, values: [A, B]}}");
  const Node settings = node.is_map() ? node : Node{};
  settings.allow_only({"default", "values", "min"});
  const Node& written = node.is_map() ? node.at("default") : node;
  for (const Node& item : settings.section("values").list()) {
    entry.choices.push_back(evaluate(reader.read_value(item, Sees::problem, "a choice")));
  }
  if (entry.choices.empty() && !space.knows(written.scalar()) && find_type(written.text)) {
    entry.choices.emplace_back(Symbol(written.text));
  }
  entry.default_value = entry.choices.empty() ? reader.read(written, Sees::problem, "a default")
                                              : reader.read_value(written, Sees::problem, "a default");
  if (const auto least = reader.read_optional(settings, "min", Sees::problem)) {
    entry.least = evaluate_integer(*least);
  } else if (written.text == "0") {
    entry.least = 0;
  }
  return entry;
}

std::vector<Expression> read_values(const Node& declaration, const Space& space) {
  const ExpressionReader reader(space);
  if (declaration.is_map()) declaration.allow_only({"values", "otherwise"});
  const Node& node = declaration.is_map() ? declaration.at("values") : declaration;
  std::vector<Expression> values;
  for (Node item : node.list()) {
    if (item.kind == Node::Kind::scalar && space.knows(item.text)) {
      throw item.error("'{0}' could be a word or the value of that name; write \"'{0}'\" or ({0})", item.text);
    }
    // Unquoted, a comprehension is a YAML list of one, and has lost its brackets.
    if (node.kind == Node::Kind::list && item.text.find(" for ") != std::string::npos && !item.text.starts_with('[')) {
      item.text = "[" + item.text + "]";
    }
    values.push_back(reader.read_value(item, Sees::device, "a parameter's values"));
  }
  if (values.empty()) throw node.error("a parameter needs at least one value");
  return values;
}

void read_names(const Node& document, Space& space) {
  const ExpressionReader reader(space);
  for (const auto& [key, value] : document.section("problem").fields()) {
    if (space.family.expired()) space.problem.push_back(read_problem_entry(*key, *value, space));
  }
  // A parameter's values may use derived values that do not depend on parameters, so the names come first.
  const auto parameters = document.section("parameters").fields();
  for (const auto& [key, value] : parameters)
    space.parameters.push_back({read_new_name(*key, space, space.parameters.size())});
  for (const auto& [key, value] : document.section("derived").fields()) {
    const Symbol name = read_new_name(*key, space, space.derived.size());
    const bool is_type = value->kind == Node::Kind::scalar && !space.knows(value->text) && find_type(value->text);
    space.derived.emplace(
        name, is_type ? Expression(Symbol(value->text)) : reader.read(*value, Sees::parameters, "a derived value"));
  }
  for (std::size_t i = 0; i < parameters.size(); ++i)
    space.parameters[i].values = read_values(*parameters[i].second, space);
  for (const auto& [key, value] : document.section("derived").fields()) {
    Expression& derived = space.derived.at(key->text);
    derived = value->placing_errors([&] { return reader.with_checked_words(derived); });
  }
}

Step read_launch(const Node& entry, const Node& launch, const Node* arguments, const Space& space) {
  const ExpressionReader reader(space);
  launch.allow_only({"grid", "block", "shared_bytes", "dependent", "cooperative", "cluster"});
  Step step{.origin = entry.origin,
            .entry = read_line(entry),
            .grid = reader.read_extents(launch.at("grid"), Sees::parameters, "a grid"),
            .block = reader.read_extents(launch.at("block"), Sees::parameters, "a block"),
            .shared_bytes = reader.read_optional(launch, "shared_bytes", Sees::parameters).value_or(Expression()),
            .dependent = reader.read_optional(launch, "dependent", Sees::parameters).value_or(Expression())};
  step.cooperative = reader.read_optional(launch, "cooperative", Sees::parameters).value_or(Expression());
  if (const Node* cluster = launch.find("cluster"))
    step.cluster = reader.read_extents(*cluster, Sees::parameters, "a cluster");
  if (arguments == nullptr) {
    for (std::size_t i = 0; i < space.arguments.size(); ++i) {
      if (!space.arguments[i].constant && !space.arguments[i].is_inner) step.arguments.push_back(i);
    }
    return step;
  }
  for (const Node& name : arguments->list()) {
    for (const std::size_t position : find_arguments(name, space)) {
      if (space.arguments[position].constant) throw name.error("a __constant__ array is not passed to a launch");
      step.arguments.push_back(position);
    }
  }
  return step;
}

void read_repetition(const Node& node, const Space& space, Step& step) {
  step.repeat = ExpressionReader(space).read_optional(node, "repeat", Sees::parameters);
  const Node* swap = node.find("swap");
  if (swap == nullptr) return;
  if (!step.repeat) throw swap->error("'swap' applies only to a step with a 'repeat'");
  for (const Node& name : swap->list()) {
    const Argument& buffer = space.arguments[step.swap.emplace_back(find_argument(name, space))];
    if (!buffer.is_buffer() || buffer.role == Role::in || buffer.when || buffer.has_row_pointers)
      throw name.error("'{}' is not a plain buffer that the kernel may write", name.text);
  }
  if (step.swap.size() != 2 || step.swap[0] == step.swap[1]) throw swap->error("'swap' takes two different buffers");
}

Step read_step(const Node& node, const Space& space) {
  Step step{node.origin};
  if (const Node* zero = node.find("zero")) {
    node.allow_only({"zero", "when"});
    step.zero = find_argument(*zero, space);
    const Argument& target = space.arguments[*step.zero];
    if (!target.is_buffer() || is_input(target.role)) throw zero->error("only an out or scratch buffer can be zeroed");
    if (target.has_row_pointers || !target.strides.empty())
      throw zero->error("a buffer with 'pointers' or 'strides' cannot be zeroed; have a kernel do it");
  } else {
    node.allow_only({"entry", "when", "launch", "arguments", "zero", "repeat", "swap"});
    step = read_launch(node.at("entry"), node.at("launch"), node.find("arguments"), space);
    read_repetition(node, space, step);
  }
  step.when = ExpressionReader(space).read_optional(node, "when", Sees::parameters).value_or(step.when);
  return step;
}

// `named` holds the entry, and `launched` the launch, or the steps and the cases that have steps of their own.
std::vector<Step> read_steps(const Node& named, const Node& launched, const Space& space) {
  const Node* listed = launched.find("steps");
  std::vector<Step> steps;
  for (const Node& item : launched.section("steps").list()) steps.push_back(read_step(item, space));
  const std::vector<Node> cases = launched.section("cases").list();
  for (const Node& one_case : cases) {
    for (const Node& item : one_case.section("steps").list()) {
      if (listed == nullptr) listed = one_case.find("steps");
      Step& step = steps.emplace_back(read_step(item, space));
      const Expression in_case = read_case_condition(one_case, space);
      step.when =
          item.find("when") == nullptr ? in_case : Expression(Op::logical_and, {in_case, step.when}).from(item.origin);
    }
  }
  if (listed == nullptr) return {read_launch(named.at("entry"), launched.at("launch"), named.find("arguments"), space)};
  for (const Node* extra : {named.find("entry"), named.find("arguments"), launched.find("launch")}) {
    if (extra != nullptr) throw extra->error("with 'steps', each step names its own entry, launch and arguments");
  }
  if (std::ranges::all_of(steps, [](const Step& step) { return step.zero.has_value(); })) {
    throw listed->error("'steps' must launch at least one kernel");
  }
  return steps;
}

// -D and -I become defines and include paths, which memtune follows itself and carries into headers.
void read_option(const Node& node, Space& space) {
  const std::string_view option = trimmed(read_line(node));
  if (option.starts_with("-I"))
    return space.include_paths.push_back(space.path.parent_path() / trimmed(option.substr(2)));
  if (constexpr std::string_view flag = "-isystem"; option.starts_with(flag) && option.size() > flag.size()) {
    const std::string_view folder = trimmed(option.substr(flag.size() + (option[flag.size()] == '=' ? 1 : 0)));
    return space.options.push_back("-isystem=" + absolute(space.path.parent_path() / folder).string());
  }
  if (option.starts_with("-D")) {
    const std::size_t equals = std::min(option.find('='), option.size());
    const Node name = node.as_text(std::string(trimmed(option.substr(2, equals - 2))));
    return space.defines.push_back({read_new_name(name, space, space.defines.size()).str(),
                                    std::string(equals < option.size() ? option.substr(equals + 1) : "1")});
  }
  for (const std::string_view architecture : {"-arch", "--gpu-architecture", "-gencode", "--generate-code"}) {
    // A target such as sm_90a asks for the instructions of whichever architecture the GPU has.
    const bool has_letter =
        architecture.find("arch") != std::string_view::npos && (option.ends_with('a') || option.ends_with('f'));
    if (option.starts_with(architecture) && !has_letter)
      throw node.error("memtune compiles for the GPU that it tunes on; remove '{}'", excerpt(option));
  }
  if (option != "-O3") space.options.emplace_back(option);  // NVRTC always optimises, and does not know that option
}

void read_kernel(const Node& document, Space& space) {
  const Node& kernel = document.at("kernel");
  kernel.allow_only({"source", "entry", "macros", "include_paths", "defines", "options", "max_registers"});
  const Path folder = space.path.parent_path();
  space.kernel = {.source_path = folder / kernel.at("source").scalar(), .steps = read_steps(kernel, document, space)};
  for (const Node& item : kernel.section("macros").list()) {
    ExpressionReader(space).read(item, Sees::parameters, "'macros'");
    space.kernel.macros.push_back(read_name(item));
  }
  for (const Node& item : kernel.section("include_paths").list()) space.include_paths.push_back(folder / item.scalar());
  for (const auto& [key, value] : kernel.section("defines").fields()) {
    const std::string text = value->kind == Node::Kind::empty ? "1" : read_line(*value);
    space.defines.push_back({read_new_name(*key, space, space.defines.size()).str(), text});
  }
  for (const Node& item : kernel.section("options").list()) read_option(item, space);
  space.max_registers =
      ExpressionReader(space).read_optional(kernel, "max_registers", Sees::parameters).value_or(Expression());

  const Node* reference = document.find("reference");
  if (reference == nullptr) return;
  reference->allow_only({"source", "entry", "launch", "arguments", "steps"});
  const Node* source = reference->find("source");
  space.reference = {.source_path = source != nullptr ? folder / source->scalar() : space.kernel.source_path,
                     .steps = read_steps(*reference, *reference, space)};
}

// An argument of the check kernel is a name, or one of an output with `.expected` or `.before` after it.
Moment take_moment(Node& name, const Space& space) {
  const std::size_t dot = name.scalar().find('.');
  const std::string word = dot == std::string::npos ? "after" : name.text.substr(dot + 1);
  name.text = name.text.substr(0, dot);
  const Moment moment = name.placing_errors([&] { return parse_name<Moment>(word, "form of a buffer"); });
  const Argument& argument = space.arguments[find_argument(name, space)];
  if (argument.is_buffer() && argument.role == Role::scratch)
    throw name.error("a check kernel cannot take a scratch buffer");
  if (argument.reduction || (argument.has_row_pointers && moment != Moment::after))
    throw name.error("a check kernel cannot take this form of '{}'", name.text);
  if (moment == Moment::expected && !(argument.is_buffer() && is_output(argument.role)))
    throw name.error("only an output has an '.expected'");
  if (moment == Moment::before && !(argument.is_buffer() && argument.role == Role::inout))
    throw name.error("only an inout buffer has a '.before'");
  return moment;
}

void read_checker(const Node& node, Space& space) {
  node.allow_only({"source", "entry", "launch", "arguments", "outputs"});
  Node names{Node::Kind::list, node.at("arguments").origin, "", node.at("arguments").list()};
  if (names.items.empty()) throw names.error("a check kernel needs at least one argument");
  std::vector<Moment> moments;
  for (Node& name : names.items) moments.push_back(take_moment(name, space));
  Step step = read_launch(node.at("entry"), node.at("launch"), &names, space);
  step.moments = moments;
  const auto is_seen = [&](std::size_t position) {
    for (std::size_t i = 0; i < moments.size(); ++i) {
      if (step.arguments[i] == position && moments[i] == Moment::after)
        return is_output(space.arguments[position].role);
    }
    return false;
  };
  for (std::size_t i = 0; i < space.arguments.size(); ++i)
    space.arguments[i].is_left_to_checker = node.find("outputs") == nullptr && is_seen(i);
  for (const Node& name : node.section("outputs").list()) {
    const std::size_t position = find_argument(name, space);
    if (!is_seen(position)) throw name.error("'{}' is not an output among the check kernel's arguments", name.text);
    space.arguments[position].is_left_to_checker = true;
  }
  const Node* source = node.find("source");
  space.checker = {
      .source_path = source != nullptr ? space.path.parent_path() / source->scalar() : space.kernel.source_path,
      .steps = {step}};
}

std::map<Symbol, Expression> read_variant(const Node& node, Space& space, const char* what) {
  std::map<Symbol, Expression> values;
  for (const auto& [key, value] : node.fields()) {
    find_parameter(*key, space, what);
    values.emplace(key->text, ExpressionReader(space).read_value(*value, Sees::device, what));
  }
  return values;
}

void read_fallbacks(const Node& node, Space& space) {
  constexpr std::size_t max_fallbacks = 4;  // every tuning builds, times and confirms each
  for (const Node& item : node.list()) {
    if (space.fallbacks.size() == max_fallbacks)
      throw item.error("'fallback' takes at most {} variants", max_fallbacks);
    space.fallbacks.push_back(read_variant(item, space, "the fallback"));
  }
}

void read_nearness(const Node& node, Space& space) {
  constexpr std::size_t max_coordinates = 16;
  for (const Node& item : node.list()) {
    if (space.nearness.size() == max_coordinates)
      throw item.error("'nearness' takes at most {} coordinates", max_coordinates);
    space.nearness.push_back(ExpressionReader(space).read(item, Sees::problem, "'nearness'"));
    if (const auto other = unless_number(space.nearness.back()))
      throw item.error("a coordinate must be a number, but this is {}", *other);
  }
}

std::string read_space_name(const Node& document, const Space& space) {
  if (const Node* name = document.find("name")) return read_name(*name).str();
  std::string name = space.path.stem().string();
  if (name == "space") {
    name = std::ranges::find_if(space.kernel.steps, [](const Step& step) { return !step.zero; })->entry;
    name = name.substr(0, name.find('<'));
    name.erase(0, name.rfind(':') + 1);
  }
  std::ranges::replace_if(
      name, [](char c) { return !is_word_character(c); }, '_');
  return is_identifier(name) ? name : "kernel_" + name;
}

}  // namespace

Space parse_space(const Node& document, const Path& path) {
  Space space{.path = path};
  if (document.is_map()) space.functions = read_functions(document.section("functions"));
  complete_space(document, space);
  return space;
}

void complete_space(const Node& document, Space& space) {
  if (!document.is_map())
    throw document.error("a space file is a map with the keys kernel, parameters, launch and arguments");
  document.allow_only({"name",        "description",  "kernel",         "problem",   "parameters", "derived",
                       "constraints", "worth_trying", "cases",          "launch",    "steps",      "arguments",
                       "reference",   "checker",      "wide_indices",   "baseline",  "bytes",      "flops",
                       "budget",      "nearness",     "on_empty_input", "functions", "include",    "fallback"});
  const ExpressionReader reader(space);
  read_names(document, space);
  read_rules(document, space);
  read_arguments(document.at("arguments"), space);
  read_kernel(document, space);
  if (const Node* checker = document.find("checker")) read_checker(*checker, space);
  if (const Node* wide = document.find("wide_indices")) space.has_wide_indices = wide->boolean();
  space.baseline = read_variant(document.section("baseline"), space, "the baseline");
  read_fallbacks(document.section("fallback"), space);
  space.name = read_space_name(document, space);
  if (const Node& description = document.section("description"); description.kind != Node::Kind::empty) {
    space.description = excerpt(trimmed(description.scalar()), 200);
  }
  space.bytes = reader.read_optional(document, "bytes", Sees::device);
  space.flops = reader.read_optional(document, "flops", Sees::device);
  if (const Node* budget = document.find("budget")) {
    const std::string& text = budget->scalar();
    space.budget = budget->placing_errors([&] { return parse_budget(text); });
  }
  if (const Node* rule = document.find("on_empty_input")) {
    const std::string& text = rule->scalar();
    space.on_empty_input =
        rule->placing_errors([&] { return parse_name<OnEmptyInput>(text, "rule for an empty input"); });
  }
  read_nearness(document.section("nearness"), space);
  mark_key_entries(space);
}

}  // namespace memtune
