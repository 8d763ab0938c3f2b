#include "capture/launch_plan.h"

#include <algorithm>

#include "init/name_hints.h"

namespace memtune {
namespace {

// Past this, dynamic shared memory that divides among the threads more likely does so by chance.
constexpr std::int64_t most_shared_bytes_per_thread = 64;

Expression times(const Expression& a, const Expression& b) {
  const auto is_one = [](const Expression& factor) {
    return factor.op() == Op::literal && to_integer(factor.literal()) == 1;
  };
  return is_one(a) ? b : is_one(b) ? a : substitute({Op::multiply, {a, b}}, Bindings());
}

PlannedParameter parameter_with(std::string name, std::int64_t own, std::vector<std::int64_t> others) {
  PlannedParameter parameter{std::move(name), own};
  others.push_back(own);
  for (const std::int64_t value : others) parameter.values.emplace(value, std::to_string(value));
  return parameter;
}

class LaunchPlanner {
 public:
  LaunchPlanner(const CapturedKernel& kernel, std::span<const CapturedCall> calls, const SizeRelations& sizes,
                const Gpu& gpu)
      : kernel_(kernel), calls_(calls), shape_(calls[0].launch->shape), sizes_(sizes), gpu_(gpu) {}

  LaunchPlan plan(bool grid_follows_block) {
    for (const SourceKnob& knob : kernel_.knobs) {
      std::vector<std::int64_t> others{2 * knob.value, 4 * knob.value};
      for (std::int64_t value = knob.value; value % 2 == 0 && 2 * value >= knob.value;) others.push_back(value /= 2);
      plan_.parameters.push_back(parameter_with(knob.name, knob.value, others));
    }
    // A launch site names the kernel's parameters, and a space its problem entries.
    std::map<std::string, std::string> entry_of;
    for (const LaunchNumber& number : sizes_.numbers()) entry_of.emplace(number.source_name, number.name);
    for (const LaunchSite& site : kernel_.sites) sites_.emplace_back(site).rename(entry_of);
    for (int axis = 0; axis < 3; ++axis) plan_.block[axis] = block_extent(axis);
    const Expression threads = times(times(plan_.block[0], plan_.block[1]), plan_.block[2]);
    Bindings block_values;
    for (PlannedParameter& parameter : plan_.parameters) {
      parameter.shapes_block = names_in(threads).contains(parameter.name);
      if (parameter.shapes_block) block_values.set(parameter.name, parameter.own);
    }
    Config largest;
    for (const PlannedParameter& parameter : plan_.parameters)
      largest.set(parameter.name, parameter.values.rbegin()->first);
    if (const Expression most = substitute(threads, largest);
        most.op() != Op::literal || to_integer(most.literal()) > max_threads_per_block)
      plan_.constraints.push_back({Op::less_equal, {threads, Expression(max_threads_per_block)}});
    for (int axis = 0; axis < 3; ++axis)
      plan_.grid[axis] = substitute(grid_extent(axis), grid_follows_block ? Bindings() : block_values);
    plan_.shared_bytes = shared_bytes(threads);
    return std::move(plan_);
  }

 private:
  bool names_parameter(const Expression& expression) const {
    return std::ranges::any_of(plan_.parameters,
                               [&](const PlannedParameter& each) { return names_in(expression).contains(each.name); });
  }

  // In every call.
  bool comes_to(const std::optional<Expression>& expression, std::int64_t value) const {
    return expression && std::ranges::all_of(sizes_.scopes(), [&](const Bindings& scope) {
             const Expression folded = substitute(*expression, scope.with(plan_.baseline()));
             return folded.op() == Op::literal && same_value(folded.literal(), value);
           });
  }

