// The order in which a table's entries are tried: this GPU model's, then its architecture's or, if that has none, the
// nearest architecture's, then the general ones; and among those, the nearest problem first.
#pragma once

#include "distances.h"
#include "plan.h"

namespace memtune {
namespace runtime {

enum class Match {
  none,                // the call is refused
  empty,               // there is nothing to compute
  general,             // one of the space's fallbacks, or its baseline
  other_architecture,  // tuned on the nearest compute capability that has results
  architecture,        // tuned on another GPU of this compute capability
  model                // tuned on this GPU model
};

template <typename Config, std::size_t size_count>
struct Entry {
  const char* gpu;  // empty for a general entry, which has no time either
  int compute_capability;
  const char* problem;
  const char* cache;
  double time_us;
  double percent_of_ceiling;
  bool serves_other_sizes;
  std::array<long long, size_count> sizes;
  int kind;  // problems are of one kind if they differ in nothing but sizes, as far as the kernel can tell
  int variant;
  Config config;
  const char* automatic = "";  // its automatic parameters, as NAME=VALUE with spaces between
};

namespace detail {

// `memtune::Entry` is ambiguous where headers from two versions of memtune meet.
template <typename Config, std::size_t size_count>
using TableEntry = Entry<Config, size_count>;

// The entries of one kind for one GPU model, or for all of an architecture if it names none.
struct Group {
  int kind;
  int compute_capability;
  const char* gpu;
  long long multiprocessors;  // this and the next are 0 unless several models have that name
  long long l2_bytes;
  std::size_t begin;
  std::size_t end;

  bool is_for(const Gpu& device, long long nearest_architecture) const {
    if (multiprocessors != 0 && (multiprocessors != device.multiprocessors || l2_bytes != device.l2_bytes))
      return false;
    if (gpu != nullptr) return compute_capability == device.compute_capability && std::strcmp(gpu, device.name) == 0;
    return compute_capability == 0 || compute_capability == nearest_architecture;
  }
  Match match(const Gpu& device) const {
    if (gpu != nullptr || compute_capability == 0) return gpu != nullptr ? Match::model : Match::general;
    return compute_capability == device.compute_capability ? Match::architecture : Match::other_architecture;
  }
};

// Of those that have entries of this kind.
template <typename Groups>
long long nearest_architecture(const Groups& groups, int kind, long long wanted) {
  const auto distance = [&](long long tuned) { return architecture_distance(tuned, wanted); };
  long long nearest = 0;
  for (const Group& group : groups) {
    if (group.kind != kind || group.compute_capability == 0) continue;
    if (nearest == 0 || distance(group.compute_capability) < distance(nearest)) nearest = group.compute_capability;
  }
  return nearest;
}

template <typename Tuning>
typename Tuning::Place place_of(const Tuning& tuning, int kind, const typename Tuning::Sizes& sizes) {
  typename Tuning::Place place{};
  static constexpr Gpu any_gpu{};
  run_statements(tuning, tuning.kinds[std::size_t(kind)].place_program, sizes, any_gpu,
                 [&](Statement, Operands operands) {
                   place[operands.small(1)] = coordinate(operands[2]);
                   return true;
                 });
  return place;
}

inline constexpr float out_of_reach = 1e15F;

// Where the entries lie, an array for each coordinate, so that the compiler can measure `lanes` of them at once.
template <typename Tuning>
class Atlas {
 public:
  static constexpr std::size_t lanes = 4;
  using Column = decltype(one_for_each<float, lanes>(Tuning::entries));

  explicit Atlas(const Tuning& tuning) : stretch_(one_for_each<float, lanes>(tuning.entries)) {
    for (std::size_t axis = 0; axis != tuning.coordinate_count; ++axis) axes_[axis] = stretch_;
    for (std::size_t i = 0; i != tuning.entries.size(); ++i) {
      const auto& entry = tuning.entries[i];
      const auto place = place_of(tuning, entry.kind, entry.sizes);
      for (std::size_t axis = 0; axis != tuning.coordinate_count; ++axis) axes_[axis][i] = place[axis];
      stretch_[i] = entry.serves_other_sizes ? 1 : 1e24F;
    }
  }

