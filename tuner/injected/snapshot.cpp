#include "injected/snapshot.h"

#include <algorithm>
#include <cstring>
#include <fstream>

namespace memtune::injected {
namespace {

// Large enough for the bus, and small enough to stay in the CPU's cache on its way to the file.
constexpr std::uint64_t staging_bytes = 4 << 20;
// How much of a buffer is searched for addresses: to explain a failure, and as an array of pointers.
constexpr std::uint64_t searched_bytes = 4096;
constexpr std::uint64_t most_pointer_array_bytes = 8 << 20;

// This spares the driver most of the questions about numbers that are no addresses.
bool may_be_address(std::uint64_t word) { return word >= std::uint64_t{1} << 32 && word < std::uint64_t{1} << 57; }

// The start of the addresses that were reserved together with this one, or 0.
CUdeviceptr reservation_of(std::uint64_t address) {
  CUdeviceptr start = 0;
  MEMTUNE_CALL(cuPointerGetAttribute, &start, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, address);
  return start;
}

void require_written(std::ofstream& file, const Path& path) {
  file.close();
  if (!file) throw std::runtime_error("cannot write " + path.string() + ": " + std::strerror(errno));
}

}  // namespace

Snapshot::Snapshot(Path folder, std::uint64_t most_bytes)
    : folder_(std::move(folder)), most_bytes_(most_bytes), staging_(staging_bytes) {
  create_directory(folder_);
}

std::optional<Snapshot::Range> Snapshot::allocation_at(std::uint64_t address) {
  const auto mapping_at = [](std::uint64_t inside) {
    CUdeviceptr start = 0;
    std::size_t bytes = 0;
    const bool is_known = MEMTUNE_CALL(cuMemGetAddressRange, &start, &bytes, inside) == CUDA_SUCCESS;
    return is_known && inside - start < bytes ? std::optional(Range{start, bytes}) : std::nullopt;
  };
  std::optional<Range> range = may_be_address(address) ? mapping_at(address) : std::nullopt;
  if (!range) return range;
  // An allocator may map pieces of memory side by side into one reservation, and a buffer then spans several.
  const CUdeviceptr reservation = reservation_of(address);
  while (reservation != 0 && reservation_of(range->address + range->bytes) == reservation) {
    const std::optional<Range> next = mapping_at(range->address + range->bytes);
    if (!next) break;
    range->bytes = next->address + next->bytes - range->address;
  }
  return range;
}

void Snapshot::download(Range range, const Path& path) {
  std::ofstream file(path, std::ios::binary);
  for (std::uint64_t done = 0; done < range.bytes && file; done += staging_bytes) {
    const std::uint64_t bytes = std::min(staging_bytes, range.bytes - done);
    MEMTUNE_MUST(cuMemcpyDtoH, staging_.data(), range.address + done, bytes);
    file.write(staging_.data(), static_cast<std::streamsize>(bytes));
  }
  require_written(file, path);
}

bool Snapshot::differs(Range range, const Path& path) {
  std::ifstream file(path, std::ios::binary);
  std::vector<char> saved(std::min(staging_bytes, range.bytes));
  for (std::uint64_t done = 0; done < range.bytes; done += staging_bytes) {
    const std::uint64_t bytes = std::min(staging_bytes, range.bytes - done);
    MEMTUNE_MUST(cuMemcpyDtoH, staging_.data(), range.address + done, bytes);
    file.read(saved.data(), static_cast<std::streamsize>(bytes));
    if (std::memcmp(saved.data(), staging_.data(), bytes) != 0) return true;
  }
  return false;
}

std::vector<std::uint64_t> Snapshot::words_at(Range range) {
  std::vector<std::uint64_t> words(range.address % 8 == 0 ? range.bytes / 8 : 0);
  if (!words.empty()) MEMTUNE_MUST(cuMemcpyDtoH, words.data(), range.address, 8 * words.size());
  return words;
}

Json Snapshot::save(Range range) {
  const bool holds_addresses = std::ranges::any_of(words_at({range.address, std::min(range.bytes, searched_bytes)}),
                                                   [](std::uint64_t word) { return allocation_at(word).has_value(); });
  Json entry{{"address", range.address}, {"bytes", range.bytes}, {"holds_addresses", holds_addresses}};
  if (range.bytes > most_bytes_ - bytes_) return entry;
  bytes_ += range.bytes;
  entry["before"] = std::to_string(files_++) + ".before";
  download(range, folder_ / entry["before"].get<std::string>());
  return entry;
}

void Snapshot::add_memory_at(std::uint64_t address) {
  // A pointer may also mark the end of its buffer.
  std::optional<Range> range = allocation_at(address);
  if (!range) range = allocation_at(address - 1);
  if (!range) return;
  const auto after = regions_.upper_bound(range->address);
  const bool is_known = after != regions_.begin() && range->address - std::prev(after)->first <
                                                         std::prev(after)->second.at("bytes").get<std::uint64_t>();
  if (!is_known) regions_[range->address] = save(*range);
}

void Snapshot::add_memory_behind(std::uint64_t address) {
  const std::optional<Range> range = allocation_at(address);
  if (!range) return;
  const std::uint64_t rest = range->address + range->bytes - address;
  const std::vector<std::uint64_t> first = words_at({address, std::min<std::uint64_t>(rest, 8)});
  if (first.empty() || !allocation_at(first[0])) return;
  for (const std::uint64_t word : words_at({address, std::min(rest, most_pointer_array_bytes)})) {
    if (!allocation_at(word)) return;
    add_memory_at(word);
  }
}

void Snapshot::add_variable(const std::string& symbol, std::uint64_t address, std::uint64_t bytes) {
  variables_.push_back(save({address, bytes}));
  variables_.back()["symbol"] = symbol;
}

void Snapshot::add_texture(CUtexObject texture) {
  if (std::ranges::count(textures_, Json(texture), [](const Json& each) { return each.at("handle"); }) > 0) return;
  CUDA_RESOURCE_DESC resource{};
  CUDA_TEXTURE_DESC reading{};
  MEMTUNE_MUST(cuTexObjectGetResourceDesc, &resource, texture);
  MEMTUNE_MUST(cuTexObjectGetTextureDesc, &reading, texture);
  CUDA_ARRAY3D_DESCRIPTOR shape{.Format = CU_AD_FORMAT_UNSIGNED_INT8};
  CUDA_MEMCPY3D copy{.srcMemoryType = CU_MEMORYTYPE_DEVICE, .dstMemoryType = CU_MEMORYTYPE_HOST};
  if (resource.resType == CU_RESOURCE_TYPE_ARRAY) {
    copy.srcMemoryType = CU_MEMORYTYPE_ARRAY;
    copy.srcArray = resource.res.array.hArray;
    MEMTUNE_MUST(cuArray3DGetDescriptor, &shape, copy.srcArray);
  } else if (resource.resType == CU_RESOURCE_TYPE_PITCH2D) {
    const auto& rows = resource.res.pitch2D;
    shape = {rows.width, rows.height, 0, rows.format, rows.numChannels, 0};
    copy.srcDevice = rows.devPtr;
    copy.srcPitch = rows.pitchInBytes;
    copy.srcHeight = rows.height;
  } else if (resource.resType == CU_RESOURCE_TYPE_LINEAR) {
    shape = {0, 0, 0, resource.res.linear.format, resource.res.linear.numChannels, 0};
  }
  static const std::map<CUarray_format, std::pair<const char*, std::size_t>> types{
      {CU_AD_FORMAT_UNSIGNED_INT8, {"u8", 1}},   {CU_AD_FORMAT_UNSIGNED_INT16, {"u16", 2}},
      {CU_AD_FORMAT_UNSIGNED_INT32, {"u32", 4}}, {CU_AD_FORMAT_SIGNED_INT8, {"i8", 1}},
      {CU_AD_FORMAT_SIGNED_INT16, {"i16", 2}},   {CU_AD_FORMAT_SIGNED_INT32, {"i32", 4}},
      {CU_AD_FORMAT_HALF, {"f16", 2}},           {CU_AD_FORMAT_FLOAT, {"f32", 4}}};
  Json& entry = textures_.emplace_back(Json{{"handle", texture}});
  const auto type = types.find(shape.Format);
  if (type == types.end() || (shape.Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP)) != 0) return;
  const std::size_t texel_bytes = type->second.second * shape.NumChannels;
  const bool is_flat = resource.resType == CU_RESOURCE_TYPE_LINEAR;
  if (is_flat) shape.Width = resource.res.linear.sizeInBytes / texel_bytes;
  copy.dstPitch = copy.WidthInBytes = shape.Width * texel_bytes;
  copy.dstHeight = copy.Height = std::max<std::size_t>(shape.Height, 1);
  copy.Depth = std::max<std::size_t>(shape.Depth, 1);
  const std::size_t bytes = copy.WidthInBytes * copy.Height * copy.Depth;
  entry.update({{"type", type->second.first},
                {"lanes", shape.NumChannels},
                {"extents", {shape.Depth, shape.Height, shape.Width}},
                {"is_flat", is_flat},
                {"filter", reading.filterMode},
                {"address_mode", reading.addressMode[0]},
                {"normalized", (reading.flags & CU_TRSF_NORMALIZED_COORDINATES) != 0},
                {"reads_integers", (reading.flags & CU_TRSF_READ_AS_INTEGER) != 0},
                {"bytes", bytes}});
  if (bytes > most_bytes_ - bytes_) return;
  bytes_ += bytes;
  entry["before"] = std::to_string(files_++) + ".before";
  const Path path = folder_ / entry["before"].get<std::string>();
  if (is_flat) return download({resource.res.linear.devPtr, bytes}, path);
  std::vector<char> texels(bytes);
  copy.dstHost = texels.data();
  MEMTUNE_MUST(cuMemcpy3D, &copy);
  std::ofstream file(path, std::ios::binary);
  file.write(texels.data(), static_cast<std::streamsize>(bytes));
  require_written(file, path);
}

bool Snapshot::save_changes() {
  bool has_changed = false;
  const auto save_if_changed = [&](Json& entry) {
    if (!entry.contains("before")) return;
    const Range range{entry.at("address"), entry.at("bytes")};
    const Path before = entry.at("before").get<std::string>();
    if (!differs(range, folder_ / before)) return;
    entry["after"] = Path(before).replace_extension(".after").string();
    download(range, folder_ / entry["after"].get<std::string>());
    has_changed = true;
  };
  for (auto& [address, region] : regions_) save_if_changed(region);
  for (Json& variable : variables_) save_if_changed(variable);
  return has_changed;
}

Json Snapshot::description() const {
  Json regions = Json::array();
  for (const auto& [address, region] : regions_) regions.push_back(region);
  return {{"regions", regions}, {"variables", variables_}, {"textures", textures_}};
}

}  // namespace memtune::injected