  Expression block_extent(int axis) {
    const std::int64_t own = shape_.block[axis];
    for (const LaunchSite& site : sites_) {
      if (comes_to(site.block[axis], own) && names_parameter(*site.block[axis])) return *site.block[axis];
    }
    if (own == 1 && (axis > 0 || shape_.grid[0] == 1 || !kernel_.code.reads("ntid", 0))) return Expression(own);
    const auto likeness = [&](const SourceKnob& knob) {
      const auto its_axis = axis_in(knob.name);
      // Code that asks for its block's extent has no need of a constant for it.
      const bool may_be_block = sounds_like_threads(knob.name) || !kernel_.code.reads("ntid", axis);
      return knob.value != own || !may_be_block ? 0
                                                : 2 + 4 * int{sounds_like_threads(knob.name)} +
                                                      (!its_axis          ? 0
                                                       : its_axis == axis ? 1
                                                                          : -1);
    };
    if (const auto knob = std::ranges::max_element(kernel_.knobs, {}, likeness);
        knob != kernel_.knobs.end() && likeness(*knob) > 0)
      return Expression::named(knob->name);
    if (!kernel_.code.reads("ntid", axis)) return Expression(own);
    const bool is_flat = shape_.block[1] * shape_.block[2] == 1;
    const std::string name = sizes_.unused_name(is_flat ? "threads" : fmt::format("threads_{}", "xyz"[axis]), kernel_);
    plan_.parameters.push_back(parameter_with(name, own,
                                              is_flat     ? std::vector<std::int64_t>{32, 64, 128, 256, 512, 1024}
                                              : axis == 0 ? std::vector<std::int64_t>{8, 16, 32, 64, 128}
                                                          : std::vector<std::int64_t>{1, 2, 4, 8, 16, 32}));
    return Expression::named(name);
  }

  std::optional<Expression> grid_from_sites(int axis) const {
    const Expression& block = plan_.block[axis];
    const bool is_block_own =
        block.op() == Op::name && std::ranges::count(kernel_.knobs, block.symbol().str(), &SourceKnob::name) == 0;
    for (const LaunchSite& site : sites_) {
      if (!site.grid[axis] || site.grid[axis]->op() == Op::literal ||
          !sizes_.is_grid(*site.grid[axis], axis, plan_.baseline()))
        continue;
      if (names_parameter(*site.grid[axis]) && !is_block_own) return site.grid[axis];
      if (auto following = following_block(*site.grid[axis], shape_.block[axis], block)) return following;
      if (site.grid[axis]->op() == Op::name) return site.grid[axis];
    }
    return std::nullopt;
  }

  // What a block may cover along that axis, the likeliest first.
  std::vector<Expression> divisors(int axis) const {
    const Expression& block = plan_.block[axis];
    std::vector<Expression> all{block};
    for (const SourceKnob& knob : kernel_.knobs) all.push_back(Expression::named(knob.name));
    for (const SourceKnob& knob : kernel_.knobs) all.push_back(times(block, Expression::named(knob.name)));
    all.emplace_back(std::int64_t{1});
    if (axis == 0) all.push_back(times(times(block, plan_.block[1]), plan_.block[2]));
    for (const std::int64_t each : {2, 4, 8, 16}) all.push_back(times(block, Expression(each)));
    return all;
  }

  Expression grid_extent(int axis) {
    std::vector<std::int64_t> blocks;
    for (const CapturedCall& call : calls_) blocks.push_back(call.launch->shape.grid[axis]);
    const bool is_constant = std::ranges::count(blocks, blocks[0]) == std::ssize(blocks);
    if (!kernel_.code.reads("ctaid", axis) && is_constant) return Expression(blocks[0]);
    const Expression& block = plan_.block[axis];
    const bool is_single = is_constant && blocks[0] == 1 && block.op() == Op::literal;
    if (auto written = is_single && axis > 0 ? std::nullopt : grid_from_sites(axis)) return *written;
    if (is_single) return Expression(blocks[0]);
    // A kernel that strides by its grid runs with any number of blocks, so only the plainest relation is believed.
    const bool strides = kernel_.code.reads("nctaid", axis);
    const std::vector<Expression> all = divisors(axis);
    if (auto covering = sizes_.covering_grid(axis, std::span(all).first(strides ? 1 : all.size()), plan_.baseline()))
      return *covering;
    if (strides && is_constant && axis == 0 && shape_.grid[1] * shape_.grid[2] == 1) {
      PlannedParameter& parameter =
          plan_.parameters.emplace_back(parameter_with(sizes_.unused_name("blocks", kernel_), blocks[0], {}));
      for (const std::int64_t each : {1, 2, 4, 8, 16, 32})
        parameter.values.emplace(each * gpu_.multiprocessors, fmt::format("{} * device.multiprocessors", each));
      return Expression::named(parameter.name);
    }
    Expression own(blocks[0]);
    if (!is_constant)
      own = Expression::named(
          plan_.entries.emplace(sizes_.unused_name(fmt::format("blocks_{}", "xyz"[axis]), kernel_), blocks)
              .first->first);
    if (block.op() == Op::literal) return own;
    return {Op::ceil_div, {times(own, Expression(shape_.block[axis])), block}};
  }

