#include "explain/causes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.h"
#include "explain/figures.h"
#include "explain/own_limits.h"

namespace memtune {
namespace {

constexpr double close_to_ceiling = 0.9;
// The counter also takes in waits for L1's banks, which give conflict-free code a fraction of one.
constexpr double telling_conflicts = 0.9;
// A conflict holds a multiprocessor's shared memory for a cycle; this is a slow clock's worth.
constexpr double conflicts_per_us = 1000;
constexpr double registers_per_multiprocessor = 65536;

// `fast` may be missing, and then only what is a fault by itself is named.
class Diagnosis {
 public:
  Diagnosis(const Evidence& evidence, const Specimen& slow, const Specimen* fast, double lost_us)
      : gpu_(evidence.subject.gpu),
        bytes_(static_cast<double>(evidence.bytes)),
        slow_(slow),
        fast_(fast),
        lost_us_(lost_us),
        is_counted_(slow.counters && (fast == nullptr || fast->counters)) {}

  std::vector<Cause> causes() {
    for (const Traffic& traffic : directions) {
      if (!uncoalesced(traffic)) repeated(traffic);
      narrow(traffic);
    }
    conflicts("load", &Counters::shared_load_conflicts, &Counters::shared_loads);
    conflicts("store", &Counters::shared_store_conflicts, &Counters::shared_stores);
    spills();
    dram_traffic();
    idle_multiprocessors();
    if (fast_ != nullptr) {
      atomics();
      launches();
    }
    if (fast_ != nullptr && found_.empty()) {
      low_occupancy();
      partial_wave();
      little_work();
      instructions();
    }
    if (fast_ == nullptr) add_own_limits(gpu_, bytes_, slow_, found_);
    std::ranges::stable_sort(found_, {}, &Cause::kind);
    return found_;
  }

 private:
  template <typename Measure>
  double of_fast(Measure measure) const {
    return fast_ != nullptr ? measure(*fast_) : 0;
  }
  // ", against 4", if there is a faster variant.
  template <typename Measure>
  std::string against(Measure measure, std::string_view unit = "") const {
    return fast_ != nullptr ? fmt::format(", against {}{}", figure_text(measure(*fast_)), unit) : "";
  }
  template <typename Measure>
  bool exceeds(Measure measure, double ratio = telling_ratio) const {
    return measure(slow_) > 0 && measure(slow_) >= ratio * of_fast(measure);
  }
  static auto counter(double Counters::*member) {
    return [member](const Specimen& specimen) { return *specimen.counters.*member; };
  }
  // A comparison with a counter that the chip lacks is false, which suits a rule that needs it. This is for those that
  // can do without.
  bool has_counted(std::initializer_list<double Counters::*> members) const {
    return is_counted_ && has_counters(slow_, members);
  }
  bool has_excess_sectors(const Traffic& traffic) const {
    const auto sectors = counter(traffic.sectors);
    return is_counted_ && exceeds(sectors) &&
           (sectors(slow_) - of_fast(sectors)) * sector_bytes >= telling_share * bytes_;
  }

  bool uncoalesced(const Traffic& traffic) {
    // A gather's scattered loads are no stride that another order of the threads would mend.
    const bool is_gather = fast_ == nullptr && slow_.gathers && traffic.width == &Specimen::load_width;
    if (is_gather || !has_excess_sectors(traffic)) return false;
    // Rows that start inside a sector cost one more, and that is not a stride.
    const bool is_scattered = traffic.sectors_a_request(slow_) >= telling_ratio * traffic.ideal_sectors(slow_) + 1;
    if (!is_scattered || !exceeds([&](const Specimen& each) { return traffic.waste(each); })) return false;
    const std::string other =
        fast_ == nullptr ? ""
                         : fmt::format("; against {} for {}-byte ones", figure_text(traffic.sectors_a_request(*fast_)),
                                       traffic.ideal_sectors(*fast_));
    found_.push_back(
        {CauseKind::uncoalesced,
         fmt::format("strided {0}s: {1} sectors a request for {2}-byte {0}s, which need {2}{3}", traffic.verb,
                     figure_text(traffic.sectors_a_request(slow_)), traffic.ideal_sectors(slow_), other),
         fmt::format("let neighbouring threads {} neighbouring addresses, which takes {} sectors", traffic.verb,
                     traffic.ideal_sectors(slow_))});
    return true;
  }

  void repeated(const Traffic& traffic) {
    if (fast_ == nullptr || !has_excess_sectors(traffic)) return;
    const auto multiple = [&](const Specimen& each) { return *each.counters.*traffic.sectors * sector_bytes / bytes_; };
    std::string text = fmt::format("repeated {0}s: it {0}s {1}x the bytes that the kernel must move{2}", traffic.verb,
                                   figure_text(multiple(slow_)), against(multiple, "x"));
    if (traffic.sectors == &Counters::load_sectors && has_counted({&Counters::l1_load_hits})) {
      text += fmt::format("; L1 serves {:.0f}%",
                          100 * std::min(per(slow_.counters->l1_load_hits, slow_.counters->load_sectors), 1.0));
    }
    found_.push_back({CauseKind::repeated_accesses, text});
  }

