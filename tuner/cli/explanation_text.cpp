#include "cli/explanation_text.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>

#include "explain/figures.h"
#include "explain/steps.h"
#include "summary/summary.h"
#include "summary/table.h"

namespace memtune {
namespace {

std::string labelled(const std::string& label, const std::string& words) {
  return wrapped(label, excerpt(words, 2000));
}

std::set<std::size_t> principals_of(const Evidence& evidence) {
  return {evidence.given, evidence.rival, evidence.winner};
}

std::string findings_text(const Explanation& explanation) {
  if (explanation.findings.empty()) return "No fault was found.\n\n";
  std::string text;
  int number = 0;
  for (const Finding& finding : explanation.findings) {
    text += labelled(fmt::format("{}.", ++number), finding.headline);
    for (const Cause& cause : finding.causes)
      text += labelled("   why: ", (cause.step.empty() ? "" : "in " + cause.step + ", ") + cause.evidence);
    if (finding.causes.empty()) text += "   why:  nothing that was measured says\n";
    text += labelled("   cure:", finding.cure);
  }
  return text + "\n";
}

std::string automatic_text(const Explanation& explanation, const Evidence& evidence) {
  std::string text = explanation.automatic_verdict.empty() ? "" : excerpt(explanation.automatic_verdict, 400) + "\n";
  for (const auto& [settings, gain, words] : explanation.automatic) {
    text += labelled("-", settings + (gain ? fmt::format(" ({:.2f}x, given the others)", *gain) : ""));
    text += labelled("   ", words);
  }
  if (!evidence.automatic_obstacles.empty()) text += "Automatic parameters that do not apply:\n";
  for (const std::string& obstacle : evidence.automatic_obstacles) text += labelled("-", obstacle);
  return text.empty() ? "" : text + "\n";
}

// A column for each of the variants that were asked about.
class SideBySide {
 public:
  explicit SideBySide(const Evidence& evidence) : evidence_(evidence), table_(headings(evidence)) {}

  void add(const std::string& label, const std::function<std::string(const Specimen&)>& cell) {
    std::vector<std::string> cells{label};
    for (const std::size_t position : principals_of(evidence_)) cells.push_back(cell(evidence_.specimens[position]));
    if (std::ranges::count(cells, "-") + 1 < std::ssize(cells)) table_.add(std::move(cells));
  }
  void add_ratio(const std::string& label, double Counters::*amount, double Counters::*count, double scale = 1) {
    add(label, [=](const Specimen& each) {
      if (!each.counters || !(*each.counters.*count > 0) || std::isnan(*each.counters.*amount)) return std::string("-");
      return fmt::format("{:.1f}", scale * *each.counters.*amount / *each.counters.*count);
    });
  }
  std::string text() const { return table_.text(); }

 private:
  static std::vector<std::string> headings(const Evidence& evidence) {
    std::vector<std::string> roles{""};
    for (const std::size_t position : principals_of(evidence)) roles.push_back(role_of(evidence, position));
    return roles;
  }

