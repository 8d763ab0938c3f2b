#include "capture/size_relations.h"

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>

#include "init/name_hints.h"

namespace memtune {
namespace {

// Among many numbers, some product explains anything by chance.
constexpr std::ptrdiff_t most_sizes = 8;
constexpr std::int64_t least_explained = 5;
// As of channels or of a struct's members.
constexpr std::int64_t usual_factors[] = {2, 3, 4, 8};

Expression whole_number(std::int64_t number) { return Expression(number); }

Bindings scope_of(const std::vector<LaunchNumber>& numbers, const LaunchShape& shape) {
  Bindings scope;
  for (const LaunchNumber& number : numbers) scope.set(number.name, number.value_in(shape));
  return scope;
}

std::optional<std::int64_t> value_if_any(const Expression& expression, const Bindings& scope) {
  try {
    return evaluate_integer(expression, scope);
  } catch (const Error&) {
    return std::nullopt;
  }
}

std::vector<LaunchNumber> numbers_of(const CapturedKernel& kernel, const CapturedCall& call) {
  std::set<std::string> taken;
  for (const SourceKnob& knob : kernel.knobs) taken.insert(knob.name);
  for (const Macro& macro : kernel.settings.defines) taken.insert(macro.name);
  const std::vector<ParameterBytes>& varied = call.launch->shape.varied_bits;
  std::vector<LaunchNumber> numbers;
  for (std::size_t position = 0; position < call.parameters.size(); ++position) {
    for (const CapturedValue& value : call.parameters[position].values) {
      if (value.kind != CapturedValue::Kind::scalar || is_float(value.lane())) continue;
      for (std::int64_t lane = 0, size = size_of(value.lane()); lane < value.lanes(); ++lane) {
        const std::string suffix = value.count > 0 ? std::to_string(lane) : std::string(1, "xyzw"[lane]);
        const std::string name = value.lanes() == 1 ? value.name : value.name + "_" + suffix;
        const std::int64_t at = value.at + lane * size;
        const bool is_steady = position >= varied.size() || bits_at(varied[position], at, size) == 0;
        LaunchNumber number{take_name(entry_name(name), taken), name, position, at, value.lane(), is_steady};
        number.may_be_size = std::ranges::count(numbers, true, &LaunchNumber::may_be_size) < most_sizes && is_steady &&
                             size > 1 && number.value_in(call.launch->shape) > 1 && !sounds_like(name, "seed iter");
        numbers.push_back(std::move(number));
      }
    }
  }
  return numbers;
}

}  // namespace

std::int64_t LaunchNumber::value_in(const LaunchShape& shape) const {
  const int spare = 64 - 8 * size_of(type);
  const std::uint64_t bits = bits_at(shape.parameters.at(parameter), at, size_of(type));
  return is_signed(type) ? static_cast<std::int64_t>(bits << spare) >> spare : static_cast<std::int64_t>(bits);
}

SizeRelations::SizeRelations(const CapturedKernel& kernel, std::span<const CapturedCall> calls,
                             std::span<const LaunchShape> other_shapes)
    : numbers_(numbers_of(kernel, calls[0])) {
  constexpr std::size_t most_other_shapes = 16;
  const LaunchShape& first = calls[0].launch->shape;
  for (const CapturedCall& call : calls) {
    scopes_.push_back(scope_of(numbers_, call.launch->shape));
    grids_.push_back(call.launch->shape.grid);
  }
  for (const LaunchShape& shape : other_shapes) {
    if (shape.symbol == first.symbol && shape.block == first.block &&
        shape.parameters.size() == first.parameters.size() && other_grids_.size() < most_other_shapes)
      other_grids_.emplace_back(scope_of(numbers_, shape), shape.grid);
  }
  std::vector<Expression> sizes;
  for (const LaunchNumber& number : numbers_) {
    if (number.may_be_size) sizes.push_back(Expression::named(number.name));
  }
  for (const Expression& size : sizes) add_product(size, 1);
  for (std::size_t a = 0; a < sizes.size(); ++a) {
    for (std::size_t b = a + 1; b < sizes.size(); ++b) add_product({Op::multiply, {sizes[a], sizes[b]}}, 2);
  }
  for (const Expression& size : sizes) add_product({Op::multiply, {size, size}}, 2);
  for (std::size_t a = 0; a < sizes.size(); ++a) {
    for (std::size_t b = a + 1; b < sizes.size(); ++b) {
      for (std::size_t c = b + 1; c < sizes.size(); ++c)
        add_product({Op::multiply, {{Op::multiply, {sizes[a], sizes[b]}}, sizes[c]}}, 3);
    }
  }
}

void SizeRelations::add_product(const Expression& expression, int factors) {
  Product product{expression, {}, factors};
  for (const Bindings& scope : scopes_) {
    const std::optional<std::int64_t> value = value_if_any(expression, scope);
    if (!value || *value < 1 || *value > INT64_MAX / 64) return;
    product.values.push_back(*value);
  }
  products_.push_back(std::move(product));
}

std::optional<std::int64_t> SizeRelations::least_product_from(std::int64_t count) const {
  std::optional<std::int64_t> least;
  for (const Product& product : products_) {
    if (product.values[0] >= count) least = std::min(least.value_or(INT64_MAX), product.values[0]);
  }
  return least;
}

std::optional<Expression> SizeRelations::simplest(const std::vector<std::int64_t>& values) const {
  if (values[0] < least_explained) return std::nullopt;
  const auto find = [&](std::int64_t factor, std::int64_t addend) -> const Product* {
    const auto found = std::ranges::find_if(products_, [&](const Product& product) {
      return (addend == 0 || product.factors == 1) &&
             std::equal(values.begin(), values.end(), product.values.begin(),
                        [&](std::int64_t value, std::int64_t its) { return value == factor * its + addend; });
    });
    return found == products_.end() ? nullptr : &*found;
  };
  if (const Product* product = find(1, 0)) return product->expression;
  for (const std::int64_t factor : usual_factors) {
    if (const Product* product = find(factor, 0))
      return Expression(Op::multiply, {whole_number(factor), product->expression});
  }
  // As of the offsets of that many rows.
  if (const Product* product = find(1, 1)) return Expression(Op::add, {product->expression, whole_number(1)});
  return std::nullopt;
}

bool SizeRelations::is_grid(const Expression& extent, int axis, const Config& baseline, bool in_other_shapes) const {
  const auto gives = [&](const Bindings& scope, const Extent& grid) {
    return value_if_any(extent, scope.with(baseline)) == grid[axis];
  };
  for (std::size_t i = 0; i < scopes_.size(); ++i) {
    if (!gives(scopes_[i], grids_[i])) return false;
  }
  return !in_other_shapes ||
         std::ranges::all_of(other_grids_, [&](const auto& other) { return gives(other.first, other.second); });
}

std::optional<Expression> SizeRelations::covering_grid(int axis, std::span<const Expression> divisors,
                                                       const Config& baseline) const {
  std::vector<const Product*> extents;
  for (const Product& product : products_) extents.push_back(&product);
  // Of two sizes that were equal, the names may still say which axis is whose.
  std::ranges::stable_sort(extents, {}, [&](const Product* product) {
    const auto named_axis = product->factors == 1 ? axis_in(product->expression.symbol().str()) : std::nullopt;
    return std::pair(product->factors, named_axis == axis ? 0 : named_axis ? 2 : 1);
  });
  for (const bool in_other_shapes : {true, false}) {
    for (const Expression& divisor : divisors) {
      const std::int64_t each = evaluate_integer(divisor, baseline);
      for (const Product* extent : extents) {
        if (std::abs(extent->values[0] / each - grids_[0][axis]) > 1) continue;
        const bool is_one = divisor.op() == Op::literal && each == 1;
        Expression rounded_up = is_one ? extent->expression : Expression(Op::ceil_div, {extent->expression, divisor});
        if (is_grid(rounded_up, axis, baseline, in_other_shapes)) return rounded_up;
        Expression one_more(Op::add, {{Op::floor_divide, {extent->expression, divisor}}, whole_number(1)});
        if (!is_one && is_grid(one_more, axis, baseline, in_other_shapes)) return one_more;
      }
    }
  }
  return std::nullopt;
}

std::string SizeRelations::unused_name(std::string name, const CapturedKernel& kernel) const {
  // A space is refused if a parameter misses a constant of the source by its case alone.
  const auto is_near_miss = [&](const std::string& word) { return word != name && boost::iequals(word, name); };
  while (std::ranges::any_of(kernel.words, is_near_miss) ||
         std::ranges::count(numbers_, name, &LaunchNumber::name) > 0 ||
         std::ranges::count(kernel.knobs, name, &SourceKnob::name) > 0 ||
         std::ranges::count(kernel.settings.defines, name, &Macro::name) > 0)
    name = "launch_" + name;
  return name;
}

}  // namespace memtune
