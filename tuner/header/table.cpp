#include "header/table.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "base/names.h"
#include "header/cpp_text.h"
#include "header/plans.h"
#include "header/size_bounds.h"
#include "results/gpu_models.h"
#include "space/problem.h"

namespace memtune {
namespace {

constexpr std::string_view table_form = R"(struct Config {{
{members}}};

struct Arg {{
  enum : unsigned short {{ {arguments} }};
}};

using TableSizes = std::array<long long, {sizes}>;
using TablePlan = Plan<{buffers}, {argument_count}, {steps}, {operands}>;

struct Table {{
  static constexpr std::size_t size_count = {sizes};
  static constexpr std::size_t buffer_count = {buffers};
  static constexpr std::size_t argument_count = {argument_count};
  static constexpr int kind_count = {kinds};
  static constexpr std::size_t variant_count = {variants};
  static constexpr std::size_t register_count = {registers};
  static constexpr bool zeroes_on_empty_input = {zeroes};
  static constexpr bool has_scratch = {has_scratch};
  using Place = std::array<float, {coordinates}>;
  using Sizes = TableSizes;
  using Plan = TablePlan;
  using Entry = TableEntry<Config, size_count>;
  static constexpr Sizes least_sizes{{{least}}};

  // GPU, compute capability, problem, cache mode, microseconds, percent of the ceiling, whether it serves other sizes,
  // sizes, kind, variant, config.
  static constexpr std::array<Entry, {row_count}> entries{{{{
{rows}  }}}};

  // Kind, compute capability, GPU, what tells it from its namesakes, and the range of entries.
  static constexpr std::array<Group, {group_count}> groups{{{{
{groups}  }}}};

  // Each variant's conditions and launches, and each kind's coordinates and buffers, as programs for run_program.
  static constexpr std::array<Variant, variant_count> variants{{{{{variant_rows}}}}};
  static constexpr std::array<KindOfProblem, kind_count> kinds{{{{{kind_rows}}}}};
  static constexpr const char* words[] = {{{words}nullptr}};
  static constexpr const char32_t* code =
{code};
}};
)";

std::string cpp_instructions(const Instructions& code) {
  constexpr std::size_t words_per_line = 256;
  std::string text = "U\"";
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (i > 0 && i % words_per_line == 0) text += "\"\nU\"";
    text += fmt::format("\\x{:x}", static_cast<std::uint32_t>(code[i]));
  }
  return text + '"';
}

// What decides which calls an entry is for: its kind, compute capability, GPU's name and, where two models share that
// name, its multiprocessors and L2. A general entry has only the first.
using Audience = std::tuple<int, int, std::string, std::int64_t, std::int64_t>;

Audience audience_of(const HeaderEntry& entry, int kind, const GpuLabels& labels) {
  if (entry.result == nullptr) return {kind, 0, "", 0, 0};
  const Gpu& gpu = entry.result->subject.gpu;
  const bool is_shared = labels.of(gpu) != gpu.name;
  return {kind, gpu.compute_capability, gpu.name, is_shared ? gpu.multiprocessors : 0, is_shared ? gpu.l2_bytes : 0};
}

enum class Tier { model, architecture, general };

// The runtime's Groups for rows in the order of their audiences. Models come before architectures, and those before
// the general entries.
std::vector<std::string> group_rows(const std::vector<Audience>& audiences) {
  std::vector<std::string> rows;
  for (const Tier tier : {Tier::model, Tier::architecture, Tier::general}) {
    const auto group_of = [&](const Audience& audience) {
      return tier == Tier::model ? audience : Audience(std::get<0>(audience), std::get<1>(audience), "", 0, 0);
    };
    for (auto begin = audiences.begin(), end = begin; begin != audiences.end(); begin = end) {
      end = std::find_if(begin, audiences.end(),
                         [&](const Audience& each) { return group_of(each) != group_of(*begin); });
      const auto& [kind, compute_capability, gpu, multiprocessors, l2_bytes] = group_of(*begin);
      if ((compute_capability == 0) != (tier == Tier::general)) continue;
      rows.push_back(fmt::format("      {{{}, {}, {}, {}, {}, {}, {}}},\n", kind, compute_capability,
                                 tier == Tier::model ? cpp_string(gpu) : "nullptr", multiprocessors, l2_bytes,
                                 begin - audiences.begin(), end - audiences.begin()));
    }
  }
  return rows;
}

class TableWriter {
 public:
  TableWriter(const Space& space, const Interface& interface, DeviceCode& code)
      : space_(space), interface_(interface), code_(code) {}

