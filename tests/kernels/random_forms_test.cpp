#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "kernels/forms.h"

namespace memtune {
namespace {

class FormDrawer {
 public:
  explicit FormDrawer(std::uint64_t seed) : random_(seed) {}

  std::string permutation() {
    const std::vector<int> shape = shape_of(between(1, 7));
    return fmt::format("shape={} order={} dtype={}", fmt::join(shape, "x"), fmt::join(shuffled(shape.size()), ","),
                       one_of("u8 f16 f32 f64"));
  }

  std::string mapping() { return operands(shape_of(between(1, 4)), true) + " out_dtype=" + one_of("u8 f16 f32 i64"); }

  std::string reduction() {
    const std::vector<int> shape = shape_of(between(1, 5));
    std::vector<int> axes = shuffled(shape.size());
    axes.resize(between(1, static_cast<int>(axes.size())));
    return fmt::format("{} axes={} op={}", operands(shape, false), fmt::join(axes, ","),
                       one_of("sum min max argmin argmax"));
  }

  std::string stencil() {
    std::vector<int> shape = shape_of(between(1, 3), 3000);
    std::vector<int> window;
    for (int& extent : shape) extent += window.emplace_back(between(1, shape.size() == 3 ? 4 : 7));
    const std::string type = one_of("u8 u8 i16 u16 f16 bf16 f32 f64");
    return fmt::format("shape={} window={} channels={} footprint={} op={} border={} dtype={} out_dtype={}",
                       fmt::join(shape, "x"), fmt::join(window, ","), one_of("1 1 2 3"), one_of("box star disc"),
                       one_of("sum sum min max"), one_of("valid valid zero clamp mirror reflect wrap"), type,
                       between(0, 4) == 0 ? "f32" : type);
  }

 private:
  int between(int least, int most) { return least + static_cast<int>(random_() % (most - least + 1)); }

  std::string one_of(std::string_view words) {
    const auto all = split(words, ' ');
    return std::string(all[random_() % all.size()]);
  }

  std::vector<int> shuffled(std::size_t count) {
    std::vector<int> order(count);
    std::iota(order.begin(), order.end(), 0);
    for (std::size_t i = 1; i < count; ++i) std::swap(order[i], order[random_() % (i + 1)]);
    return order;
  }

  // Of about that many elements, with short axes and long, round and ragged.
  std::vector<int> shape_of(int rank, int elements = 12000) {
    std::vector<int> shape(rank, 1);
    while (std::accumulate(shape.begin(), shape.end(), 1, std::multiplies()) * 2 < elements) {
      int& extent = shape[std::min(random_() % rank, random_() % rank)];
      extent = extent * 2 + (between(0, 2) == 0 ? 1 : 0);
    }
    std::vector<int> mixed;
    for (const int axis : shuffled(rank)) mixed.push_back(shape[axis]);
    return mixed;
  }

  // The first has the whole shape. Sums have one type, so that their terms are as small as the tolerance expects.
  std::string operands(const std::vector<int>& shape, bool may_differ) {
    const int count = between(1, may_differ ? 3 : 2);
    std::vector<std::string> shapes;
    std::vector<std::string> orders;
    std::vector<std::string> types{one_of("u8 i16 f16 bf16 f32 f64")};
    for (int input = 0; input < count; ++input) {
      std::vector<int> own(shape.begin() + (input == 0 ? 0 : between(0, static_cast<int>(shape.size()) - 1)),
                           shape.end());
      for (int& extent : own) extent = input > 0 && between(0, 2) == 0 ? 1 : extent;
      shapes.push_back(fmt::format("({})", fmt::join(own, ",")));
      orders.push_back(between(0, may_differ ? 2 : 7) == 0 ? fmt::format("({})", fmt::join(shuffled(own.size()), ","))
                                                           : "()");
      if (input > 0) types.push_back(may_differ ? one_of("u8 f16 f32") : types[0]);
    }
    return fmt::format("expression={} shapes=[{}] orders=[{}] types={}",
                       std::string_view("a-b+c").substr(0, 2 * count - 1), fmt::join(shapes, ","),
                       fmt::join(orders, ","), fmt::join(types, ","));
  }

  Random random_;
};

}  // namespace

TEST_CASE("forms drawn at random are right") {
  FormDrawer drawer(number_from_environment("MEMTUNE_TEST_SEED", 1));
  for (int round = 0; round < number_from_environment("MEMTUNE_TEST_FORMS", 1); ++round) {
    std::vector<CpuCheck> checks;
    const auto add = [&](const std::string& kernel, const std::string& form) {
      checks.push_back(check_of(kernel, form, {""}, {}));
      checks.back().variants = 2;
    };
    add("permute", drawer.permutation());
    add("map", drawer.mapping());
    add("reduce", drawer.reduction());
    add("stencil", drawer.stencil());
    CHECK(first_fault_among(checks) == "");
  }
}

}  // namespace memtune
