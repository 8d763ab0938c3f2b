#include "explain/own_limits.h"

#include <fmt/format.h>

#include <algorithm>

#include "explain/figures.h"

namespace memtune {
namespace {

// A multiprocessor issues four warps' instructions a cycle; this is a fast clock's worth.
constexpr double instructions_per_us = 4 * 2000;
// And it is held back by them well before it issues one in every slot.
constexpr double telling_issue_share = 0.5;

class OwnLimits {
 public:
  OwnLimits(const Gpu& gpu, double bytes, const Specimen& specimen, std::vector<Cause>& found)
      : gpu_(gpu), bytes_(bytes), specimen_(specimen), found_(found) {}

  void add() {
    if (specimen_.gathers) gather();
    std::ranges::for_each(directions, [&](const Traffic& traffic) { narrow_by_itself(traffic); });
    little_in_flight();
    if (!specimen_.counters) return;
    const Counters& counted = *specimen_.counters;
    if (const double atomics = counted.atomic_requests + counted.reduction_requests;
        atomics > 0 && atomics >= telling_share * counted.load_requests) {
      found_.push_back({CauseKind::atomics,
                        fmt::format("atomics: {} requests a call, beside {} loads", figure_text(atomics),
                                    figure_text(counted.load_requests)),
                        "add up within a warp or in shared memory first, and make one atomic a block"});
    }
    const double issuing_us = counted.instructions / static_cast<double>(gpu_.multiprocessors) / instructions_per_us;
    if (issuing_us >= telling_issue_share * specimen_.timing.time_us) {
      found_.push_back(
          {CauseKind::instructions,
           fmt::format("instructions: {} for each byte moved, which take {:.2f} us just to issue",
                       figure_text(counted.instructions * warp_size / bytes_), issuing_us),
           "share the index arithmetic among several elements a thread, and use cheaper or packed arithmetic"});
    }
  }

 private:
  void gather() {
    const Traffic& loads = directions[0];
    std::string text = "a gather: it loads from addresses that it must load first, so a thread waits for memory twice";
    if (has_counters(specimen_, {loads.requests, loads.sectors}))
      text += fmt::format("; {} sectors a request, where adjacent loads need {}",
                          figure_text(loads.sectors_a_request(specimen_)), loads.ideal_sectors(specimen_));
    found_.push_back({CauseKind::gather, text,
                      "give a thread several indices and load them all first; sort the indices, or gather whole rows "
                      "of 32 bytes or more"});
  }

  void narrow_by_itself(const Traffic& traffic) {
    const int width = specimen_.*traffic.width;
    if (width == 0 || 4 * width > widest_access_bytes) return;
    if (has_counters(specimen_, {traffic.sectors}) &&
        *specimen_.counters.*traffic.sectors * sector_bytes < telling_share * bytes_)
      return;
    found_.push_back(
        {CauseKind::narrow_accesses,
         fmt::format("narrow {}s: {} byte{} a thread, so a warp moves {} bytes at once where it could move {}",
                     traffic.verb, width, width == 1 ? "" : "s", width * warp_size, widest_access_bytes * warp_size),
         fmt::format("let a thread {} {} adjacent elements as one {}-byte word", traffic.verb,
                     widest_access_bytes / width, widest_access_bytes)});
  }

  void little_in_flight() {
    const Resources& held = specimen_.resources;
    const double each_thread = per(bytes_, static_cast<double>(held.blocks) * held.threads_per_block);
    const double filled = occupancy_of(held, gpu_) * std::min(waves_of(held, gpu_), 1.0);
    if (each_thread > 0 && each_thread <= widest_access_bytes) {
      found_.push_back({CauseKind::little_work,
                        fmt::format("too little in flight: a thread moves {} bytes in all, and then waits or ends",
                                    figure_text(each_thread)),
                        "give a thread several elements, and load them all before it uses one"});
    } else if (filled > 0 && filled * telling_ratio < 1 && specimen_.load_width < widest_access_bytes &&
               std::ranges::count(found_, CauseKind::idle_multiprocessors, &Cause::kind) == 0) {
      found_.push_back(
          {CauseKind::low_occupancy,
           fmt::format("too little in flight: its threads fill {:.0f}% of the GPU, and each loads {} bytes at once",
                       100 * filled, specimen_.load_width),
           "launch more or larger blocks, take fewer registers or less shared memory, or load more at once"});
    }
  }

  const Gpu& gpu_;
  double bytes_;
  const Specimen& specimen_;
  std::vector<Cause>& found_;
};

}  // namespace

void add_own_limits(const Gpu& gpu, double bytes, const Specimen& specimen, std::vector<Cause>& found) {
  OwnLimits(gpu, bytes, specimen, found).add();
}

}  // namespace memtune