  // The squares of the distances to a group's entries. One that serves its own sizes only is near or out of reach.
  void measure(const Tuning& tuning, const typename Tuning::Place& place, const Group& group, Column& squares) const {
    for (std::size_t first = group.begin; first < group.end; first += lanes) {
      float sums[lanes] = {};
      for (std::size_t axis = 0; axis != tuning.coordinate_count; ++axis) {
        for (std::size_t i = 0; i != lanes; ++i) {
          const float gap = axes_[axis][first + i] - place[axis];
          sums[i] += gap * gap;
        }
      }
      for (std::size_t i = 0; i != lanes; ++i) sums[i] *= stretch_[first + i];
      std::memcpy(&squares[first], sums, sizeof sums);
    }
  }

 private:
  std::array<Column, std::tuple_size_v<typename Tuning::Place>> axes_{};
  Column stretch_;
};

// The library's table has an overload of its own, as it has for image_for and shared_library.
template <typename Tuning>
const Atlas<Tuning>& atlas_of(const Tuning& tuning) {
  static const Atlas<Tuning> atlas(tuning);
  return atlas;
}

// The last entry with these very sizes, or else the first of the nearest, or else the group's end.
template <typename Tuning>
std::size_t nearest_in(const Tuning& tuning, const Group& group, const float* squares,
                       const typename Tuning::Sizes& sizes) {
  // Floats that are not negative sort as their bits do, and comparing integers takes no branch.
  std::uint64_t least = bits_of(out_of_reach) << 32;
  for (std::size_t i = group.begin; i != group.end; ++i) least = std::min(least, bits_of(squares[i]) << 32 | i);
  if (least == bits_of(out_of_reach) << 32) return group.end;
  const std::size_t first = least & 0xffffffff;
  for (std::size_t i = group.end - 1; squares[first] == 0 && i != first; --i) {
    if (squares[i] == 0 && tuning.entries[i].sizes == sizes) return i;
  }
  return first;
}

// Offers each variant once, with its best entry and how that matches, until `take` returns true.
template <typename Tuning, typename Take>
bool offer_entries(const Tuning& tuning, int kind, const typename Tuning::Sizes& sizes, const Gpu& gpu, Take take) {
  const Atlas<Tuning>& atlas = atlas_of(tuning);
  const auto place = place_of(tuning, kind, sizes);
  auto squares = one_for_each<float, Atlas<Tuning>::lanes>(tuning.entries);
  auto offered = one_for_each<bool>(tuning.variants);
  const long long architecture = nearest_architecture(tuning.groups, kind, gpu.compute_capability);
  for (const Group& group : tuning.groups) {
    if (group.kind != kind || !group.is_for(gpu, architecture)) continue;
    atlas.measure(tuning, place, group, squares);
    for (std::size_t i = 0; (i = nearest_in(tuning, group, squares.data(), sizes)) != group.end;) {
      const auto& entry = tuning.entries[i];
      squares[i] = out_of_reach;
      if (!entry.serves_other_sizes && entry.sizes != sizes) continue;
      if (!offered[std::size_t(entry.variant)] && take(entry, group.match(gpu))) return true;
      offered[std::size_t(entry.variant)] = true;
      for (std::size_t other = group.begin; other != group.end; ++other) {
        if (tuning.entries[other].variant == entry.variant) squares[other] = out_of_reach;
      }
    }
  }
  return false;
}

// In doublings of a size.
template <std::size_t count>
double distance_between(const std::array<long long, count>& a, const std::array<long long, count>& b) {
  const auto positive = [](long long size) { return std::max(static_cast<float>(size), 0.5F); };
  float squares = 0;
  for (std::size_t i = 0; i != count; ++i) {
    if (a[i] == b[i]) continue;
    const float doublings = std::log2(positive(a[i]) / positive(b[i]));
    squares += std::max(doublings * doublings, 1e-37F);
  }
  return std::sqrt(squares);
}

}  // namespace detail
}  // namespace runtime
}  // namespace memtune
