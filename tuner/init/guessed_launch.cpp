#include "init/guessed_launch.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "init/name_hints.h"

namespace memtune {
namespace {

bool counts_threads(const Knob& knob) {
  return knob.kind == Knob::Kind::number && (knob.shapes_launch || sounds_like_threads(knob.name));
}
bool counts_thread_work(const Knob& knob) {
  return knob.kind == Knob::Kind::number && sounds_like_thread_work(knob.name);
}
bool is_tunable(const Knob& knob) { return knob.is_required || knob.shapes_launch || sounds_tunable(knob.name); }
bool is_tile(const Knob& knob) { return knob.kind == Knob::Kind::number && sounds_like(knob.name, "tile"); }

// The value that the source's launch gives a template parameter which may count along that axis, or else 0. The rest of
// that launch repeats the number, and cannot name the parameter.
std::int64_t template_argument_along(const Knob& knob, int axis) {
  const bool fits = knob.kind == Knob::Kind::number && knob.is_required && axis_in(knob.name).value_or(axis) == axis;
  return fits && knob.value > 1 ? *knob.value : 0;
}

class LaunchGuesser {
 public:
  LaunchGuesser(const KernelSurvey& survey, const GuessedProblem& problem)
      : survey_(survey), problem_(problem), knobs_(survey.knobs) {}

  GuessedLaunch guess() {
    for (int axis = 0; axis < problem_.rank; ++axis) block_.push_back(block_extent(axis));
    GuessedLaunch launch{.block = block_, .shared_bytes = shared_bytes(), .constraints = {threads() + " <= 1024"}};
    for (const Knob& knob : knobs_) {
      if (knob.kind != Knob::Kind::type && knob.kind != Knob::Kind::function)
        launch.parameters.push_back({knob, values_of(knob), is_tunable(knob)});
    }
    for (int axis = 0; axis < problem_.rank; ++axis) {
      const std::optional<Expression> written = written_grid(axis);
      launch.is_from_source = launch.is_from_source && written && problem_.site.block[axis];
      launch.grid.push_back(written ? to_string(*written) : guessed_grid(axis));
      if (written && written->op() == Op::floor_divide) {
        const Expression rest(Op::modulo, {written->operands()[0], written->operands()[1]});
        launch.constraints.push_back(to_string(rest) + " == 0");
      }
    }
    add_limits_of_fixed_grid(launch);
    return launch;
  }

 private:
  // A grid that the source writes with no size in it covers what the source passes, and no more.
  void add_limits_of_fixed_grid(GuessedLaunch& launch) const {
    for (int axis = 0; axis < problem_.rank; ++axis) {
      const std::optional<Expression>& grid = problem_.site.grid[axis];
      const auto is_in_grid = [&](const std::string& size) { return names_in(*grid).contains(size); };
      if (!grid || survey_.uses("gridDim", axis) || std::ranges::any_of(problem_.sizes, is_in_grid)) return;
    }
    if (!survey_.uses("blockIdx", 0)) return;
    for (const std::string& size : problem_.sizes) {
      if (const auto passed = problem_.passed_values.find(size); passed != problem_.passed_values.end())
        launch.constraints.push_back(fmt::format("{} <= {}  # the grid does not grow with it", size, passed->second));
    }
  }

  std::string threads() const {
    std::vector<std::string> factors;
    for (const std::string& extent : block_) {
      if (extent != "1") factors.push_back(extent.find(' ') == std::string::npos ? extent : "(" + extent + ")");
    }
    return factors.empty() ? "1" : fmt::to_string(fmt::join(factors, " * "));
  }

  // The source's own, made to follow the block and the template's arguments where those have become parameters.
  std::optional<Expression> written_grid(int axis) const {
    std::optional<Expression> grid = problem_.site.grid[axis];
    for (const Knob& knob : survey_.knobs) {
      if (!grid || knob.name == block_[axis] || !(is_tile(knob) || counts_thread_work(knob))) continue;
      grid = following_block(*grid, template_argument_along(knob, axis), Expression::named(knob.name)).value_or(*grid);
    }
    const std::optional<Expression>& block = problem_.site.block[axis];
    if (!grid || !block || block->op() != Op::literal || block_[axis] == to_string(*block)) return grid;
    const Expression threads = Expression::named(block_[axis]);
    if (auto following = following_block(*grid, to_integer(block->literal()), threads)) return following;
    if (grid->op() != Op::literal || survey_.uses("gridDim", axis) || !survey_.uses("blockIdx", axis)) return grid;
    return Expression(Op::ceil_div, {substitute({Op::multiply, {*grid, *block}}, Bindings()), threads});
  }