  void narrow(const Traffic& traffic) {
    if (fast_ == nullptr || slow_.*traffic.width == 0 || slow_.*traffic.width >= fast_->*traffic.width) return;
    const auto requests = counter(traffic.requests);
    std::string text = fmt::format("narrow {}s: {} byte{} a thread, against {}", traffic.verb, slow_.*traffic.width,
                                   slow_.*traffic.width == 1 ? "" : "s", fast_->*traffic.width);
    if (has_counted({traffic.requests, traffic.sectors})) {
      // The few stores of a sum do not matter, however narrow they are.
      if (!exceeds(requests) || *slow_.counters.*traffic.sectors * sector_bytes < telling_share * bytes_) return;
      text += fmt::format(", so {}x the requests", figure_text(per(requests(slow_), requests(*fast_))));
    }
    found_.push_back({CauseKind::narrow_accesses, text});
  }

  void conflicts(const char* verb, double Counters::*conflicts, double Counters::*accesses) {
    if (!is_counted_) return;
    const auto total = counter(conflicts);
    const auto each_access = [&](const Specimen& each) { return per(total(each), *each.counters.*accesses); };
    const double stalled_us =
        (total(slow_) - of_fast(total)) / static_cast<double>(gpu_.multiprocessors) / conflicts_per_us;
    if (each_access(slow_) - of_fast(each_access) < telling_conflicts || !exceeds(total, 2)) return;
    if (stalled_us < telling_share * lost_us_) return;
    found_.push_back(
        {CauseKind::bank_conflicts,
         fmt::format("bank conflicts: {} a shared {}{}", figure_text(each_access(slow_)), verb, against(each_access)),
         "pad each row of the shared array by one access, or swizzle it"});
  }

  void spills() {
    const auto stack = [](const Specimen& each) { return static_cast<double>(each.resources.local_bytes); };
    if (!exceeds(stack)) return;
    std::string text = fmt::format("spills: {} bytes of local memory a thread at {} registers{}",
                                   slow_.resources.local_bytes, slow_.resources.registers, against(stack));
    if (fast_ != nullptr) text += fmt::format(" at {}", fast_->resources.registers);
    if (has_counted({&Counters::local_load_sectors, &Counters::local_store_sectors})) {
      const auto share = [&](const Specimen& each) {
        return (each.counters->local_load_sectors + each.counters->local_store_sectors) * sector_bytes / bytes_;
      };
      // A stack that is reserved and hardly touched costs nothing.
      if (share(slow_) - of_fast(share) < telling_share) return;
      text += fmt::format("; that adds {:.0f}% to the bytes moved", 100 * share(slow_));
    }
    found_.push_back(
        {CauseKind::spills, text, "allow more registers or hold fewer values, and index arrays only with constants"});
  }

  void dram_traffic() {
    constexpr double telling_excess = 1.2;
    const auto multiple = [&](const Specimen& each) {
      return (each.counters->dram_read_bytes + each.counters->dram_write_bytes) / bytes_;
    };
    if (!is_counted_ || !exceeds(multiple, telling_excess)) return;
    if (multiple(slow_) < (fast_ != nullptr ? telling_excess : telling_ratio)) return;
    const auto hits = [](const Specimen& each) {
      return std::round(100 * std::min(per(each.counters->l2_read_hits, each.counters->l2_read_sectors), 1.0));
    };
    std::string text =
        fmt::format("DRAM traffic: {}x the minimum{}", figure_text(multiple(slow_)), against(multiple, "x"));
    if (has_counted({&Counters::l2_read_hits, &Counters::l2_read_sectors}))
      text += fmt::format("; {}% of reads hit L2{}", hits(slow_), against(hits, "%"));
    found_.push_back(
        {CauseKind::dram_traffic, text, "use whole sectors, and order the blocks so that shared data is still in L2"});
  }

  void idle_multiprocessors() {
    const auto blocks = [](const Specimen& each) { return static_cast<double>(each.resources.blocks); };
    const auto multiprocessors = static_cast<double>(gpu_.multiprocessors);
    if (blocks(slow_) == 0 || blocks(slow_) * telling_ratio > multiprocessors) return;
    if (fast_ != nullptr && blocks(*fast_) < telling_ratio * blocks(slow_)) return;
    found_.push_back({CauseKind::idle_multiprocessors,
                      fmt::format("idle multiprocessors: {} blocks for {} of them{}", slow_.resources.blocks,
                                  gpu_.multiprocessors, against(blocks, " blocks")),
                      "split the work among more blocks"});
  }

  void atomics() {
    const auto requests = [](const Specimen& each) {
      return each.counters->atomic_requests + each.counters->reduction_requests;
    };
    if (!is_counted_ || !exceeds(requests, 2)) return;
    found_.push_back({CauseKind::atomics,
                      fmt::format("atomics: {} requests a call{}", figure_text(requests(slow_)), against(requests))});
  }

