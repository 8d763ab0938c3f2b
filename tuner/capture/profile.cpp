#include "capture/profile.h"

#include <algorithm>
#include <map>

#include "device/counters.h"
#include "injected/kernel_names.h"

namespace memtune {
namespace {

using ShapeKey = std::tuple<Extent, Extent, std::int64_t>;
using ShapesBySymbol = std::map<std::string, std::map<ShapeKey, ProfiledShape>>;

ShapeKey key_of(const Json& row) { return {row.at("grid"), row.at("block"), row.at("shared_bytes")}; }

void add_times(const Json& times, ShapesBySymbol& shapes) {
  for (const Json& row : times.at("shapes")) {
    ProfiledShape& shape = shapes[row.at("symbol")][key_of(row)];
    std::tie(shape.grid, shape.block, shape.shared_bytes) = key_of(row);
    shape.calls += row.at("calls").get<std::int64_t>();
    shape.timed_calls += row.at("timed_calls").get<std::int64_t>();
    shape.total_us += row.at("total_ns").get<double>() / 1000;
  }
}

// A later count of a shape replaces an earlier one.
void add_counts(const Json& counts, ShapesBySymbol& shapes) {
  for (const Json& row : counts.at("counts")) {
    const auto kernel = shapes.find(row.at("symbol"));
    if (kernel != shapes.end() && kernel->second.contains(key_of(row)))
      kernel->second.at(key_of(row)).dram_bytes = row.at("dram_bytes");
  }
}

}  // namespace

const ProfiledShape* ProfiledKernel::counted_shape() const {
  const auto found =
      std::ranges::find_if(shapes, [](const ProfiledShape& shape) { return shape.dram_bytes.has_value(); });
  return found == shapes.end() ? nullptr : &*found;
}

std::optional<double> ProfiledKernel::percent_of_ceiling() const {
  const ProfiledShape* shape = counted_shape();
  if (!ceiling_us || shape == nullptr || shape->total_us <= 0) return std::nullopt;
  return 100 * *ceiling_us * static_cast<double>(shape->calls) / shape->total_us;
}

double ProfiledKernel::gain_us() const { return total_us * std::max(1 - percent_of_ceiling().value_or(0) / 100, 0.0); }

Profile read_profile(const std::vector<Path>& process_folders) {
  Profile profile;
  ShapesBySymbol shapes;
  for (const Path& folder : process_folders) {
    if (!exists(folder / "times.json")) continue;
    const Json times = parse_json(read_file(folder / "times.json"));
    add_times(times, shapes);
    profile.untimed_launches += times.at("untimed").get<std::int64_t>();
    for (const Json& row : times.at("shapes")) profile.slowed_launches += row.at("slowed_calls").get<std::int64_t>();
    profile.unfinished_processes += times.at("is_complete") ? 0 : 1;
    if (!exists(folder / "counts.json")) continue;
    const Json counts = parse_json(read_file(folder / "counts.json"));
    add_counts(counts, shapes);
    if (counts.at("why_not").get<std::string>().empty()) continue;
    profile.why_uncounted =
        counts.at("is_forbidden") ? counters_are_restricted : counts.at("why_not").get<std::string>();
  }
  for (const auto& [symbol, its_shapes] : shapes) {
    ProfiledKernel& kernel = profile.kernels.emplace_back(ProfiledKernel{kernel_name_of(symbol).entry});
    for (const auto& [key, shape] : its_shapes) {
      kernel.shapes.push_back(shape);
      kernel.calls += shape.calls;
      kernel.total_us += shape.total_us;
    }
    std::ranges::stable_sort(kernel.shapes, std::greater(), &ProfiledShape::total_us);
  }
  std::ranges::stable_sort(profile.kernels, std::greater(), &ProfiledKernel::total_us);
  return profile;
}

}  // namespace memtune
