#include "header/table.h"

#include <algorithm>
#include <limits>
#include <ranges>

#include "header/plans.h"
#include "header/size_bounds.h"
#include "results/gpu_models.h"

namespace memtune {
namespace {

// What decides which calls an entry is for: its kind, compute capability, GPU's name and, where two models share that
// name, its multiprocessors and L2. A general entry has only the first, and then its turn: the fallbacks in their
// order, and last the baseline.
using Audience = std::tuple<int, int, std::string, std::int64_t, std::int64_t, int>;

Audience audience_of(const HeaderEntry& entry, int kind, const GpuLabels& labels) {
  if (entry.result == nullptr || entry.fallback_turn)
    return {kind, 0, "", 0, 0, entry.fallback_turn.value_or(std::numeric_limits<int>::max())};
  const Gpu& gpu = entry.result->subject.gpu;
  const bool is_shared = labels.of(gpu) != gpu.name;
  return {kind, gpu.compute_capability, gpu.name, is_shared ? gpu.multiprocessors : 0, is_shared ? gpu.l2_bytes : 0, 0};
}

enum class Tier { model, architecture, general };

// The runtime's Groups for rows in the order of their audiences. Models come before architectures, and those before
// the general entries.
std::vector<TuningTable::Group> groups_of(const std::vector<Audience>& audiences) {
  std::vector<TuningTable::Group> groups;
  for (const Tier tier : {Tier::model, Tier::architecture, Tier::general}) {
    const auto group_of = [&](const Audience& audience) {
      return tier != Tier::architecture ? audience
                                        : Audience(std::get<0>(audience), std::get<1>(audience), "", 0, 0, 0);
    };
    for (auto begin = audiences.begin(), end = begin; begin != audiences.end(); begin = end) {
      end = std::find_if(begin, audiences.end(),
                         [&](const Audience& each) { return group_of(each) != group_of(*begin); });
      const auto& [kind, compute_capability, gpu, multiprocessors, l2_bytes, turn] = group_of(*begin);
      if ((compute_capability == 0) != (tier == Tier::general)) continue;
      groups.push_back({kind, compute_capability, tier == Tier::model ? std::optional(gpu) : std::nullopt,
                        multiprocessors, l2_bytes, static_cast<std::size_t>(begin - audiences.begin()),
                        static_cast<std::size_t>(end - audiences.begin())});
    }
  }
  return groups;
}

}  // namespace

TuningTable tuning_table(const Space& space, const Interface& interface, const std::vector<HeaderEntry>& entries,
                         DeviceCode& code) {
  TuningTable table;
  std::multimap<Audience, TuningTable::Row> rows;
  GpuLabels labels;
  for (const HeaderEntry& entry : entries) {
    if (entry.result != nullptr) labels.add(entry.result->subject.gpu);
  }
  Plans plans(space, interface);
  std::map<std::pair<std::size_t, std::size_t>, std::size_t> numbers;  // of the variants, by program and module
  std::map<std::tuple<const Workload*, Steps, std::string, std::string>, std::size_t> written;
  std::set<std::pair<int, std::size_t>> general_at_any_size;
  for (const HeaderEntry& entry : entries) {
    const Steps steps = entry.result != nullptr ? Steps::as_tuned : Steps::any;
    const std::vector<Expression> bounds = size_bounds(space, entry);
    const auto [variant, is_unwritten] = written.try_emplace(
        {entry.workload.get(), steps, entry.variant.code.compiler, to_string(Expression(Op::list, bounds))});
    if (is_unwritten) {
      const Config& config = entry.variant.config;
      std::vector<Expression> conditions = validity_conditions_on_any_gpu(*entry.workload, config, steps);
      conditions.insert(conditions.end(), bounds.begin(), bounds.end());
      auto [program, build] = plans.add_variant(*entry.workload, config, steps, conditions);
      const auto [same, is_new] =
          numbers.try_emplace({program, code.add(std::move(build), entry)}, table.variants.size());
      if (is_new) table.variants.push_back({program, same->first.second});
      variant->second = same->second;
    }
    code.note_use(table.variants[variant->second].module, entry);
    const int kind = interface.kind_of(entry.problem);
    const bool is_repeat = entry.result == nullptr && entry.variant.valid_at_other_sizes &&
                           !general_at_any_size.emplace(kind, variant->second).second;
    if (!is_repeat) rows.emplace(audience_of(entry, kind, labels), TuningTable::Row{&entry, kind, variant->second});
  }
  const auto audiences = std::views::keys(rows);
  table.groups = groups_of({audiences.begin(), audiences.end()});
  std::ranges::copy(std::views::values(rows), std::back_inserter(table.rows));
  for (const Bindings& choices : interface.kinds())
    table.kinds.push_back({plans.add_place(choices), plans.add_buffers(choices)});
  table.code = plans.code();
  table.words = plans.words();
  table.most_registers = plans.most_registers();
  table.most_steps = plans.most_steps();
  table.room = plans.room();
  for (const Step& step : space.kernel.steps)
    table.most_operands = std::max(table.most_operands, step.arguments.size());
  return table;
}

}  // namespace memtune