  const Evidence& evidence_;
  Table table_;
};

std::string time_cell(const std::optional<Timing>& timing) {
  return timing && timing->is_ok() ? fmt::format("{:.2f}", timing->time_us) : "-";
}

std::string comparison_text(const Evidence& evidence) {
  const Gpu& gpu = evidence.subject.gpu;
  const auto bytes = static_cast<double>(evidence.bytes);
  using Each = const Specimen&;
  SideBySide table(evidence);
  table.add("time, us", [](Each each) { return time_cell(each.timing); });
  table.add(evidence.is_debug_build ? "time without -G, us" : "time with -G, us",
            [](Each each) { return time_cell(each.other_build); });
  table.add("GB/s", [&](Each each) { return figure_text(bytes / each.timing.time_us / 1e3); });
  table.add("GFLOP/s",
            [&](Each each) { return evidence.flops ? figure_text(*evidence.flops / each.timing.time_us / 1e3) : "-"; });
  table.add("of the ceiling, %", [&](Each each) {
    return evidence.ceiling ? fmt::format("{:.1f}", 100 * evidence.ceiling->time_us / each.timing.time_us) : "-";
  });
  for (const KernelStep& step : evidence.specimens[evidence.given].steps) {
    table.add(title_of_step(step) + ", us", [&](Each each) {
      const auto same = std::ranges::find(each.steps, step.number, &KernelStep::number);
      return same == each.steps.end() ? "-" : fmt::format("{:.2f}", same->time_us);
    });
  }
  table.add("registers", [](Each each) { return figure_text(each.resources.registers); });
  table.add("spills and stack, bytes", [](Each each) { return figure_text(each.resources.local_bytes); });
  table.add("occupancy, %", [&](Each each) { return figure_text(100 * occupancy_of(each.resources, gpu)); });
  table.add("waves", [&](Each each) { return fmt::format("{:.2f}", waves_of(each.resources, gpu)); });
  table.add("widest load, bytes", [](Each each) { return figure_text(each.load_width); });
  table.add_ratio("sectors a load request", &Counters::load_sectors, &Counters::load_requests);
  table.add("widest store, bytes", [](Each each) { return figure_text(each.store_width); });
  table.add_ratio("sectors a store request", &Counters::store_sectors, &Counters::store_requests);
  table.add_ratio("conflicts a shared load", &Counters::shared_load_conflicts, &Counters::shared_loads);
  table.add_ratio("conflicts a shared store", &Counters::shared_store_conflicts, &Counters::shared_stores);
  table.add_ratio("L1 load hits, %", &Counters::l1_load_hits, &Counters::load_sectors, 100);
  table.add_ratio("L2 read hits, %", &Counters::l2_read_hits, &Counters::l2_read_sectors, 100);
  table.add("DRAM bytes / minimum", [&](Each each) {
    const double moved = each.counters ? each.counters->dram_read_bytes + each.counters->dram_write_bytes : uncounted;
    return std::isnan(moved) ? "-" : fmt::format("{:.2f}", moved / bytes);
  });
  return table.text() + "\n";
}

std::string swaps_text(const Evidence& evidence) {
  if (evidence.swaps.size() < 2) return "";
  const Specimen& given = evidence.specimens[evidence.given];
  const Specimen& rival = evidence.specimens[evidence.rival];
  const std::string role = role_of(evidence, evidence.rival);
  Table table({"", "given", role, "given's time", "forced", role + "'s time", "forced"});
  for (const Swap& swap : evidence.swaps) {
    std::vector<std::string> cells{swap.parameter, to_string(given.config.at(swap.parameter)),
                                   to_string(rival.config.at(swap.parameter))};
    for (const auto& [base, position] : {std::pair(&given, swap.in_given), std::pair(&rival, swap.in_rival)}) {
      const Specimen& changed = evidence.specimens[position];
      const std::size_t changes = differences(changed.config, base->config).size();
      cells.push_back(changed.timing.is_ok()
                          ? fmt::format("{:+.1f}%", 100 * (changed.timing.time_us / base->timing.time_us - 1))
                          : std::string(split(changed.timing.failure, ':')[0]));
      cells.push_back(changes > 1 ? std::to_string(changes - 1) : "");
    }
    table.add(std::move(cells));
  }
  return "Each variant with one of the other's values, and how many more changes the constraints forced:\n" +
         table.text() + "\n";
}

std::string parameters_text(const Specimen& specimen) {
  Config applied;
  for (const auto& [name, value] : specimen.config) {
    if (std::ranges::count(specimen.idle_parameters, name.str()) == 0) applied.set(name, value);
  }
  return to_string(applied);
}

}  // namespace

std::string text_of(const Explanation& explanation, const Evidence& evidence) {
  std::string text =
      fmt::format("{}\n{}\n\n{}{}{}{}", heading_of(evidence.subject), explanation.verdict, findings_text(explanation),
                  automatic_text(explanation, evidence), comparison_text(evidence), swaps_text(evidence));
  for (const std::size_t position : principals_of(evidence))
    text +=
        labelled(fmt::format("{:7}", role_of(evidence, position) + ":"), parameters_text(evidence.specimens[position]));
  for (const std::string& note : explanation.notes) text += labelled("note:  ", note);
  return text;
}

}  // namespace memtune
