#include "explain/explanation.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "explain/figures.h"
#include "explain/steps.h"

namespace memtune {
namespace {

// Smaller differences are not worth a finding, however steady they are.
constexpr double least_cost = 1.03;
// What a change must add to the changes that it brings along, to count as a finding of its own.
constexpr double least_further_cost = 1.1;
constexpr std::size_t most_costed_findings = 5;
// Arithmetic limits every GPU well before this.
constexpr double compute_bound_flops_per_byte = 40;

std::string ratio_text(double ratio) {
  return ratio < 1.5  ? fmt::format("{:.2f}x", ratio)
         : ratio < 20 ? fmt::format("{:.1f}x", ratio)
                      : figure_text(ratio) + "x";
}

bool is_slower(const Timing& slow, const Timing& fast) {
  const double noise = 2 * (slow.spread_percent + fast.spread_percent) / 100;
  return slow.is_ok() && fast.is_ok() && slow.time_us / fast.time_us >= std::max(least_cost, 1 + noise);
}

// Two variants that differ in one parameter, and in whatever the constraints tie to it.
struct Contrast {
  std::string parameter;
  const Specimen* slow;
  const Specimen* fast;
  std::string setting;  // where the change was made

  double cost() const { return slow->timing.time_us / fast->timing.time_us; }
  Config cure() const { return differences(fast->config, slow->config); }
  bool changes(const std::string& name) const { return cure().find(name) != nullptr; }
};

class Explainer {
 public:
  explicit Explainer(const Evidence& evidence)
      : evidence_(evidence),
        is_reversed_(is_slower(at(evidence.rival).timing, at(evidence.given).timing)),
        slow_(is_reversed_ ? evidence.rival : evidence.given),
        fast_(is_reversed_ ? evidence.given : evidence.rival) {}

  Explanation run() {
    blame_parameters();
    blame_combination();
    blame_build();
    std::ranges::stable_sort(findings_, std::greater(), &Finding::cost);
    findings_.resize(std::min(findings_.size(), most_costed_findings));
    name_hidden_faults();
    name_remaining_faults();
    name_shared_limits();
    return {verdict(), findings_, notes(), automatic_verdict(), automatic_gains()};
  }

 private:
  const Specimen& at(std::size_t position) const { return evidence_.specimens.at(position); }
  double gap() const { return at(slow_).timing.time_us / at(fast_).timing.time_us; }
  std::string title_of(std::size_t position) const {
    const std::string role = role_of(evidence_, position);
    return role == "given" ? "the given variant" : "the " + role;
  }

  // A change is tried on both variants, since one fault can hide another.
  std::vector<Contrast> sides_of(const Swap& swap, bool from_rival) const {
    const std::size_t from = from_rival ? evidence_.rival : evidence_.given;
    const std::size_t to = from_rival ? evidence_.given : evidence_.rival;
    return {{swap.parameter, &at(from), &at(from_rival ? swap.in_rival : swap.in_given), title_of(from)},
            {swap.parameter, &at(from_rival ? swap.in_given : swap.in_rival), &at(to), title_of(to)}};
  }

  // The side with fewer changes along for the ride is the better witness; between equals, the one on which more shows.
  static std::optional<Contrast> best_witness(std::vector<Contrast> sides) {
    std::erase_if(sides, [](const Contrast& side) { return !side.slow->timing.is_ok() || !side.fast->timing.is_ok(); });
    if (sides.empty()) return std::nullopt;
    return std::ranges::min(sides, {},
                            [](const Contrast& side) { return std::pair(side.cure().size(), -side.cost()); });
  }

  std::optional<Contrast> contrast_of(const Swap& swap) const {
    std::vector<Contrast> sides = sides_of(swap, is_reversed_);
    // What would hurt the fast variant by more than the whole gap is not what the slow one suffers from.
    if (sides[1].cost() > least_further_cost * gap()) sides.pop_back();
    const auto best = best_witness(sides);
    return best && is_slower(best->slow->timing, best->fast->timing) ? best : std::nullopt;
  }

