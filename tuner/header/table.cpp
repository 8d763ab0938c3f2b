#include "header/table.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <ranges>

#include "base/names.h"
#include "header/cpp_text.h"
#include "header/plans.h"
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

// plan.launch takes the kernel, grid, block, shared bytes, whether it is dependent, and the arguments.

{variant_plans}struct Tuning {{
  static constexpr std::size_t size_count = {sizes};
  static constexpr std::size_t buffer_count = {buffers};
  static constexpr std::size_t argument_count = {argument_count};
  static constexpr int kind_count = {kinds};
  static constexpr std::size_t variant_count = {variants};
  static constexpr std::size_t symbol_count = {symbols};
  static constexpr bool zeroes_on_empty_input = {zeroes};
  using Place = std::array<float, {coordinates}>;
  using Sizes = TableSizes;
  using Plan = TablePlan;
  using Entry = TableEntry<Config, size_count>;
  static constexpr Sizes least_sizes{{{least}}};

  // GPU, compute capability, problem, cache mode, microseconds, percent of the ceiling, whether it serves other sizes,
  // sizes, kind, variant, config.
  static constexpr std::array<Entry, {row_count}> entries{{{{
{rows}  }}}};

  // Kind, compute capability, GPU, and the range of entries, in the order in which they are tried.
  static constexpr std::array<Group, {group_count}> groups{{{{
{groups}  }}}};

  // The coordinates by which problems are near each other.
  [[gnu::flatten]] static void locate(int kind, [[maybe_unused]] const Sizes& sizes, [[maybe_unused]] Place& place) {{
    switch (kind) {{
{place_cases}    }}
  }}

  [[gnu::flatten]] static void plan_buffers(int kind, [[maybe_unused]] const Sizes& sizes, [[maybe_unused]] const Gpu& gpu, Plan& plan) {{
    switch (kind) {{
{buffer_cases}    }}
  }}

  static constexpr std::array<void (*)(const Sizes&, const Gpu&, Plan&), variant_count> plans{{{plan_names}}};
}};
)";

std::string switch_case(std::size_t number, const std::string& body) {
  return fmt::format("      case {}: {{\n      {}  return;\n      }}\n", number,
                     boost::replace_all_copy(body, "\n", "\n      "));
}

// What decides which calls an entry is for: its kind, compute capability and GPU. A general entry has neither of the
// last.
using Audience = std::tuple<int, int, std::string>;

Audience audience_of(const HeaderEntry& entry, int kind) {
  if (entry.result == nullptr) return {kind, 0, ""};
  return {kind, entry.result->subject.gpu.compute_capability, entry.result->subject.gpu.name};
}

enum class Tier { model, architecture, general };

// The runtime's Groups for rows in the order of their audiences. Models come before architectures, and those before
// the general entries.
std::vector<std::string> group_rows(const std::vector<Audience>& audiences) {
  std::vector<std::string> rows;
  for (const Tier tier : {Tier::model, Tier::architecture, Tier::general}) {
    const auto group_of = [&](const Audience& audience) {
      const auto& [kind, compute_capability, gpu] = audience;
      return Audience(kind, compute_capability, tier == Tier::model ? gpu : "");
    };
    for (auto begin = audiences.begin(), end = begin; begin != audiences.end(); begin = end) {
      end = std::find_if(begin, audiences.end(),
                         [&](const Audience& each) { return group_of(each) != group_of(*begin); });
      const auto& [kind, compute_capability, gpu] = *begin;
      if ((compute_capability == 0) != (tier == Tier::general)) continue;
      rows.push_back(fmt::format("      {{{}, {}, {}, {}, {}}},\n", kind, compute_capability,
                                 tier == Tier::model ? cpp_string(gpu) : "nullptr", begin - audiences.begin(),
                                 end - audiences.begin()));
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
    std::map<std::string, std::size_t> variants;
    std::map<std::pair<const Workload*, Steps>, std::size_t> written;
    std::set<std::pair<int, std::size_t>> general_at_any_size;
    std::string variant_plans;
    std::vector<std::string> plan_names;
    std::size_t most_steps = 0;
    for (const HeaderEntry& entry : entries) {
      const Steps steps = entry.result != nullptr ? Steps::as_tuned : Steps::any;
      const auto [variant, is_unwritten] = written.try_emplace({entry.workload.get(), steps});
      if (is_unwritten) {
        const VariantPlan plan = variant_plan(*entry.workload, entry.variant.config, steps, interface_, code_);
        const auto [same_plan, is_new] = variants.try_emplace(plan.text, variants.size());
        variant->second = same_plan->second;
        if (is_new) {
          variant_plans += fmt::format(
              "{}[[gnu::flatten]] inline void plan_{}([[maybe_unused]] const TableSizes& sizes, "
              "[[maybe_unused]] const Gpu& gpu, TablePlan& plan) {{\n{}}}\n\n",
              cpp_comment(to_string(entry.variant.config)), variant->second, plan.text);
          plan_names.push_back(fmt::format("plan_{}", variant->second));
        }
        most_steps = std::max(most_steps, plan.steps);
      }
      const int kind = interface_.kind_of(entry.problem);
      const bool is_repeat = entry.result == nullptr && entry.variant.valid_at_other_sizes &&
                             !general_at_any_size.emplace(kind, variant->second).second;
      if (!is_repeat) rows.emplace(audience_of(entry, kind), row_of(entry, kind, variant->second));
    }
    const auto audiences = std::views::keys(rows);
    const std::vector<std::string> groups = group_rows({audiences.begin(), audiences.end()});
    std::string place_cases;
    std::string buffer_cases;
    for (std::size_t kind = 0; kind < interface_.kinds().size(); ++kind) {
      place_cases += switch_case(kind, place_plan(space_, interface_, interface_.kinds()[kind]));
      buffer_cases += switch_case(kind, buffer_plan(space_, interface_, interface_.kinds()[kind]));
    }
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
        arg("argument_count", arguments.size()), arg("kinds", interface_.kinds().size()), arg("steps", most_steps),
        arg("operands", most_operands), arg("least", fmt::join(least_sizes, ", ")), arg("row_count", rows.size()),
        arg("rows", fmt::join(std::views::values(rows), "")), arg("variants", variants.size()),
        arg("symbols", code_.symbol_count()), arg("coordinates", coordinates_of(space_).size()),
        arg("group_count", groups.size()), arg("groups", fmt::join(groups, "")), arg("place_cases", place_cases),
        arg("buffer_cases", buffer_cases), arg("zeroes", space_.on_empty_input == OnEmptyInput::zero),
        arg("variant_plans", variant_plans), arg("plan_names", fmt::join(plan_names, ", ")));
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
