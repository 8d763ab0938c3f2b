#include "checks/digest_rules.h"

#include <algorithm>
#include <cmath>

#include "checks/tolerances.h"

namespace memtune {
namespace {

// Two answers can each be at the edge of the tolerance, on either side of the reference.
constexpr double tolerances_apart = 2;
// An output that variants must match bit for bit still moves by this many steps of its type when an edit or another
// compiler fuses its operations differently.
constexpr double steps_without_tolerance = 64;
// The sums themselves are added in no fixed order.
constexpr double summing_error = 1e-12;

double rounding_distance_of(const Buffer& output, double norm, double count) {
  const double root = std::sqrt(count);
  const Signal signal{.size = count > 0 ? norm / root : 0, .elements = static_cast<std::uint64_t>(count)};
  const Tolerance tolerance = tolerance_in(output, {.signal = signal, .forgives_rounding = true}).value_or(Tolerance{});
  // One step of every element.
  const double step = is_float(output.type) ? std::ldexp(norm, 1 - digits_of(output.type)) : root;
  const double distance = tolerances_apart * (tolerance.absolute * root + tolerance.relative * norm +
                                              static_cast<double>(tolerance.ulps) * step);
  return std::max(output.tolerance ? distance : std::min(distance, steps_without_tolerance * step),
                  summing_error * norm);
}

}  // namespace

Build digest_kernel_build() {
  static const Source source{.text =
#include "digest_kernel.inc"
  };
  return {.source = &source, .entries = {"memtune::digest"}};
}

bool may_round(const Buffer& output) { return is_float(output.type) || output.tolerance.has_value(); }

OutputDigest digest_of(const Buffer& output, const DigestSums& sums) {
  OutputDigest digest{.name = output.name, .exact_hash = fmt::format("{:016x}", sums.exact_hash)};
  if (!may_round(output)) return digest;
  digest.signed_sums.assign(std::begin(sums.signed_sums), std::end(sums.signed_sums));
  digest.norm = std::sqrt(sums.squares);
  digest.rounding_distance = rounding_distance_of(output, digest.norm, static_cast<double>(sums.numbers));
  return digest;
}

}  // namespace memtune
