#include "capture/program_record.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "injected/kernel_names.h"

namespace memtune {
namespace {

auto identity_of(const LaunchShape& shape) {
  return std::tie(shape.symbol, shape.grid, shape.block, shape.shared_bytes);
}

LaunchShape shape_from(const Json& json) {
  return {json.at("symbol"),
          json.at("grid"),
          json.at("block"),
          json.at("shared_bytes"),
          json.at("parameters"),
          json.value("varied_bits", std::vector<ParameterBytes>()),
          json.value("launches", std::int64_t{1})};
}

RecordedMemory memory_from(const Json& json, const Path& folder) {
  const auto file = [&](const char* key) {
    return json.contains(key) ? folder / json.at(key).get<std::string>() : Path();
  };
  return {json.value("address", std::uint64_t{0}), json.at("bytes"),        file("before"), file("after"),
          json.value("holds_addresses", false),    json.value("symbol", "")};
}

RecordedTexture texture_from(const Json& json, const Path& folder) {
  RecordedTexture texture{.handle = json.at("handle")};
  if (!json.contains("type")) return texture;
  texture.type = json.at("type").get<ElementType>();
  for (const std::int64_t extent : json.at("extents")) {
    if (extent > 0) texture.shape.push_back(extent);
  }
  texture.texels = memory_from(json, folder);
  Texture& reading = texture.reading;
  reading = {.filter = static_cast<TextureFilter>(json.at("filter").get<int>()),
             .address = static_cast<TextureAddress>(json.at("address_mode").get<int>()),
             .normalized = json.at("normalized"),
             .lanes = json.at("lanes"),
             .scales_integers = !json.at("reads_integers") && !is_float(*texture.type) && size_of(*texture.type) <= 2,
             .is_flat = json.at("is_flat")};
  // What CUDA ignores in these cases, a space refuses.
  if (reading.is_flat) reading = {.lanes = reading.lanes, .scales_integers = reading.scales_integers, .is_flat = true};
  if (!reading.normalized && reading.address != TextureAddress::border) reading.address = TextureAddress::clamp;
  if (!is_float(*texture.type) && !reading.scales_integers) reading.filter = TextureFilter::point;
  return texture;
}

RecordedLaunch launch_in(const Path& folder) {
  const Json json = parse_json(read_file(folder / "launch.json"));
  RecordedLaunch launch{shape_from(json), json.at("number"), json.at("occurrence"), json.at("is_cooperative"),
                        json.at("cluster")};
  for (const Json& region : json.at("regions")) launch.regions.push_back(memory_from(region, folder));
  for (const Json& variable : json.at("variables")) launch.variables.push_back(memory_from(variable, folder));
  for (const Json& texture : json.at("textures")) launch.textures.push_back(texture_from(texture, folder));
  for (const Json& map : json.at("tensor_maps")) {
    launch.tensor_maps.push_back({map.at("parameter"), map.at("at"), map.at("type"), map.at("address"),
                                  map.at("extents"), map.at("stride_bytes"), map.at("box"), map.at("is_plain"),
                                  map.at("swizzle"), map.at("l2_promotion"), map.at("fills_with_nan")});
  }
  return launch;
}

void add_process(ProgramRecord& record, const Path& folder) {
  const Json tally = parse_json(read_file(folder / "tally.json"));
  const std::size_t first_shape = record.shapes.size();
  for (const Json& shape : tally.at("shapes")) record.shapes.push_back(shape_from(shape));
  for (const std::string symbol : tally.at("other_symbols")) record.other_symbols.push_back(symbol);
  for (const std::string file : tally.at("program_files")) record.program_files.emplace_back(file);
  record.launches_into_graphs += tally.at("launches_into_graphs").get<std::int64_t>();
  record.graph_launches += tally.at("graph_launches").get<std::int64_t>();
  for (const Path& entry : entries_of(folder)) {
    if (!is_directory(entry) || !exists(entry / "launch.json")) continue;
    LaunchShape& own = record.launches.emplace_back(launch_in(entry)).shape;
    for (const LaunchShape& tallied : std::span(record.shapes).subspan(first_shape)) {
      if (identity_of(tallied) == identity_of(own))
        std::tie(own.launches, own.varied_bits) = std::tie(tallied.launches, tallied.varied_bits);
    }
  }
}

}  // namespace

std::string bytes_of_file(const Path& path, std::int64_t begin, std::int64_t end) {
  std::string bytes(std::max<std::int64_t>(end - begin, 0), '\0');
  std::ifstream file(path, std::ios::binary);
  if (!file.seekg(begin).read(bytes.data(), std::ssize(bytes))) throw job_error("cannot read {}", path.string());
  return bytes;
}

double LaunchShape::threads_in_all() const {
  auto threads = static_cast<double>(launches);
  for (int axis = 0; axis < 3; ++axis) threads *= static_cast<double>(grid[axis] * block[axis]);
  return threads;
}

const RecordedMemory* RecordedLaunch::region_of(std::uint64_t address) const {
  const auto after = std::ranges::upper_bound(regions, address, {}, &RecordedMemory::address);
  if (after == regions.begin()) return nullptr;
  const RecordedMemory& region = *std::prev(after);
  return address - region.address <= static_cast<std::uint64_t>(region.bytes) ? &region : nullptr;
}

ProgramRecord read_program_record(const std::vector<Path>& process_folders) {
  ProgramRecord record;
  for (const Path& folder : process_folders) {
    if (exists(folder / "tally.json")) add_process(record, folder);
  }
  return record;
}

std::vector<const RecordedLaunch*> typical_launches(const ProgramRecord& record) {
  const auto rank = [](const RecordedLaunch* launch) {
    const auto is_unchanged = [](const RecordedMemory& each) { return each.after.empty(); };
    const bool is_idle =
        std::ranges::all_of(launch->regions, is_unchanged) && std::ranges::all_of(launch->variables, is_unchanged);
    return std::tuple(is_idle, std::abs(2 * launch->occurrence - launch->shape.launches - 1), launch->number);
  };
  std::vector<const RecordedLaunch*> ranked;
  for (const RecordedLaunch& launch : record.launches) ranked.push_back(&launch);
  std::ranges::sort(ranked, {}, rank);
  std::vector<const RecordedLaunch*> typical;
  for (const RecordedLaunch* launch : ranked) {
    const auto is_alike = [&](const RecordedLaunch* other) {
      return identity_of(other->shape) == identity_of(launch->shape);
    };
    if (std::ranges::none_of(typical, is_alike)) typical.push_back(launch);
  }
  std::ranges::stable_sort(typical, std::greater(),
                           [](const RecordedLaunch* each) { return each->shape.threads_in_all(); });
  return typical;
}

Error nothing_recorded(const ProgramRecord& record, const EndedProgram& program, const std::string& kernel,
                       std::int64_t wanted_launch) {
  const std::string ending =
      program.exit_code == 0 ? "" : fmt::format(" (it ended with the code {})", program.exit_code);
  if (!program.failures.empty())
    return job_error("'{}' could not be recorded: {}", kernel, fmt::join(program.failures, "; "));
  if (program.process_folders.empty()) return job_error("the program never started CUDA{}", ending);
  std::int64_t launches = 0;
  for (const LaunchShape& shape : record.shapes) launches += shape.launches;
  if (launches > 0 && launches < wanted_launch)
    return input_error("there is no launch {}: the program launched '{}' {} times{}", wanted_launch, kernel, launches,
                       ending);
  if (launches > 0) return job_error("the program ended before its launch of '{}' did{}", kernel, ending);
  std::set<std::string> others;
  for (const std::string& symbol : record.other_symbols) {
    const std::string entry = kernel_name_of(symbol).entry;
    others.insert(kernel.find('<') == std::string::npos ? plain_name_of(entry) : entry);
  }
  const std::vector<std::string> known(others.begin(), others.end());
  if (record.launches_into_graphs > 0 || (record.graph_launches > 0 && !nearest_word(kernel, known))) {
    return job_error(
        "the program never launched '{}' outside a CUDA graph, whose memory cannot be read between two nodes; have it "
        "launch the kernel directly once",
        kernel);
  }
  return input_error("the program never launched '{}'{}{}", excerpt(kernel), ending, suggestion(kernel, known));
}

}  // namespace memtune