  void blame_parameters() {
    if (!is_slower(at(slow_).timing, at(fast_).timing)) return;
    std::vector<Contrast> candidates;
    for (const Swap& swap : evidence_.swaps) {
      if (const auto contrast = contrast_of(swap)) candidates.push_back(*contrast);
    }
    std::ranges::stable_sort(candidates, {}, [](const Contrast& each) { return each.cure().size(); });
    std::vector<Contrast> blamed;
    for (const Contrast& candidate : candidates) {
      double own_cost = candidate.cost();
      bool is_same_choice = false;
      for (const Contrast& other : blamed) {
        if (!candidate.changes(other.parameter)) continue;
        own_cost /= other.cost();
        is_same_choice = is_same_choice || other.changes(candidate.parameter);
      }
      if (is_same_choice || own_cost < std::min(candidate.cost(), least_further_cost)) continue;
      blamed.push_back(candidate);
      findings_.push_back(finding_of(candidate, "costs " + ratio_text(candidate.cost()),
                                     causes_by_step(evidence_, *candidate.slow, *candidate.fast)));
    }
  }

  static Finding finding_of(const Contrast& contrast, const std::string& effect, std::vector<Cause> causes) {
    const Symbol name = contrast.parameter;
    const Config good{{name, contrast.fast->config.at(name)}};
    const Config along = differences(contrast.cure(), good);
    return {
        fmt::format("{}={} {} ({:.2f} us against {:.2f}, in {})", name.str(), to_string(contrast.slow->config.at(name)),
                    effect, contrast.slow->timing.time_us, contrast.fast->timing.time_us, contrast.setting),
        contrast.cost(), contrast.parameter, std::move(causes),
        to_string(good) + (along.empty() ? "" : ", measured together with " + to_string(along))};
  }

  // Where single changes account for under half of the gap, the rest shows only when they are made together.
  void blame_combination() {
    double explained = 1;
    for (const Finding& finding : findings_) explained *= *finding.cost;
    if (!is_slower(at(slow_).timing, at(fast_).timing) || explained * explained >= gap()) return;
    findings_.push_back(
        {fmt::format("the differences together cost {}, which no single one accounts for", ratio_text(gap())), gap(),
         "", causes_by_step(evidence_, at(slow_), at(fast_)),
         to_string(differences(at(fast_).config, at(slow_).config))});
  }

  // The times with -G and without.
  std::optional<std::pair<Timing, Timing>> builds_of(std::size_t position) const {
    const Specimen& specimen = at(position);
    if (!specimen.other_build || !specimen.other_build->is_ok()) return std::nullopt;
    return evidence_.is_debug_build ? std::pair(specimen.timing, *specimen.other_build)
                                    : std::pair(*specimen.other_build, specimen.timing);
  }

  void blame_build() {
    const auto given = builds_of(evidence_.given);
    if (!given || !is_slower(given->first, given->second)) return;
    const auto& [debug, release] = *given;
    const double cost = debug.time_us / release.time_us;
    Finding finding{fmt::format("a debug build (-G) costs {} ({:.2f} us against {:.2f}, in {})", ratio_text(cost),
                                debug.time_us, release.time_us, title_of(evidence_.given)),
                    cost,
                    "",
                    {},
                    "build without -G; -lineinfo gives a profiler its line numbers and costs nothing"};
    std::string text = "it turns the optimiser off";
    if (const auto rival = builds_of(evidence_.rival); rival && evidence_.rival != evidence_.given) {
      const auto order = [](const Timing& a, const Timing& b) { return int{is_slower(a, b)} - int{is_slower(b, a)}; };
      const int with = order(debug, rival->first);
      const int without = order(release, rival->second);
      const char* effect = with == without ? "it keeps the order"
                           : with == 0     ? "it hides the difference"
                           : without == 0  ? "it makes the difference"
                                           : "it reverses the order";
      text = fmt::format("{}: {} takes {} the time of {} with -G, and {} without", effect, title_of(evidence_.given),
                         ratio_text(debug.time_us / rival->first.time_us), title_of(evidence_.rival),
                         ratio_text(release.time_us / rival->second.time_us));
    }
    finding.causes.push_back({CauseKind::debug_build, text});
    findings_.push_back(finding);
  }

  bool is_named(const Cause& cause) const {
    return std::ranges::any_of(findings_, [&](const Finding& finding) {
      return std::ranges::any_of(finding.causes,
                                 [&](const Cause& each) { return each.kind == cause.kind && each.step == cause.step; });
    });
  }