  std::string guessed_grid(int axis) const {
    if (survey_.synchronizes_grid) return axis == 0 ? "device.multiprocessors" : "1";
    if (!survey_.uses("blockIdx", axis)) return "1";
    std::string covered = block_[axis];
    for (const Knob& knob : knobs_) {
      if (counts_thread_work(knob) && (problem_.rank == 1 || axis_in(knob.name).value_or(0) == axis))
        covered += " * " + knob.name;
    }
    const std::string size = problem_.rank == 1 ? problem_.elements() : problem_.size_along(axis);
    return covered == "1" ? size : fmt::format("ceil_div({}, {})", size, covered);
  }

  std::string shared_bytes() const {
    const std::optional<Expression>& written = problem_.site.shared_bytes;
    if (!written || to_string(*written) == "0") return "4 * " + threads();
    const auto own = problem_.site.block[0] && problem_.site.block[0]->op() == Op::literal && problem_.rank == 1
                         ? to_integer(problem_.site.block[0]->literal())
                         : 0;
    const bool is_per_thread = written->op() == Op::literal && own > 0 && to_integer(written->literal()) % own == 0;
    return is_per_thread ? fmt::format("{} * {}", to_integer(written->literal()) / own, threads())
                         : to_string(*written);
  }

  // A knob that sounds like this extent of the block, or else a new parameter that only shapes the launch.
  std::string block_extent(int axis) {
    if (const std::optional<Expression>& written = problem_.site.block[axis]) {
      for (const Knob& knob : survey_.knobs) {
        const bool may_be_block = counts_threads(knob) || (is_tile(knob) && !survey_.uses("blockDim", axis));
        if (may_be_block && whole_number(written) == template_argument_along(knob, axis)) return knob.name;
      }
      // A number in the source's launch is open to tuning if the kernel asks what it is.
      const bool is_open = written->op() == Op::literal && to_real(written->literal()) > 1 &&
                           survey_.uses("blockDim", axis) && problem_.site.grid[axis];
      if (!is_open) return to_string(*written);
      knobs_.push_back({.name = survey_.unused_name(fmt::format("threads_{}", "xyz"[axis])),
                        .value = to_integer(written->literal())});
      return knobs_.back().name;
    }
    if (axis > 0 && !survey_.uses("threadIdx", axis)) return "1";
    for (const bool exactly : {true, false}) {
      const auto fits = [&](const Knob& knob) {
        return counts_threads(knob) && (exactly ? axis_in(knob.name) == axis : !axis_in(knob.name));
      };
      if (const auto found = std::ranges::find_if(knobs_, fits); found != knobs_.end()) return found->name;
    }
    if (const auto tile = std::ranges::find_if(knobs_, is_tile);
        tile != knobs_.end() && !survey_.uses("blockDim", axis))
      return tile->name;
    knobs_.push_back({.name = survey_.unused_name(fmt::format("threads_{}", "xyz"[axis]))});
    return knobs_.back().name;
  }

  // A __constant__ array has one count for all variants.
  bool sizes_a_variable(const Knob& knob) const {
    const auto names_it = [&](const std::string& extent) { return is_among(knob.name, extent); };
    return std::ranges::any_of(survey_.arguments, [&](const SurveyedArgument& argument) {
      return std::ranges::any_of(argument.extents, names_it);
    });
  }

  std::vector<std::string> values_of(const Knob& knob) const {
    if (knob.kind == Knob::Kind::word) return knob.words;
    std::vector<std::int64_t> values{1, 2, 4};
    if (knob.kind == Knob::Kind::flag || sounds_like(knob.name, "use_ pad")) values = {0, 1};
    if (sounds_like(knob.name, "tile") && !counts_thread_work(knob)) values = {16, 32};
    if (counts_threads(knob)) {
      values = problem_.rank == 1                    ? std::vector<std::int64_t>{128, 256, 512, 1024}
               : axis_in(knob.name).value_or(0) == 0 ? std::vector<std::int64_t>{16, 32, 64}
                                                     : std::vector<std::int64_t>{2, 4, 8};
    }
    if (knob.value && *knob.value > 1 && *knob.value < 1 << 20) values = {*knob.value / 2, *knob.value * 2};
    if (knob.value && (!is_tunable(knob) || sizes_a_variable(knob))) values.clear();
    if (knob.value && std::ranges::count(values, *knob.value) == 0) values.push_back(*knob.value);
    std::ranges::sort(values);
    std::vector<std::string> texts(values.size());
    std::ranges::transform(values, texts.begin(), [](std::int64_t value) { return std::to_string(value); });
    return texts;
  }

  const KernelSurvey& survey_;
  const GuessedProblem& problem_;
  std::vector<Knob> knobs_;
  std::vector<std::string> block_;
};

}  // namespace

GuessedLaunch guess_launch(const KernelSurvey& survey, const GuessedProblem& problem) {
  return LaunchGuesser(survey, problem).guess();
}

}  // namespace memtune
