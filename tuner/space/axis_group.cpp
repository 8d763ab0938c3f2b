#include "space/axis_group.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <set>
#include <string>

#include "base/error.h"

namespace memtune {
namespace {

// Together these keep a listing under about 100 MB and a few seconds.
constexpr std::size_t max_edges = 1 << 20;
constexpr std::size_t max_junction_bytes = 32 << 20;
constexpr std::int64_t max_listing_steps = 30'000'000;
constexpr std::int64_t evaluation_steps = 5;
constexpr double max_remembered_answers = 1 << 18;
constexpr int estimate_probes = 2000;
constexpr int max_probes = 100'000;

double combinations(const std::vector<Axis>& axes, const std::vector<std::size_t>& chosen) {
  double product = 1;
  for (const std::size_t axis : chosen) product *= static_cast<double>(axes[axis].values.size());
  return product;
}

// The largest parts of `expression` that have a value once `assigned` do: of a * b * c <= 64 and {a, b}, a * b.
void add_known_parts(const Expression& expression, const std::set<Symbol>& assigned, std::vector<Expression>& parts) {
  const std::set<Symbol> names = names_in(expression);
  if (names.empty()) return;
  if (!is_list(expression) && std::ranges::includes(assigned, names)) return parts.push_back(expression.from({}));
  if (expression.op() != Op::comprehension) {
    for (const Expression& operand : expression.operands()) add_known_parts(operand, assigned, parts);
    return;
  }
  for (const Symbol name : names) {
    if (assigned.contains(name)) parts.push_back(Expression::named(name));
  }
}

// Bytes that differ wherever the values of `parts` do.
std::string state_of(const std::vector<Expression>& parts, const Bindings& scope) {
  std::string state;
  for (const Expression& part : parts) {
    try {
      const Value value = evaluate(part, scope);
      const auto bits = std::visit([](auto held) { return std::bit_cast<std::array<char, 8>>(held); }, value);
      state.append(1, static_cast<char>(value.index())).append(bits.data(), bits.size());
    } catch (const Error&) {
      state += '!';
    }
  }
  return state;
}

}  // namespace

struct AxisGroup::Walk {
  Variant variant;
  Bindings scope;
  std::vector<Junction> junctions;
  std::vector<Edge> open_runs;
  std::size_t junction_bytes = 0;
  std::int64_t steps_left = max_listing_steps;
};

AxisGroup::AxisGroup(std::vector<Axis> all_axes, std::vector<std::size_t> members,
                     std::vector<AxisConstraint> constraints)
    : axes_(std::move(all_axes)), checks_(members.size()) {
  if (constraints.empty()) order_ = std::move(members);
  plan_walk(std::move(constraints));
  Walk walk{Variant(axes_.size())};
  for (std::size_t level = 0; level < order_.size(); ++level) walk.junctions.push_back(junction_at(level));
  root_ = endings_from(0, false, walk);
  size_ = root_.count;
  // Past 2^53 a double no longer counts exactly.
  listed_ = walk.steps_left >= 0 && size_ <= 0x1p53;
  if (!listed_) edges_ = std::vector<Edge>();
  if (walk.steps_left >= 0) return;
  Random random;
  double total = 0;
  int probes = 0;
  for (; probes < (total > 0 ? estimate_probes : max_probes); ++probes) total += probe(random, walk.variant);
  size_ = std::max(size_, std::ceil(total / probes));
}

AxisGroup::AxisGroup(std::size_t axis_count, std::vector<Variant> variants) : order_(axis_count) {
  std::iota(order_.begin(), order_.end(), 0);
  std::ranges::sort(variants);
  if (!variants.empty()) root_ = endings_of(variants, 0);
  size_ = root_.count;
}

// The constraint that is cheapest to complete comes next, so that the walk prunes early.
void AxisGroup::plan_walk(std::vector<AxisConstraint> constraints) {
  const auto unassigned = [&](const AxisConstraint& constraint) {
    std::vector<std::size_t> left = constraint.axes;
    std::erase_if(left, [&](std::size_t axis) { return std::ranges::count(order_, axis) > 0; });
    return left;
  };
  while (!constraints.empty()) {
    const auto next = std::ranges::min_element(
        constraints, {}, [&](const AxisConstraint& constraint) { return combinations(axes_, unassigned(constraint)); });
    for (const std::size_t axis : unassigned(*next)) {
      order_.push_back(axis);
      std::erase_if(constraints, [&](const AxisConstraint& constraint) {
        if (!unassigned(constraint).empty()) return false;
        const double answers = combinations(axes_, constraint.axes);
        const auto remembered = answers <= max_remembered_answers ? static_cast<std::size_t>(answers) : 0;
        checks_[order_.size() - 1].push_back({constraint, std::vector<Truth>(remembered)});
        return true;
      });
    }
  }
}

AxisGroup::Junction AxisGroup::junction_at(std::size_t level) const {
  std::set<Symbol> assigned;
  for (const std::size_t axis : std::span(order_).first(level)) assigned.insert(axes_[axis].name);
  Junction junction;
  for (const std::vector<Check>& checks : std::span(checks_).subspan(level)) {
    for (const Check& check : checks) add_known_parts(check.constraint.expression, assigned, junction.parts);
  }
  // Constraints have much in common, such as the condition of their case, and each part is evaluated at every visit.
  std::set<std::string> distinct;
  std::erase_if(junction.parts, [&](const Expression& part) { return !distinct.insert(to_string(part)).second; });
  // If every axis so far is still needed as it is, no two beginnings are alike.
  for (const Expression& part : junction.parts) {
    if (part.op() == Op::name) assigned.erase(part.symbol());
  }
  // And a few endings cost less to walk again than to look up.
  junction.merges =
      !assigned.empty() && combinations(axes_, {order_.begin() + std::ptrdiff_t(level), order_.end()}) > 8;
  return junction;
}

bool AxisGroup::holds(const Check& check, const Variant& variant) const {
  for (const std::size_t axis : check.constraint.axes) {
    check.scope.set(axes_[axis].name, axes_[axis].values[variant[axis]]);
  }
  return is_true(evaluate(check.constraint.expression, check.scope));
}

AxisGroup::Truth AxisGroup::truth_of(const Check& check, const Variant& variant) const {
  Truth unremembered = Truth::unknown;
  std::size_t index = 0;
  for (const std::size_t axis : check.constraint.axes) index = index * axes_[axis].values.size() + variant[axis];
  Truth& answer = check.answers.empty() ? unremembered : check.answers[index];
  if (answer != Truth::unknown) return answer;
  try {
    return answer = holds(check, variant) ? Truth::holds : Truth::fails;
  } catch (const Error&) {
    return answer = Truth::raises;
  }
}

// An error such as a division by zero counts only if no other constraint rules the combination out, as `x > 0` does
// for `n % x == 0`. So it is noted in `raised`, and thrown at the last level.
bool AxisGroup::passes(std::size_t level, const Variant& variant, bool& raised) const {
  for (const Check& check : checks_[level]) {
    const Truth truth = truth_of(check, variant);
    if (truth == Truth::fails) return false;
    raised = raised || truth == Truth::raises;
  }
  if (raised && level + 1 == order_.size()) {
    for (const std::vector<Check>& checks : checks_) {
      for (const Check& check : checks) holds(check, variant);
    }
  }
  return true;
}

AxisGroup::Endings AxisGroup::add_run(std::span<Edge> run) {
  Endings endings{static_cast<std::uint32_t>(edges_.size()), static_cast<std::uint32_t>(run.size())};
  for (Edge& edge : run) edge.before = std::exchange(endings.count, endings.count + edge.rest.count);
  edges_.insert(edges_.end(), run.begin(), run.end());
  return endings;
}

AxisGroup::Endings AxisGroup::endings_from(std::size_t level, bool raised, Walk& walk) {
  if (level == order_.size()) return {.count = 1};
  Junction& junction = walk.junctions[level];
  std::string state;
  if (junction.merges) {
    walk.steps_left -= evaluation_steps * (1 + std::ssize(junction.parts));
    state = state_of(junction.parts, walk.scope) + (raised ? '!' : ' ');
    if (const auto found = junction.seen.find(state); found != junction.seen.end()) return found->second;
  }
  const Axis& axis = axes_[order_[level]];
  const auto is_evaluated = [](const Check& check) { return check.answers.empty(); };
  const std::int64_t steps_a_value = 1 + evaluation_steps * std::ranges::count_if(checks_[level], is_evaluated);
  const std::size_t run_start = walk.open_runs.size();
  for (std::size_t value = 0; value < axis.values.size() && (walk.steps_left -= steps_a_value) >= 0; ++value) {
    walk.variant[order_[level]] = value;
    bool raised_here = raised;
    if (!passes(level, walk.variant, raised_here)) continue;
    walk.scope.set(axis.name, axis.values[value]);
    const Endings rest = endings_from(level + 1, raised_here, walk);
    if (rest.count > 0) walk.open_runs.push_back({static_cast<std::uint16_t>(value), 0, rest});
  }
  const Endings endings = add_run(std::span(walk.open_runs).subspan(run_start));
  walk.open_runs.resize(run_start);
  if (edges_.size() > max_edges) walk.steps_left = -1;
  if (junction.merges && walk.junction_bytes < max_junction_bytes) {
    walk.junction_bytes += state.size() + 96;
    junction.seen.emplace(std::move(state), endings);
  }
  return endings;
}

AxisGroup::Endings AxisGroup::endings_of(std::span<const Variant> sorted, std::size_t level) {
  if (level == order_.size()) return {.count = 1};
  std::vector<Edge> run;
  while (!sorted.empty()) {
    const std::uint16_t value = sorted[0][level];
    const auto end = std::ranges::find_if(sorted, [&](const Variant& other) { return other[level] != value; });
    run.push_back({value, 0, endings_of({sorted.begin(), end}, level + 1)});
    sorted = {end, sorted.end()};
  }
  return add_run(run);
}

// One random walk that takes only values that pass. The product of the choices it had is an unbiased estimate of the
// group's size (Knuth's estimator), and 0 at a dead end.
double AxisGroup::probe(Random& random, Variant& variant) const {
  double paths = 1;
  bool raised = false;
  std::vector<std::uint16_t> allowed;
  for (std::size_t level = 0; level < order_.size(); ++level) {
    const std::size_t axis = order_[level];
    allowed.clear();
    for (std::size_t value = 0; value < axes_[axis].values.size(); ++value) {
      variant[axis] = value;
      bool raised_here = raised;
      if (passes(level, variant, raised_here)) allowed.push_back(value);
    }
    if (allowed.empty()) return 0;
    paths *= static_cast<double>(allowed.size());
    variant[axis] = allowed[random() % allowed.size()];
    passes(level, variant, raised);
  }
  return paths;
}

void AxisGroup::write_row(std::uint64_t row, Variant& variant) const {
  auto position = static_cast<double>(row);
  Endings endings = root_;
  for (const std::size_t axis : order_) {
    const Edge& edge = *std::prev(std::ranges::upper_bound(run_of(endings), position, {}, &Edge::before));
    variant[axis] = edge.value;
    position -= edge.before;
    endings = edge.rest;
  }
}

bool AxisGroup::contains(const Variant& variant) const {
  if (!listed_) {
    bool raised = false;
    for (std::size_t level = 0; level < order_.size(); ++level) {
      if (!passes(level, variant, raised)) return false;
    }
    return true;
  }
  Endings endings = root_;
  for (const std::size_t axis : order_) {
    const auto run = run_of(endings);
    const auto edge = std::ranges::lower_bound(run, variant[axis], {}, &Edge::value);
    if (edge == run.end() || edge->value != variant[axis]) return false;
    endings = edge->rest;
  }
  return true;
}

bool AxisGroup::sample(Random& random, Variant& variant) const {
  if (listed_) {
    write_row(random() % static_cast<std::uint64_t>(size_), variant);
    return true;
  }
  for (int attempt = 0; attempt < max_probes; ++attempt) {
    if (probe(random, variant) > 0) return true;
  }
  return false;
}

}  // namespace memtune
