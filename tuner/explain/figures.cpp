#include "explain/figures.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"

namespace memtune {

double occupancy_of(const Resources& resources, const Gpu& gpu) {
  const double threads = std::ceil(resources.threads_per_block / double{warp_size}) * warp_size;
  return per(threads * resources.blocks_per_multiprocessor, static_cast<double>(gpu.max_threads_per_multiprocessor));
}

double waves_of(const Resources& resources, const Gpu& gpu) {
  return per(static_cast<double>(resources.blocks),
             static_cast<double>(gpu.multiprocessors) * resources.blocks_per_multiprocessor);
}

std::string figure_text(double number) {
  if (!(number >= 0 && number < 1e18)) return fmt::format("{:.2g}", number);
  if (number >= 9.95) return with_commas(std::llround(number));
  return fmt::format("{:g}", std::round(10 * number) / 10);
}

bool has_counters(const Specimen& specimen, std::initializer_list<double Counters::*> members) {
  return specimen.counters &&
         std::ranges::none_of(members, [&](auto member) { return std::isnan(*specimen.counters.*member); });
}

}  // namespace memtune
