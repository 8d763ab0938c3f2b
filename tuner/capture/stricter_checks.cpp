#include "capture/stricter_checks.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <random>

namespace memtune {
namespace {

// Fewer elements are more likely a few settings or counters than an array.
constexpr std::int64_t least_array_elements = 16;
// This leaves room for a border or a diagonal of other values.
constexpr double uniform_share = 0.98;
// Of a large buffer, so many runs of so many elements are looked at.
constexpr std::int64_t sampled_runs = 256;
constexpr std::int64_t sampled_run_elements = 256;
constexpr std::int64_t most_values_in_uniform = 1000;

bool is_input_array(const CapturedBuffer& buffer) {
  return buffer.kind != CapturedBuffer::Kind::variable && is_input(buffer.role) && buffer.is_read &&
         !buffer.slices.empty() && buffer.count() >= least_array_elements;
}

// The first lane of the element that nearly all of the buffer holds, if there is one.
std::optional<double> uniform_value(const CapturedBuffer& buffer) {
  const std::int64_t size = buffer.elements.bytes;
  const std::int64_t all = buffer.count() * std::ssize(buffer.slices);
  const std::int64_t run_elements = std::min(sampled_run_elements, buffer.count());
  const std::int64_t step = std::max(all / sampled_runs, run_elements);
  std::map<std::string, std::int64_t> counts;
  std::int64_t seen = 0;
  // Runs at even steps could all lie in one margin of an image.
  std::minstd_rand random;
  for (std::int64_t stretch = 0; stretch < all; stretch += step) {
    const std::int64_t first = std::min<std::int64_t>(stretch + random() % (step - run_elements + 1), all - 1);
    const Slice& slice = buffer.slices[first / buffer.count()];
    const std::int64_t begin = slice.begin + first % buffer.count() * size;
    if (begin < 0) continue;
    const std::string run = bytes_of_file(
        slice.memory->before, begin, std::min({begin + run_elements * size, slice.begin + buffer.bytes, slice.limit}));
    for (std::int64_t at = 0; at + size <= std::ssize(run); at += size, ++seen) ++counts[run.substr(at, size)];
    // Most data shows within a few runs that it varies.
    if (std::ssize(counts) > most_values_in_uniform) return std::nullopt;
  }
  const auto commonest = std::ranges::max_element(counts, {}, [](const auto& each) { return each.second; });
  if (seen == 0 || static_cast<double>(commonest->second) < uniform_share * static_cast<double>(seen))
    return std::nullopt;
  const ElementType lane = buffer.lane();
  const std::uint64_t bits = bits_at({commonest->first.begin(), commonest->first.end()}, 0, size_of(lane));
  return is_float(lane) ? decode_real(lane, bits) : std::stod(describe_element(lane, bits));
}

bool has_varied_input(const CapturedCall& call) {
  return std::ranges::any_of(call.buffers, [](const CapturedBuffer& each) {
    return is_input_array(each) && (!each.random_range.empty() || !uniform_value(each));
  });
}

// It keeps the sign and the magnitude, which the kernel may need. Empty if there is no such range.
std::string range_around(double value, ElementType lane) {
  if (!std::isfinite(value)) return "";
  if (value == 0) return "[0, 1]";
  if (is_float(lane)) return fmt::format("[{:.4g}, {:.4g}]", std::min(value, value / 2), std::max(value, value / 2));
  return std::abs(value) > INT32_MAX ? "" : fmt::format("[{:.0f}, {:.0f}]", std::min(value, 0.0), std::max(value, 0.0));
}

}  // namespace

std::optional<CapturedCall> with_poisoned_outputs(CapturedCall call) {
  bool has_any = false;
  for (CapturedBuffer& buffer : call.buffers) {
    // A list in any order has no fixed places at which its poison could be expected.
    if (buffer.role != Role::inout || buffer.is_read || (buffer.is_unordered && buffer.is_changed)) continue;
    std::tie(buffer.role, buffer.has_answer) = std::pair(Role::out, false);
    has_any = true;
  }
  return has_any ? std::optional(std::move(call)) : std::nullopt;
}

std::optional<CapturedCall> with_varied_inputs(CapturedCall call) {
  bool has_any = false;
  const auto vary = [&](const auto& is_chosen) {
    for (CapturedBuffer& buffer : call.buffers) {
      const auto value = is_input_array(buffer) && is_chosen(buffer) ? uniform_value(buffer) : std::nullopt;
      if (value) buffer.random_range = range_around(*value, buffer.lane());
      has_any = has_any || !buffer.random_range.empty();
    }
  };
  vary([](const CapturedBuffer& each) { return is_float(each.lane()); });
  // Equal integers are often lengths or a mask, which decide how much work there is, and so stay if anything else
  // varies. Those that are written may be locks.
  if (!has_varied_input(call))
    vary([](const CapturedBuffer& each) { return !is_float(each.lane()) && each.role == Role::in; });
  if (!has_any) return std::nullopt;
  for (CapturedBuffer& buffer : call.buffers) buffer.has_answer = false;
  return call;
}

std::vector<std::string> uniform_inputs(const CapturedCall& call) {
  const bool has_varied = has_varied_input(call);
  std::vector<std::string> names;
  for (const CapturedBuffer& buffer : call.buffers) {
    const bool matters = !has_varied || (is_float(buffer.lane()) && buffer.role == Role::in);
    if (matters && is_input_array(buffer) && buffer.random_range.empty() && uniform_value(buffer))
      names.push_back(buffer.name);
  }
  return names;
}

}  // namespace memtune
