// Finds how counts and grids follow from a kernel's integer arguments, where the recorded numbers bear that out.
#pragma once

#include "capture/captured_call.h"

namespace memtune {

// An integer among the kernel's parameters.
struct LaunchNumber {
  std::string name;  // that it has as a problem entry
  std::string source_name;
  std::size_t parameter = 0;
  std::int64_t at = 0;
  ElementType type = ElementType::i32;
  bool is_steady = false;  // it does not change between launches of one shape, as a step's number does
  bool may_be_size = false;

  std::int64_t value_in(const LaunchShape& shape) const;
};

class SizeRelations {
 public:
  // A relation must hold in all of `calls`. One of a grid is preferred if it holds in `other_shapes` too.
  SizeRelations(const CapturedKernel& kernel, std::span<const CapturedCall> calls,
                std::span<const LaunchShape> other_shapes = {});

  const std::vector<LaunchNumber>& numbers() const { return numbers_; }
  // The numbers of each call.
  const std::vector<Bindings>& scopes() const { return scopes_; }

  // Of a count in the first call.
  bool explains(std::int64_t count) const { return simplest({count}).has_value(); }
  std::optional<std::int64_t> least_product_from(std::int64_t count) const;
  // The simplest expression that has these values, one for each of the first calls.
  std::optional<Expression> simplest(const std::vector<std::int64_t>& values) const;

  // Whether the expression is that extent of the grid in every call, given these values of the parameters.
  bool is_grid(const Expression& extent, int axis, const Config& baseline, bool in_other_shapes = false) const;
  // One that covers some of the sizes, a divisor at a time. Earlier divisors are preferred.
  std::optional<Expression> covering_grid(int axis, std::span<const Expression> divisors, const Config& baseline) const;

  // A name for a parameter or a problem entry of capture's own, which nothing else has.
  std::string unused_name(std::string name, const CapturedKernel& kernel) const;

 private:
  struct Product {
    Expression expression;
    std::vector<std::int64_t> values;  // in each call
    int factors = 1;
  };

  void add_product(const Expression& expression, int factors);

  std::vector<LaunchNumber> numbers_;
  std::vector<Bindings> scopes_;
  std::vector<Extent> grids_;
  std::vector<std::pair<Bindings, Extent>> other_grids_;
  std::vector<Product> products_;  // the simplest first
};

}  // namespace memtune
