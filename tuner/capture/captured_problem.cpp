#include "capture/captured_problem.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "init/name_hints.h"

namespace memtune {
namespace {

// A struct may hold hundreds of integers, and each entry is a flag and a part of a result's name.
constexpr std::size_t most_held_numbers = 12;

// A header's caller chooses any scalar that is no entry. A radius or an offset must be one even if nothing is seen to
// follow it, since the launch, the counts and the winner may be right for this value alone.
bool must_be_held(const LaunchNumber& number, std::int64_t value, const CapturedKernel& kernel) {
  const bool fits_an_entry =
      number.type != ElementType::boolean && value >= INT32_MIN && (value >= 0 || is_signed(number.type));
  return number.is_steady && fits_an_entry && !sounds_like(number.name, "seed") &&
         kernel.code.may_load(number.parameter, number.at);
}

std::set<Symbol> names_in_launch(const LaunchPlan& plan) {
  std::set<Symbol> names = names_in(plan.shared_bytes);
  for (const auto& extents : {plan.grid, plan.block}) {
    for (const Expression& extent : extents) names.merge(names_in(extent));
  }
  return names;
}

std::vector<std::pair<std::string, std::string>> equal_sizes_among(std::span<const CapturedEntry> entries) {
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const CapturedEntry& entry : entries) {
    const auto first = std::ranges::find_if(
        entries, [&](const CapturedEntry& other) { return other.is_followed && other.values == entry.values; });
    if (first != entries.end() && first->name != entry.name) pairs.emplace_back(first->name, entry.name);
  }
  return pairs;
}

// All that a space states once for every problem.
std::string fixed_part_of(const CapturedCall& call) {
  const RecordedLaunch& launch = *call.launch;
  std::string text = fmt::format("{} {} {} {} {}", launch.shape.symbol, launch.shape.block, launch.shape.shared_bytes,
                                 launch.is_cooperative, launch.cluster);
  for (const RecordedTensorMap& map : launch.tensor_maps)
    text += fmt::format("{} {} {}", map.extents, map.stride_bytes, map.box);
  for (std::size_t position = 0; position < call.parameters.size(); ++position) {
    for (const CapturedValue& value : call.parameters[position].values) {
      const auto start = launch.shape.parameters[position].begin() + value.at;
      // A problem entry cannot hold a real number, nor one past 63 bits.
      const bool is_fixed = value.kind == CapturedValue::Kind::scalar &&
                            (is_float(value.lane()) || value.lane() == ElementType::boolean ||
                             (size_of(value.lane()) == 8 && start[7] > 127));
      text += fmt::format("\n{} {} {} {}", value.name, value.buffer, value.offset,
                          ParameterBytes(start, start + (is_fixed ? value.bytes() : 0)));
    }
  }
  for (const CapturedBuffer& buffer : call.buffers) {
    text += fmt::format("\n{} {} {} {} {} {} {}", buffer.name, buffer.elements.name, name_of(buffer.role),
                        int{buffer.has_answer} + int{buffer.is_unordered}, buffer.slices.size(), buffer.random_range,
                        buffer.texture != nullptr ? buffer.texture->shape : std::vector<std::int64_t>());
  }
  return text;
}

}  // namespace

bool CapturedEntry::is_constant() const { return std::ranges::count(values, values[0]) == std::ssize(values); }

bool CapturedProblem::has_entry(const std::string& name) const {
  return std::ranges::count(entries, name, &CapturedEntry::name) > 0;
}

std::string CapturedProblem::data_folder() const {
  std::vector<std::string> varying;
  for (const CapturedEntry& entry : entries) {
    if (!entry.is_constant()) varying.push_back("{" + entry.name + "}");
  }
  return varying.empty() ? "data" : fmt::format("data/{}", fmt::join(varying, "_"));
}

CapturedProblem captured_problem(const CapturedKernel& kernel, std::span<const CapturedCall> calls,
                                 const SizeRelations& sizes, const LaunchPlan& plan) {
  CapturedProblem problem;
  std::vector<CapturedEntry> own;  // which are no argument of the kernel
  for (const auto& [name, values] : plan.entries) own.push_back({name, values});
  std::set<Symbol> followed = names_in_launch(plan);
  for (std::size_t i = 0; i < calls[0].buffers.size(); ++i) {
    const CapturedBuffer& buffer = calls[0].buffers[i];
    CapturedEntry counts{sizes.unused_name(buffer.name + "_count", kernel)};
    for (const CapturedCall& call : calls) counts.values.push_back(call.buffers[i].count());
    const bool is_fixed = buffer.kind == CapturedBuffer::Kind::variable || buffer.kind == CapturedBuffer::Kind::texture;
    std::optional<Expression> count = is_fixed ? std::nullopt : sizes.simplest(counts.values);
    if (!count && !counts.is_constant()) {
      const auto same = std::ranges::find(own, counts.values, &CapturedEntry::values);
      count = Expression::named(same != own.end() ? same->name : own.emplace_back(counts).name);
    }
    followed.merge(names_in(problem.counts.emplace_back(count.value_or(Expression(counts.values[0])))));
  }
  for (const LaunchNumber& number : sizes.numbers()) {
    CapturedEntry entry{number.name, {}, followed.contains(number.name)};
    for (const CapturedCall& call : calls) entry.values.push_back(number.value_in(call.launch->shape));
    const bool is_held = problem.entries.size() < most_held_numbers && must_be_held(number, entry.values[0], kernel);
    if (entry.is_followed || !entry.is_constant() || is_held) problem.entries.push_back(std::move(entry));
  }
  problem.equal_sizes = equal_sizes_among(problem.entries);
  problem.entries.insert(problem.entries.end(), own.begin(), own.end());
  return problem;
}

bool are_alike(const CapturedCall& a, const CapturedCall& b) { return fixed_part_of(a) == fixed_part_of(b); }

}  // namespace memtune
