#include "summary/summary.h"

#include <algorithm>

#include "explain/explanation.h"
#include "freshness/freshness.h"
#include "results/result_json.h"
#include "results/shown_config.h"
#include "summary/table.h"

namespace memtune {
namespace {

std::string optional_text(const std::optional<double>& number, fmt::format_string<double> format) {
  return number ? fmt::format(format, double{*number}) : "";
}

// With `is_bounded`, a header keeps it to the sizes at which it was verified, even if it was never seen to be wrong.
std::string sizes_note(const Finalist& finalist, std::string_view role, bool is_bounded) {
  if (!finalist.valid_at_other_sizes) return "";
  std::string text;
  if (is_bounded && !finalist.sizes.most.empty())
    text += fmt::format("note: the {} was verified, and serves, up to {}\n", role,
                        excerpt(to_string(finalist.sizes.most), 300));
  for (const auto& [measure, why] : finalist.sizes.wrong_above)
    text += fmt::format("note: the {} does not serve where {} is larger than was verified: {}\n", role,
                        excerpt(measure), excerpt(why, 300));
  return text;
}

std::string automatic_lines(const Result& result, const Space* space) {
  if (result.automatic) {
    return wrapped("automatic:",
                   fmt::format("{} ({:.2f}x as fast as the winner as written; headers launch it)",
                               excerpt(to_string(shown_config(space, result.subject, result.automatic->config)), 2000),
                               result.best.time_us / result.automatic->time_us));
  }
  if (!result.automatic_search || result.automatic_search->why_none.empty()) return "";
  return wrapped("automatic:", "no parameters were added: " + excerpt(result.automatic_search->why_none, 400));
}

}  // namespace

std::string wrapped(const std::string& label, const std::string& words) {
  constexpr std::size_t width = 110;
  std::string text = label;
  std::size_t line_start = 0;
  for (const std::string_view word : split(words, ' ')) {
    if (text.size() - line_start + word.size() > width) {
      line_start = text.size() + 1;
      text += "\n" + std::string(label.size(), ' ');
    }
    text += " " + std::string(word);
  }
  return text + "\n";
}

std::string heading_of(const Subject& subject) {
  const std::string problem = subject.problem.empty() ? "" : " " + to_string(subject.problem);
  return excerpt(fmt::format("{}{} on {}, {} cache", subject.kernel, problem, subject.gpu.name, name_of(subject.cache)),
                 300);
}

std::string count_text(double count, bool is_exact) {
  return is_exact && count <= 0x1p53 ? with_commas(static_cast<std::uint64_t>(count))
                                     : fmt::format("about {:.2g}", count);
}

std::string coverage_of(const SearchSummary& search) {
  const double percent = 100 * static_cast<double>(search.evaluations) / std::max(search.variants, 1.0);
  return fmt::format("{} of {} variants ({:.3g}%), {}", with_commas(search.evaluations), count_text(search.variants),
                     percent, search.strategy);
}

std::string changes_from(const Config& base, const Config& config) { return to_string(differences(config, base)); }

std::string standings_of(const Result& result) {
  const auto space = SpaceIndex().space_of(result);
  const auto shown = [&](const Finalist& finalist) {
    return shown_config(space.get(), result.subject, finalist.config);
  };
  std::vector<std::string> headings{
      "", "time us", "spread", "GB/s", "of ceiling", "speed-up", "differs from the winner in"};
  if (result.flops) headings.insert(headings.begin() + 4, "GFLOP/s");
  Table table(headings);
  const auto add = [&](const std::string& label, double time_us, std::optional<double> spread,
                       std::optional<double> percent, const std::string& remark) {
    std::vector<std::string> cells{
        label,
        fmt::format("{:.2f}", time_us),
        optional_text(spread, "{:.1f}%"),
        fmt::format("{:.0f}", result.gb_per_s(time_us)),
        optional_text(percent, "{:.1f}%"),
        optional_text(spread ? result.speedup_over_baseline(time_us) : std::nullopt, "{:.2f}x"),
        excerpt(remark, 60)};
    if (result.flops)
      cells.insert(cells.begin() + 4, spread ? fmt::format("{:.0f}", *result.flops / time_us / 1e3) : "");
    table.add(std::move(cells));
  };
  const auto add_finalist = [&](const std::string& label, const Finalist& finalist) {
    add(label, finalist.time_us, finalist.spread_percent, result.percent_of_ceiling(finalist),
        changes_from(shown(result.best), as_written(shown(finalist))));
  };
  if (result.automatic) add_finalist("automatic", *result.automatic);
  add_finalist("winner", result.best);
  // The baseline and the fallbacks are in the finals however slow they are, so their places there are no ranks.
  for (std::size_t i = 0; i < result.runners_up.size(); ++i) {
    const Config& config = result.runners_up[i].config;
    const bool is_baseline = result.baseline && result.baseline->config == config;
    if (!is_baseline && std::ranges::count(result.fallbacks, config, &Finalist::config) == 0)
      add_finalist(fmt::format("#{}", i + 2), result.runners_up[i]);
  }
  if (result.nearby) add_finalist("nearby", *result.nearby);
  for (const Finalist& fallback : result.fallbacks) add_finalist("fallback", fallback);
  if (result.baseline) add_finalist("baseline", *result.baseline);
  for (const std::optional<Ceiling>& ceiling : {result.ceiling, result.automatic_ceiling}) {
    if (!ceiling) continue;
    add("ceiling", ceiling->time_us, std::nullopt, 100,
        fmt::format("({}{})", split(ceiling->method, ' ')[0], ceiling->dependent ? ", with dependent launch" : ""));
  }
  return table.text() + "\n" + wrapped("winner:", excerpt(to_string(shown(result.best)), 2000)) +
         automatic_lines(result, space.get());
}

std::string warnings_of(const Result& result) {
  static constexpr std::array flag_texts{
      "this time implies more than the memory's peak; check the space's 'bytes', and that the kernel does all its work",
      "another process was using the GPU, also when the measurement was repeated",
      "the GPU's clocks dipped, also when the measurement was repeated",
      "the finals were far slower than the search, also when they were repeated"};
  std::string text;
  for (const Flag flag : result.flags) text += fmt::format("warning: {}\n", flag_texts.at(static_cast<int>(flag)));
  if (const SearchSummary& search = result.search; search.saw_too_little()) {
    text += fmt::format(
        "note: only {} of {} variants were tried, too few to say that the winner is near the best; a larger --budget "
        "goes on from here\n",
        search.evaluations, count_text(search.variants));
  }
  if (const std::int64_t count = result.search.abandoned; count > 0) {
    text += fmt::format(
        "note: {} compiled far more slowly than the other variants, and {} left out; --strategy exhaustive with no "
        "budget waits for all\n",
        with_commas(count), count == 1 ? "was" : "were");
  }
  if (result.oracle == Oracle::baseline)
    text += "note: there is no reference, so the variants were compared with the baseline variant\n";
  for (const auto& [output, count] : result.unwritten)
    text +=
        fmt::format("note: {} elements of '{}' are never written; unless that is meant, check the grid and the count\n",
                    with_commas(count), excerpt(output));
  text += sizes_note(result.best, "winner", !result.space_file.empty());
  if (result.automatic && result.automatic->sizes.most != result.best.sizes.most)
    text += sizes_note(*result.automatic, "automatic variant", true);
  if (result.automatic && !result.automatic->valid_at_other_sizes && result.best.valid_at_other_sizes)
    text += "note: the automatic variant serves this size only\n";
  if (result.baseline && result.baseline->config != result.best.config)
    text += sizes_note(*result.baseline, "baseline", false);
  if (result.awaits_confirmation())
    text +=
        "note: this passed the weaker checks of 0.1, so it serves this size only; tune it again, which needs no "
        "search\n";
  if (result.subject.replayed) text += "note: this is a replay of recorded times; no GPU was used\n";
  return text;
}

std::string failures_of(std::span<const Trial> failures) {
  std::map<Outcome, std::vector<const Trial*>> by_outcome;
  for (const Trial& trial : failures) by_outcome[trial.outcome].push_back(&trial);
  std::string text;
  for (const auto& [outcome, trials] : by_outcome) {
    std::map<std::string_view, int> reasons;
    for (const Trial* trial : trials) ++reasons[trial->detail];
    const Trial& example =
        **std::ranges::max_element(trials, {}, [&](const Trial* trial) { return reasons[trial->detail]; });
    text += fmt::format("{} {}: {}\n    such as {}\n", with_commas(trials.size()), name_of(outcome),
                        excerpt(example.detail, 200), excerpt(to_string(example.config), 200));
  }
  return text;
}

Json failures_as_json(std::span<const Trial> failures) {
  Json list = Json::array();
  for (const Trial& trial : failures.first(std::min<std::size_t>(failures.size(), 100))) {
    list.push_back({{"config", trial.config}, {"outcome", trial.outcome}, {"detail", trial.detail}});
  }
  return list;
}

}  // namespace memtune