  // A fault can hide behind the wait for memory, and show on another GPU or once the rest is cured.
  void name_hidden_faults() {
    for (const Swap& swap : evidence_.swaps) {
      const auto witness = best_witness(sides_of(swap, false));
      if (!witness || witness->cure().size() > 1 || is_slower(witness->slow->timing, witness->fast->timing)) continue;
      std::vector<Cause> faults = faults_between(evidence_, *witness->slow, *witness->fast);
      std::erase_if(faults, [&](const Cause& fault) { return is_named(fault); });
      if (!faults.empty()) findings_.push_back(finding_of(*witness, "is a fault that costs little here", faults));
    }
  }

  // A fault that no parameter cures has no measured cost, but it is still there.
  void name_remaining_faults() {
    std::vector<Cause> faults = faults_by_step(evidence_, at(evidence_.given));
    std::erase_if(faults, [&](const Cause& fault) {
      // Blocks are few because the work is, where launches rule.
      return is_named(fault) || is_shared_limit(fault.kind) ||
             (fault.kind == CauseKind::idle_multiprocessors && is_launch_bound());
    });
    for (const Cause& fault : faults) {
      findings_.push_back(
          {"a fault of the given variant whose own cost was not measured", {}, "", {fault}, fault.advice});
    }
  }

  // No comparison shows what the winner suffers from too.
  void name_shared_limits() {
    const Specimen& winner = at(evidence_.winner);
    if (!evidence_.ceiling || is_close_to_ceiling(evidence_, winner) || is_compute_bound() || evidence_.is_debug_build)
      return;
    // Where launches rule, a gap of less than one more launch says nothing of the kernel.
    if (is_launch_bound() && winner.timing.time_us < 2 * evidence_.ceiling->time_us) return;
    std::vector<Cause> limits = faults_by_step(evidence_, winner);
    // The given variant's own faults have been named.
    const bool has_named_fault =
        std::erase_if(limits, [&](const Cause& limit) { return !is_shared_limit(limit.kind) && is_named(limit); }) > 0;
    // A stride or a spill of the winner's own explains the gap.
    if (has_named_fault) return;
    std::vector<std::string> cures;
    for (const Cause& limit : limits) {
      if (std::ranges::count(cures, limit.advice) == 0) cures.push_back(limit.advice);
    }
    if (has_automatic_gain())
      cures.emplace_back("or launch it through a header, which has the automatic parameters below");
    if (cures.empty())
      cures.emplace_back("none is known; if the kernel must move more than its buffers hold, state its 'bytes'");
    findings_.push_back(
        {fmt::format(
             "even the winner takes {} a copy's time ({:.2f} us against {:.2f}), which no parameter of the space cures",
             ratio_text(winner.timing.time_us / evidence_.ceiling->time_us), winner.timing.time_us,
             evidence_.ceiling->time_us),
         {},
         "",
         limits,
         fmt::to_string(fmt::join(cures, "; "))});
  }

  bool has_automatic_gain() const {
    return evidence_.automatic && is_slower(at(evidence_.winner).timing, at(*evidence_.automatic).timing);
  }

  std::string automatic_verdict() const {
    if (!evidence_.automatic) return "";
    const Timing& timing = at(*evidence_.automatic).timing;
    if (!timing.is_ok()) return "The stored variant with automatic parameters is now " + timing.failure;
    const double written_us = at(evidence_.winner).timing.time_us;
    return fmt::format(
        "With automatic parameters it takes {:.2f} us against the winner's {:.2f} as written, a gain of {}.",
        timing.time_us, written_us, ratio_text(written_us / timing.time_us));
  }

  std::vector<AutomaticGain> automatic_gains() const {
    std::vector<AutomaticGain> gains;
    if (!evidence_.automatic || !at(*evidence_.automatic).timing.is_ok()) return gains;
    for (const auto& [settings, words, without] : evidence_.automatic_effects) {
      const Timing& timing = at(without).timing;
      gains.push_back(
          {to_string(settings),
           timing.is_ok() ? std::optional(timing.time_us / at(*evidence_.automatic).timing.time_us) : std::nullopt,
           words});
    }
    return gains;
  }