  Expression shared_bytes(const Expression& threads) const {
    const std::int64_t own = shape_.shared_bytes;
    for (const LaunchSite& site : sites_) {
      if (comes_to(site.shared_bytes, own) && names_parameter(*site.shared_bytes)) return *site.shared_bytes;
    }
    const std::int64_t own_threads = shape_.block[0] * shape_.block[1] * shape_.block[2];
    const bool is_per_thread = own > 0 && own % own_threads == 0 && own / own_threads <= most_shared_bytes_per_thread;
    return is_per_thread ? times(Expression(own / own_threads), threads) : Expression(own);
  }

  const CapturedKernel& kernel_;
  std::span<const CapturedCall> calls_;
  const LaunchShape& shape_;
  const SizeRelations& sizes_;
  const Gpu& gpu_;
  std::vector<LaunchSite> sites_;
  LaunchPlan plan_;
};

}  // namespace

Config LaunchPlan::baseline() const {
  Config config;
  for (const PlannedParameter& parameter : parameters) config.set(parameter.name, parameter.own);
  return config;
}

std::vector<Config> LaunchPlan::probes() const {
  std::vector<Config> configs;
  for (const PlannedParameter& parameter : parameters) {
    const auto own = parameter.values.find(parameter.own);
    for (const auto beside :
         {own == parameter.values.begin() ? parameter.values.end() : std::prev(own), std::next(own)}) {
      if (beside == parameter.values.end()) continue;
      const Config config = baseline().with({{parameter.name, beside->first}});
      const auto is_broken = [&](const Expression& constraint) {
        const Expression folded = substitute(constraint, config);
        return folded.op() == Op::literal && !is_true(folded.literal());
      };
      if (std::ranges::none_of(constraints, is_broken)) configs.push_back(config);
    }
  }
  return configs;
}

void LaunchPlan::narrow(std::span<const Trial> probed) {
  for (PlannedParameter& parameter : parameters) {
    bool has_passed = false;
    for (const Trial& trial : probed) {
      const Value* given = trial.config.find(parameter.name);
      const std::int64_t value = given != nullptr ? to_integer(*given) : parameter.own;
      if (value == parameter.own) continue;
      has_passed = has_passed || trial.is_ok();
      if (trial.is_ok()) continue;
      std::erase_if(parameter.values, [&](const auto& each) {
        return value < parameter.own ? each.first < parameter.own : each.first > parameter.own;
      });
      parameter.remark = fmt::format("{}{} {}", parameter.remark.empty() ? "" : parameter.remark + "; ", value,
                                     trial.outcome == Outcome::compile_failed ? "does not compile"
                                     : trial.outcome == Outcome::over_limits  ? "is past the GPU's limits"
                                                                              : "does not give the program's answer");
    }
    if (!has_passed) std::erase_if(parameter.values, [&](const auto& each) { return each.first != parameter.own; });
  }
}

bool LaunchPlan::may_want_fixed_grid() const {
  bool follows = false;
  for (const PlannedParameter& parameter : parameters) {
    if (!parameter.shapes_block) continue;
    if (parameter.values.size() > 1) return false;
    follows = follows || std::ranges::any_of(
                             grid, [&](const Expression& extent) { return names_in(extent).contains(parameter.name); });
  }
  return follows;
}

LaunchPlan plan_launch(const CapturedKernel& kernel, std::span<const CapturedCall> calls, const SizeRelations& sizes,
                       const Gpu& gpu, bool grid_follows_block) {
  return LaunchPlanner(kernel, calls, sizes, gpu).plan(grid_follows_block);
}

}  // namespace memtune
