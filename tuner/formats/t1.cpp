#include "formats/t1.h"

#include <algorithm>
#include <cctype>
#include <cmath>

#include "base/json.h"
#include "formats/space_reader.h"
#include "formats/t1_arguments.h"
#include "formats/t1_keys.h"
#include "source/cpp_tokens.h"
#include "space/workload.h"

namespace memtune {
namespace {

// JSON may spell a character as a pair of surrogates, which YAML refuses. Each becomes a replacement character: only
// remarks have them.
void replace_surrogates(std::string& json) {
  for (std::size_t at = json.find('\\'); at != std::string::npos; at = json.find('\\', at + 2)) {
    const std::string_view escape = std::string_view(json).substr(at, 6);
    if (escape[1] == 'u' && std::tolower(escape[2]) == 'd' && escape[3] >= '8') json.replace(at + 2, 4, "fffd");
  }
}

// JSON is otherwise YAML, whose reader knows lines and columns and refuses duplicate keys.
Node read_t1(std::string_view text, const Path& path) {
  Node{.origin = path.string()}.placing_errors([&] { parse_json(text); });
  std::string spaced(text);
  std::ranges::replace_if(
      spaced, [](char c) { return c == '\t' || c == '\r'; }, ' ');
  replace_surrogates(spaced);
  Node t1 = parse_yaml(spaced, path.string());
  if (!t1.is_map() || t1.find("ConfigurationSpace") == nullptr) {
    throw t1.error("a .json space is a T1 file, and this one has no ConfigurationSpace");
  }
  return t1;
}

Node t1_parameters_and_conditions(const Node& configuration) {
  refuse_misspelt_keys(configuration, {"TuningParameters", "Conditions"});
  Node parameters = configuration.as_map({});
  for (const Node& parameter : configuration.at("TuningParameters").list()) {
    if (const Node* type = parameter.find("Type")) type->one_of({"int", "uint", "float", "bool", "string"}, "Type");
    parameters.keys.push_back(parameter.at("Name"));
    parameters.items.push_back(parameter.at("Values"));
  }
  Node constraints{Node::Kind::list, configuration.origin};
  // A condition's list of Parameters is often incomplete, and the expression says the same.
  for (const Node& condition : configuration.section("Conditions").list()) {
    constraints.items.push_back(condition.at("Expression"));
  }
  return configuration.as_map({{"parameters", parameters}, {"constraints", constraints}});
}

Node with_no_kernel(Node document) {
  const Node one = document.as_text("1");
  document.add("kernel", document.as_map({{"source", document.as_text("none")}, {"entry", document.as_text("none")}}));
  document.add("launch", document.as_map({{"grid", one}, {"block", one}}));
  document.add("arguments", {Node::Kind::list, document.origin});
  return document;
}

// Defaults are not part of the schema, and some files' break their own conditions. Each is kept if it can be.
Node t1_baseline(const Node& configuration, const Workload& counted) {
  Node baseline = configuration.as_map({});
  Config kept;
  for (const Node& parameter : configuration.at("TuningParameters").list()) {
    refuse_misspelt_keys(parameter, {"Default"});
    const std::vector<Node> written = parameter.section("Default").list();
    if (written.empty()) continue;
    const Symbol name = parameter.at("Name").text;
    const Config wanted = kept.with({{name, parse_value(written[0].scalar())}});
    try {
      if (counted.variants(wanted).empty()) continue;
    } catch (const Error&) {
      continue;  // It is not among the values.
    }
    kept = wanted;
    baseline.add(name.str(), written[0].as_text(to_string(Expression(kept.at(name)))));
  }
  return baseline;
}

Node t1_budget(const Node& budgets, const Workload& counted) {
  const std::vector<Node> all = budgets.list();
  if (all.size() > 1) throw all[1].error("only one Budget is supported");
  const Node& amount = all[0].at("BudgetValue");
  const std::string& type =
      all[0].at("Type").one_of({"ConfigurationCount", "TuningDuration", "ConfigurationFraction"}, "Type");
  if (type == "TuningDuration") return amount.as_text(amount.scalar() + "s");
  const Value written = parse_value(amount.scalar());
  const double number = amount.placing_errors([&] { return to_real(written); });
  return amount.as_text(
      fmt::format("{:.0f}", std::ceil(number * (type == "ConfigurationCount" ? 1 : counted.variants().size()))));
}

Node t1_extent(const Node& sizes, char axis) {
  refuse_misspelt_keys(sizes, {"X", "Y", "Z"});
  const Node* extent = sizes.find(std::string(1, axis));
  return extent != nullptr ? *extent : axis == 'X' ? sizes.at("X") : sizes.as_text("1");
}

// Where there is a ProblemSize, Kernel Tuner takes the grid from it, and GlobalSize is often wrong.
Node t1_grid_extent(const Node& specification, char axis, const std::string& block) {
  const Node* problem = specification.find("ProblemSize");
  if (problem == nullptr) {
    const Node global = t1_extent(specification.at("GlobalSize"), axis);
    const Node* type = specification.find("GlobalSizeType");
    const bool counts_threads =
        type != nullptr && type->one_of({"CUDA", "OpenCL", "Vulkan"}, "GlobalSizeType") == "OpenCL";
    return counts_threads ? global.as_text(fmt::format("ceil_div({}, {})", global.scalar(), block)) : global;
  }
  const std::vector<Node> sizes = problem->list();
  if (axis - 'X' >= std::ssize(sizes)) return problem->as_text("1");
  const Node& divisors = specification.section(std::string("GridDiv") + axis);
  std::string divisor;
  for (const Node& factor : divisors.list())
    divisor += fmt::format("{}({})", divisor.empty() ? "" : " * ", factor.scalar());
  return (divisor.empty() ? *problem : divisors)
      .as_text(fmt::format("ceil_div({}, {})", sizes[axis - 'X'].scalar(), divisor.empty() ? block : divisor));
}

void add_t1_launch(const Node& specification, const Space& counted, Node& document) {
  Node grid{Node::Kind::list, specification.origin};
  Node block = grid;
  Node derived = specification.as_map({});
  const Node* problem = specification.find("ProblemSize");
  if (problem != nullptr) derived.add("ProblemSize", {Node::Kind::list, problem->origin, "", problem->list()});
  for (const char axis : {'X', 'Y', 'Z'}) {
    block.items.push_back(t1_extent(specification.at("LocalSize"), axis));
    grid.items.push_back(t1_grid_extent(specification, axis, block.items.back().scalar()));
    // Kernel Tuner gives these to every kernel.
    for (const auto& [prefix, extents] : {std::pair("block_size_", &block), std::pair("grid_size_", &grid)}) {
      const std::string name = prefix + std::string(1, static_cast<char>(axis - 'X' + 'x'));
      if (problem != nullptr && !counted.knows(name)) derived.add(name, extents->items.back());
    }
  }
  // KTT gives this to the sizes, and from a T1 file it is always 1.
  const auto has_default_size = [](const Node& extent) { return extent.text.find("defaultSize") != std::string::npos; };
  if (!counted.knows("defaultSize") &&
      (std::ranges::any_of(grid.items, has_default_size) || std::ranges::any_of(block.items, has_default_size))) {
    derived.keys.insert(derived.keys.begin(), derived.as_text("defaultSize"));
    derived.items.insert(derived.items.begin(), derived.as_text("1"));
  }
  Node launch = specification.as_map({{"grid", grid}, {"block", block}});
  if (const Node* shared = specification.find("SharedMemory")) launch.add("shared_bytes", *shared);
  document.add("derived", derived);
  document.add("launch", launch);
}

// KTT joins the items into one line, so an item may hold no option, several, or the value of the one before. An option
// begins at a dash after a space, which leaves -DT=unsigned int whole.
Node t1_options(const Node& specification) {
  Node options{Node::Kind::list, specification.origin};
  for (const Node& item : specification.section("CompilerOptions").list()) {
    bool is_quoted = false;
    const std::string line = item.kind == Node::Kind::empty ? "" : item.scalar();
    for (const std::string_view word : split(line, ' ')) {
      const bool begins_option = !is_quoted && word.size() > 1 && word[0] == '-' && std::isdigit(word[1]) == 0;
      if (word.empty() && !is_quoted) continue;
      if (begins_option || options.items.empty()) {
        options.items.push_back(item.as_text(std::string(word)));
      } else {
        std::string& option = options.items.back().text;
        const bool is_bare = option == "-D" || option == "-I" || option == "-U";
        const bool has_value = option.find('=') != std::string::npos || option.starts_with("-I");
        option += (is_bare ? "" : has_value ? " " : "=") + std::string(word);
      }
      if (std::ranges::count(word, '"') % 2 == 1) is_quoted = !is_quoted;
    }
  }
  // The default is C++17, which takes the same kernels and which the toolkit's headers need.
  std::erase_if(options.items, [](const Node& option) {
    return option.text.ends_with("-std=c++11") || option.text.ends_with("-std=c++14");
  });
  return options;
}

Node t1_entry(const Node& specification) {
  Node entry = specification.at("KernelName");
  std::string types;
  for (const Node& type : specification.section("KernelTypeNames").list())
    types += (types.empty() ? "" : ", ") + type.scalar();
  if (!types.empty()) entry.text = entry.scalar() + "<" + types + ">";
  return entry;
}

// The names that may be those of __constant__ arrays: any in a statement with that word, and, since a macro may hide
// the word, any outside all brackets. Nothing if the source cannot be read, which is reported when it is attached.
std::optional<std::set<std::string>> possible_symbols(const Node& kernel, const Path& path) {
  std::vector<Path> include_paths;
  for (const Node& option : kernel.at("options").items) {
    if (option.text.starts_with("-I")) include_paths.push_back(path.parent_path() / option.text.substr(2));
  }
  std::string text;
  try {
    text = read_source(path.parent_path() / kernel.at("source").text, include_paths).text;
  } catch (const Error&) {
    return std::nullopt;
  }
  std::set<std::string> names;
  int depth = 0;
  bool is_constant = false;
  for (const CppToken& token : cpp_tokens(text)) {
    depth += is_among(token.text, "( {") - is_among(token.text, ") }");
    is_constant = token.text == "__constant__" || (is_constant && token.text != ";");
    if (token.kind == CppToken::Kind::word && (is_constant || depth <= 0)) names.emplace(token.text);
    if (token.kind == CppToken::Kind::directive) names.merge(words_in(token.text));
  }
  return names;
}

Node t1_kernel(const Node& specification, const Path& path) {
  refuse_misspelt_keys(
      specification, {"KernelTypeNames", "CompilerOptions", "GlobalSizeType", "SharedMemory", "ProblemSize", "GridDivX",
                      "GridDivY", "GridDivZ", "Arguments", "ReferenceArguments"});
  if (const Node& language = specification.at("Language"); language.scalar() != "CUDA") {
    throw language.error(
        "the Language '{}' is not supported: only CUDA can be tuned, though any T1 file can be counted",
        excerpt(language.text));
  }
  // Kernel Tuner looks in the folder above too.
  Node source = specification.at("KernelFile");
  std::error_code absent;
  if (!exists(path.parent_path() / source.scalar(), absent) &&
      exists(path.parent_path() / ".." / source.text, absent)) {
    source.text = "../" + source.text;
  }
  Node kernel = specification.as_map(
      {{"source", source}, {"entry", t1_entry(specification)}, {"options", t1_options(specification)}});
  if (specification.find("ProblemSize") != nullptr)
    kernel.add("defines", kernel.as_map({{"kernel_tuner", kernel.as_text("1")}}));
  return kernel;
}

}  // namespace

Node translate_t1(std::string_view text, const Path& path, Reading reading) {
  const Node t1 = read_t1(text, path);
  const Node& configuration = t1.at("ConfigurationSpace");
  Node document = t1_parameters_and_conditions(configuration);
  if (reading == Reading::without_sources) return with_no_kernel(std::move(document));

  const Workload counted(std::make_shared<Space>(parse_space(with_no_kernel(document), path)), {}, nominal_gpu());
  refuse_misspelt_keys(t1, {"Budget"});
  const Node& specification = t1.at("KernelSpecification");
  document.add("kernel", t1_kernel(specification, path));
  add_t1_launch(specification, counted.space(), document);
  add_t1_arguments(specification, counted.space(), possible_symbols(document.at("kernel"), path), document);
  document.add("baseline", t1_baseline(configuration, counted));
  if (const Node& budgets = t1.section("Budget"); !budgets.list().empty())
    document.add("budget", t1_budget(budgets, counted));
  return document;
}

}  // namespace memtune