  void launches() {
    // A launch takes a microsecond or two, and explains no more than that.
    constexpr double launch_us = 3;
    if (lost_us_ > launch_us * slow_.launches) return;
    if (slow_.launches > fast_->launches) {
      found_.push_back({CauseKind::launches,
                        fmt::format("launch cost: {} steps a call, against {}", slow_.launches, fast_->launches)});
    } else if (!slow_.dependent && fast_->dependent) {
      found_.push_back(
          {CauseKind::launches,
           fmt::format("launch cost: {:.2f} us a call that dependent launch overlaps with the call before", lost_us_)});
    }
  }

  void low_occupancy() {
    const auto percent = [&](const Specimen& each) {
      return std::round(100 * occupancy_of(each.resources, gpu_) * std::min(waves_of(each.resources, gpu_), 1.0));
    };
    if (percent(slow_) == 0 || percent(slow_) * telling_ratio > percent(*fast_)) return;
    const Resources& held = slow_.resources;
    const double one_more = held.blocks_per_multiprocessor + 1;
    // The driver keeps a kibibyte for each block, and registers are dealt in eights.
    const bool lacks_shared = one_more * (held.shared_bytes + 1024) > gpu_.shared_bytes_per_multiprocessor;
    const bool lacks_registers =
        one_more * held.threads_per_block * 8 * std::ceil(held.registers / 8.0) > registers_per_multiprocessor;
    const std::string limit = waves_of(held, gpu_) < 1 ? fmt::format("a grid of {} blocks", with_commas(held.blocks))
                              : lacks_shared
                                  ? fmt::format("{} bytes of shared memory a block", with_commas(held.shared_bytes))
                              : lacks_registers ? fmt::format("{} registers a thread", held.registers)
                                                : fmt::format("blocks of {} threads", held.threads_per_block);
    found_.push_back({CauseKind::low_occupancy,
                      fmt::format("perhaps occupancy: {}% with {}{}", percent(slow_), limit, against(percent, "%"))});
  }

  void partial_wave() {
    const auto filled = [&](const Specimen& each) {
      return per(waves_of(each.resources, gpu_), std::ceil(waves_of(each.resources, gpu_)));
    };
    if (waves_of(slow_.resources, gpu_) <= 1 || filled(slow_) + 0.15 > filled(*fast_)) return;
    found_.push_back({CauseKind::partial_wave,
                      fmt::format("perhaps a thin last wave: the grid fills the GPU {:.2f} times, against {:.2f}",
                                  waves_of(slow_.resources, gpu_), waves_of(fast_->resources, gpu_))});
  }

  void little_work() {
    const auto bytes = [&](const Specimen& each) {
      return per(bytes_, static_cast<double>(each.resources.blocks) * each.resources.threads_per_block);
    };
    if (bytes(slow_) == 0 || bytes(slow_) > 2 * widest_access_bytes || 2 * bytes(slow_) > bytes(*fast_)) return;
    found_.push_back({CauseKind::little_work, fmt::format("perhaps too little in flight: a thread moves {} bytes{}",
                                                          figure_text(bytes(slow_)), against(bytes))});
  }

  void instructions() {
    const auto count = counter(&Counters::instructions);
    if (!is_counted_ || !exceeds(count, 1.15)) return;
    found_.push_back({CauseKind::instructions, fmt::format("perhaps instructions: it executes {}x as many",
                                                           figure_text(per(count(slow_), count(*fast_))))});
  }

  const Gpu& gpu_;
  double bytes_;
  const Specimen& slow_;
  const Specimen* fast_;
  double lost_us_;
  bool is_counted_;
  std::vector<Cause> found_;
};

}  // namespace

std::vector<Cause> causes_between(const Evidence& evidence, const Specimen& slow, const Specimen& fast) {
  return Diagnosis(evidence, slow, &fast, slow.timing.time_us - fast.timing.time_us).causes();
}

std::vector<Cause> faults_between(const Evidence& evidence, const Specimen& faulty, const Specimen& sound) {
  // With no lost time to account for, a fault must be large beside the whole call.
  std::vector<Cause> faults = Diagnosis(evidence, faulty, &sound, faulty.timing.time_us).causes();
  std::erase_if(faults, [](const Cause& cause) { return cause.kind > CauseKind::spills; });
  return faults;
}

std::vector<Cause> faults_of(const Evidence& evidence, const Specimen& specimen) {
  const double ceiling_us = evidence.ceiling ? evidence.ceiling->time_us : 0;
  if (is_close_to_ceiling(evidence, specimen)) return {};
  return Diagnosis(evidence, specimen, nullptr, specimen.timing.time_us - ceiling_us).causes();
}

bool is_close_to_ceiling(const Evidence& evidence, const Specimen& specimen) {
  return evidence.ceiling && evidence.ceiling->time_us >= close_to_ceiling * specimen.timing.time_us;
}

bool is_shared_limit(CauseKind kind) {
  return kind > CauseKind::dram_traffic && kind != CauseKind::idle_multiprocessors;
}

}  // namespace memtune
