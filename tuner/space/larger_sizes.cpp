#include "space/larger_sizes.h"

#include <algorithm>
#include <bit>

#include "space/size_walk.h"

namespace memtune {
namespace {

// Verifying passes over a problem's buffers some fifty times, which at these sizes takes a tenth of a second or less.
constexpr std::int64_t bytes_for_one_size = 128 * mebibyte;
constexpr std::int64_t bytes_for_all_sizes = gibibyte;

std::int64_t grown(std::int64_t tuned, std::int64_t factor, bool is_ragged) {
  tuned = std::max<std::int64_t>(tuned, 1);
  if (tuned > INT64_MAX / 2 / factor) return tuned;
  const std::int64_t wanted = tuned * factor;
  const auto unit =
      static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(std::max<std::int64_t>(wanted / 8, 1))));
  const std::int64_t round = wanted / unit * unit;
  return !is_ragged ? round : round - (round > 4 * ragged_shortfall ? ragged_shortfall : round - 1 > tuned ? 1 : -1);
}

// Even a large problem is doubled once, if the GPU holds that several times over.
std::int64_t byte_limit(const Workload& workload, std::int64_t usual_bytes) {
  // Sorting passes over an output some hundred times more.
  if (std::ranges::any_of(workload.buffers(), &Buffer::is_unordered)) usual_bytes /= 16;
  const std::int64_t wanted = std::max(usual_bytes, buffer_bytes(workload) * 9 / 4);
  return workload.gpu().memory_bytes > 0 ? std::min(wanted, workload.gpu().memory_bytes / 6) : wanted;
}

std::optional<Problem> with_one_size_grown(const Workload& workload, const std::vector<Expression>& conditions,
                                           const Growth& growth) {
  const bool is_alone = growth_directions(workload, false).size() == 1;
  const SizeWalk walk(workload, conditions, byte_limit(workload, is_alone ? bytes_for_all_sizes : bytes_for_one_size));
  const std::int64_t tuned = to_integer(workload.problem().at(growth.measure));
  for (const std::int64_t others : {37, 3}) {
    Problem problem = workload.problem();
    for (const Symbol leader : walk.leaders()) {
      if (leader != growth.measure && to_integer(problem.at(leader)) > others) walk.move(problem, leader, others);
    }
    walk.move(problem, growth.measure, grown(tuned, growth.factor, growth.is_ragged));
    // The side of a cube cannot afford to double.
    if (growth.factor == 2 && to_integer(problem.at(growth.measure)) == tuned)
      walk.move(problem, growth.measure, grown(tuned + tuned / 4, 1, growth.is_ragged));
    if (to_integer(problem.at(growth.measure)) > tuned) return problem;
  }
  return std::nullopt;
}

// The sizes take turns to double, as far as each can.
std::optional<Problem> with_all_sizes_grown(const Workload& workload, const std::vector<Expression>& conditions,
                                            const Growth& growth) {
  const SizeWalk walk(workload, conditions, byte_limit(workload, bytes_for_all_sizes));
  const auto elements_at = [&](const Problem& problem) {
    return to_integer(size_measures(workload.at(problem)).at(buffer_elements));
  };
  const std::int64_t tuned = elements_at(workload.problem());
  const auto is_enough = [&](const Problem& problem) { return elements_at(problem) / growth.factor >= tuned * 2 / 3; };
  Problem problem = workload.problem();
  for (std::int64_t factor = 2; factor <= growth.factor && !is_enough(problem); factor *= 2) {
    for (const Symbol leader : walk.leaders()) {
      Problem moved = problem;
      walk.move(moved, leader, grown(to_integer(workload.problem().at(leader)), factor, growth.is_ragged));
      const Value* ceiling = growth.ceilings.find(leader);
      const bool is_allowed = ceiling == nullptr || to_integer(moved.at(leader)) <= to_integer(*ceiling);
      if (is_allowed && !is_enough(problem) && elements_at(moved) > elements_at(problem)) problem = moved;
    }
  }
  return is_enough(problem) && elements_at(problem) > tuned ? std::optional(problem) : std::nullopt;
}

}  // namespace

bool is_past_narrow_indices(const Workload& workload) {
  return !workload.space().has_wide_indices && largest_buffer_elements(workload) > most_narrow_elements;
}

Bindings size_measures(const Workload& workload) {
  Bindings measures;
  for (const ProblemEntry& entry : workload.space().problem) {
    if (entry.is_size()) measures.set(entry.name, workload.problem().at(entry.name));
  }
  measures.set(buffer_elements, largest_buffer_elements(workload));
  return measures;
}

Expression elements_of(const Argument& buffer) {
  Expression elements = buffer.pitch.value_or(buffer.shape.back());
  for (const Expression& extent : std::span(buffer.shape).first(buffer.shape.size() - 1))
    elements = Expression(Op::multiply, {extent, elements});
  return elements;
}

std::vector<Symbol> growth_directions(const Workload& workload, bool with_total) {
  std::vector<Symbol> directions;
  for (const ProblemEntry& entry : workload.space().problem) {
    if (entry.is_size() && !has_fixed_sizes(workload)) directions.push_back(entry.name);
  }
  if (with_total && directions.size() > 1) directions.emplace_back(buffer_elements);
  return directions;
}

std::optional<Problem> larger_problem(const Workload& workload, const std::vector<Expression>& conditions,
                                      const Growth& growth) {
  return growth.measure == Symbol(buffer_elements) ? with_all_sizes_grown(workload, conditions, growth)
                                                   : with_one_size_grown(workload, conditions, growth);
}

std::int64_t affordable_factor(const Workload& workload, Symbol measure, std::int64_t least, std::int64_t wanted) {
  while (wanted > least && !larger_problem(workload, {}, {measure, wanted})) wanted /= 2;
  return std::max(wanted, least);
}

}  // namespace memtune
