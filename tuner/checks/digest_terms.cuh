// What one element adds to its buffer's digest.
#pragma once

#include "digest_sums.h"
#include "element_rules.cuh"

namespace memtune {

struct DigestTerm {
  int sum = -1;  // which of the signed sums it goes to, if any
  double signed_value = 0;
  Bits exact_hash = 0;
};

__device__ inline DigestTerm digest_term(const BufferView& view, long long i, bool may_round) {
  const Place place = place_of(view, i);
  if (place.run == 0 || !place.is_checked) return {};
  // Where the order within a row is free, only the row says where an element is.
  const long long position = view.is_unordered ? place.dense / view.columns : place.dense;
  const Bits noise = mixed(0x2545F4914F6CDD1DULL, position);
  const Bits bits = load(view.data, view.size, i);
  if (!may_round) return {-1, 0, mixed(noise ^ bits, position)};
  const double value =
      view.format == FloatFormat::none ? static_cast<double>(ordinal(view, bits)) : float_value(view.format, bits);
  // Larger values would overflow their squares. NaNs count as alike, whatever their bits.
  if (!(fabs(value) < 1e140)) return {-1, 0, mixed(noise + (value > 0 ? 1 : value < 0 ? 2 : 0), position)};
  return {static_cast<int>((view.is_unordered ? position : i) % digest_sum_count), (noise >> 63) != 0 ? -value : value,
          0};
}

}  // namespace memtune