  std::string write(const std::vector<HeaderEntry>& entries) {
    const std::string members = config_members(entries);
    std::multimap<Audience, std::string> rows;
    GpuLabels labels;
    for (const HeaderEntry& entry : entries) {
      if (entry.result != nullptr) labels.add(entry.result->subject.gpu);
    }
    Plans plans(space_, interface_);
    std::map<std::pair<std::size_t, std::size_t>, std::size_t> numbers;  // of the variants, by program and module
    std::vector<std::pair<std::size_t, std::size_t>> variants;
    std::map<std::tuple<const Workload*, Steps, std::string, std::string>, std::size_t> written;
    std::set<std::pair<int, std::size_t>> general_at_any_size;
    for (const HeaderEntry& entry : entries) {
      const Steps steps = entry.result != nullptr ? Steps::as_tuned : Steps::any;
      const std::vector<Expression> bounds = size_bounds(space_, entry);
      const auto [variant, is_unwritten] = written.try_emplace(
          {entry.workload.get(), steps, entry.variant.code.compiler, to_string(Expression(Op::list, bounds))});
      if (is_unwritten) {
        const Config& config = entry.variant.config;
        std::vector<Expression> conditions = validity_conditions_on_any_gpu(*entry.workload, config, steps);
        conditions.insert(conditions.end(), bounds.begin(), bounds.end());
        auto [program, build] = plans.add_variant(*entry.workload, config, steps, conditions);
        const auto [same, is_new] = numbers.try_emplace({program, code_.add(std::move(build), entry)}, variants.size());
        if (is_new) variants.push_back(same->first);
        variant->second = same->second;
      }
      code_.note_use(variants[variant->second].second, entry);
      const int kind = interface_.kind_of(entry.problem);
      const bool is_repeat = entry.result == nullptr && entry.variant.valid_at_other_sizes &&
                             !general_at_any_size.emplace(kind, variant->second).second;
      if (!is_repeat) rows.emplace(audience_of(entry, kind, labels), row_of(entry, kind, variant->second));
    }
    const auto audiences = std::views::keys(rows);
    const std::vector<std::string> groups = group_rows({audiences.begin(), audiences.end()});
    std::string kind_rows;
    for (const Bindings& choices : interface_.kinds()) {
      const std::size_t place_program = plans.add_place(choices);
      kind_rows += fmt::format("{{{}, {}}}, ", place_program, plans.add_buffers(choices));
    }
    std::string variant_rows;
    for (const auto& [program, module] : variants) variant_rows += fmt::format("{{{}, {}}}, ", program, module);
    std::string words;
    for (const std::string& word : plans.words()) words += cpp_string(word) + ", ";
    std::vector<std::string> arguments;
    for (const Argument* argument : interface_.numbered_arguments())
      arguments.push_back(cpp_identifier(argument->name.str()));
    std::vector<std::string> least_sizes;
    for (const ProblemEntry* size : interface_.sizes()) least_sizes.push_back(cpp_literal(size->least));
    std::size_t most_operands = 1;
    for (const Step& step : space_.kernel.steps) most_operands = std::max(most_operands, step.arguments.size());

    using fmt::arg;
    return fmt::format(
        fmt::runtime(table_form), arg("members", members), arg("arguments", fmt::join(arguments, ", ")),
        arg("sizes", least_sizes.size()), arg("buffers", std::ranges::count_if(space_.arguments, is_pointer)),
        arg("argument_count", arguments.size()), arg("kinds", interface_.kinds().size()),
        arg("steps", plans.most_steps()), arg("operands", most_operands), arg("least", fmt::join(least_sizes, ", ")),
        arg("row_count", rows.size()), arg("rows", fmt::join(std::views::values(rows), "")),
        arg("variants", variants.size()), arg("registers", plans.most_registers()),
        arg("coordinates", coordinates_of(space_).size()), arg("group_count", groups.size()),
        arg("groups", fmt::join(groups, "")), arg("kind_rows", kind_rows), arg("words", words),
        arg("has_scratch", std::ranges::count(space_.arguments, Role::scratch, &Argument::role) > 0),
        arg("zeroes", space_.on_empty_input == OnEmptyInput::zero), arg("variant_rows", variant_rows),
        arg("code", cpp_instructions(plans.code())));
  }

 private:
  std::string config_members(const std::vector<HeaderEntry>& entries) {
    std::string members;
    for (const Parameter& parameter : space_.parameters) {
      std::vector<Value> values;
      values.reserve(entries.size());
      for (const HeaderEntry& entry : entries) values.push_back(entry.variant.config.at(parameter.name));
      config_types_.push_back(cpp_type_for(values, "const char*"));
      members += fmt::format("  {} {};\n", config_types_.back(), cpp_identifier(parameter.name.str()));
    }
    return members;
  }

  std::string row_of(const HeaderEntry& entry, int kind, std::size_t variant) const {
    std::vector<std::string> sizes;
    for (const ProblemEntry* size : interface_.sizes()) sizes.push_back(cpp_literal(entry.problem.at(size->name)));
    std::vector<std::string> config;
    for (const Parameter& parameter : space_.parameters) {
      const Value& value = entry.variant.config.at(parameter.name);
      const std::string& type = config_types_[config.size()];
      config.push_back(cpp_literal(type == "const char*" ? Symbol(to_string(value))
                                   : type == "double"    ? to_real(value)
                                                         : value));
    }
    const Result* result = entry.result;
    const std::string problem = cpp_string(to_string(entry.problem));
    const std::string measurement =
        result == nullptr
            ? fmt::format("\"\", 0, {}, \"\", 0, 0", problem)
            : fmt::format("{}, {}, {}, \"{}\", {:.3f}, {:.1f}", cpp_string(result->subject.gpu.name),
                          result->subject.gpu.compute_capability, problem, name_of(result->subject.cache),
                          entry.variant.time_us, result->percent_of_ceiling(entry.variant.time_us).value_or(0));
    return fmt::format("      {{{}, {}, {{{}}}, {}, {},\n       {{{}}}}},\n", measurement,
                       entry.variant.valid_at_other_sizes, fmt::join(sizes, ", "), kind, variant,
                       fmt::join(config, ", "));
  }

  const Space& space_;
  const Interface& interface_;
  DeviceCode& code_;
  std::vector<std::string> config_types_;
};

}  // namespace

std::string tuning_table(const Space& space, const Interface& interface, const std::vector<HeaderEntry>& entries,
                         DeviceCode& code) {
  return TableWriter(space, interface, code).write(entries);
}

}  // namespace memtune