  std::string verdict() const {
    const Specimen& given = at(evidence_.given);
    const std::string share =
        evidence_.ceiling && !is_compute_bound()
            ? fmt::format(", at {:.0f}% of the ceiling", 100 * evidence_.ceiling->time_us / given.timing.time_us)
            : "";
    if (evidence_.given == evidence_.rival)
      return fmt::format("The given variant is {}{}.",
                         evidence_.given == evidence_.winner ? "the winner" : "its own rival", share);
    const std::string rival = title_of(evidence_.rival);
    if (!is_slower(at(slow_).timing, at(fast_).timing))
      return fmt::format("The given variant is about as fast as {}{}.", rival, share);
    return fmt::format("The given variant is {} {} than {}{}.", ratio_text(gap()), is_reversed_ ? "faster" : "slower",
                       rival, share);
  }

  double peak_time_us() const {
    return per(static_cast<double>(evidence_.bytes) / 1e3, evidence_.subject.gpu.peak_gb_per_s);
  }
  bool is_launch_bound() const {
    return evidence_.ceiling && peak_time_us() > 0 && evidence_.ceiling->time_us >= 2 * peak_time_us();
  }
  double flops_per_byte() const { return per(evidence_.flops.value_or(0), static_cast<double>(evidence_.bytes)); }
  bool is_compute_bound() const { return flops_per_byte() >= compute_bound_flops_per_byte; }

  std::vector<std::string> notes() const {
    std::vector<std::string> notes;
    const auto megabytes = [](std::int64_t bytes) {
      return fmt::format("{:.3g} MB", static_cast<double>(bytes) / 1e6);
    };
    const Subject& subject = evidence_.subject;
    if (is_compute_bound()) {
      notes.push_back(
          fmt::format("at {} FLOPs a byte, arithmetic limits this kernel and no variant can reach a copy's time",
                      figure_text(flops_per_byte())));
    } else if (is_launch_bound()) {
      notes.push_back(fmt::format(
          "launch cost rules at this size: a plain copy takes {:.2f} us, of which moving the bytes accounts for {:.2f}",
          evidence_.ceiling->time_us, peak_time_us()));
    }
    if (evidence_.bytes <= subject.gpu.l2_bytes) {
      notes.push_back(
          fmt::format("its {} fit in the {} of L2, {}", megabytes(evidence_.bytes), megabytes(subject.gpu.l2_bytes),
                      subject.cache == CacheMode::warm
                          ? "so these times are the cache's and not the memory's"
                          : "so calls that reuse their buffers can be faster; --cache warm measures those"));
    }
    for (const std::size_t position : std::set{evidence_.given, evidence_.rival, evidence_.winner}) {
      if (const auto& other = at(position).other_build; other && !other->is_ok()) {
        notes.push_back(fmt::format("{} -G, {} is {}", evidence_.is_debug_build ? "without" : "with",
                                    title_of(position), other->failure));
      }
    }
    for (const Flag flag : evidence_.flags) {
      notes.emplace_back(flag == Flag::other_process ? "another process was using the GPU, so doubt the times"
                                                     : "the GPU's clocks dipped, so doubt the times");
    }
    std::string lacking;
    for (const CounterField& field : counter_fields) {
      const auto& counters = at(evidence_.given).counters;
      if (counters && std::isnan(*counters.*field.member))
        lacking += (lacking.empty() ? "" : ", ") + std::string(field.name);
    }
    if (!lacking.empty())
      notes.push_back("this GPU does not count " + lacking + ", so what those would show is left out");
    if (!evidence_.counters_missing.empty()) {
      notes.push_back("strides, bank conflicts and DRAM traffic cannot be seen without hardware counters: " +
                      evidence_.counters_missing);
    }
    return notes;
  }

  const Evidence& evidence_;
  bool is_reversed_;  // the rival is the slower
  std::size_t slow_;
  std::size_t fast_;
  std::vector<Finding> findings_;
};

}  // namespace

Explanation explain(const Evidence& evidence) { return Explainer(evidence).run(); }

std::string role_of(const Evidence& evidence, std::size_t specimen) {
  return specimen == evidence.given ? "given" : specimen == evidence.winner ? "winner" : "rival";
}

Config differences(const Config& config, const Config& base) {
  Config changes;
  for (const auto& [name, value] : config) {
    const Value* before = base.find(name);
    if (before == nullptr || !same_value(*before, value)) changes.set(name, value);
  }
  return changes;
}

}  // namespace memtune
