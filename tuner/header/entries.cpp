#include "header/entries.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "freshness/exact_code.h"
#include "header/shared_workloads.h"
#include "results/gpu_models.h"
#include "space/problem.h"
#include "space/size_walk.h"

namespace memtune {
namespace {

std::optional<std::string> complaint_of_stale(const Space& space, const Store& store, std::span<const Result> all) {
  std::vector<Result> results;
  std::ranges::copy_if(all, std::back_inserter(results),
                       [&](const Result& result) { return !is_current(result.subject, space); });
  if (results.empty()) return std::nullopt;
  constexpr std::size_t most_shown = 8;
  const std::string folder = store.folder() == "results" ? "" : " --results " + shell_word(store.folder().string());
  std::vector<std::string> commands;
  for (const Result& result : std::span(results).first(std::min(results.size(), most_shown))) {
    commands.push_back(fmt::format("{}{} (on {})", tuning_command(result), folder, result.subject.gpu.name));
  }
  if (results.size() > most_shown)
    commands.push_back(fmt::format("and {} more, which memtune show lists", results.size() - most_shown));
  return fmt::format("{} has changed since it was tuned; delete the stale results, such as {}, or refresh them: {}",
                     space.name, results[0].file, fmt::join(commands, "; "));
}

std::optional<HeaderEntry> untuned_baseline(const std::shared_ptr<const Space>& space, const Bindings& choices) {
  const Workload workload(space, make_problem(*space, choices), nominal_gpu());
  const auto config = workload.baseline();
  if (!config) return std::nullopt;
  return HeaderEntry{std::make_shared<const Workload>(workload),
                     workload.problem(),
                     {.config = *config, .valid_at_other_sizes = true}};
}

// What one tuning has seen of the baseline holds for all: above the least size that bounds it, no general entry serves.
VerifiedSizes where_seen_wrong(std::span<const HeaderEntry> general) {
  VerifiedSizes merged;
  for (const HeaderEntry& entry : general) {
    for (const auto& [measure, why] : entry.variant.sizes.wrong_above) {
      const Value* most = entry.variant.sizes.most.find(measure);
      const Value* so_far = merged.most.find(measure);
      if (most == nullptr || (so_far != nullptr && to_integer(*so_far) <= to_integer(*most))) continue;
      merged.most.set(measure, *most);
      merged.wrong_above[measure] = why;
    }
  }
  return merged;
}

// The baseline is trusted at every size unless a tuning has found reason not to. It is added as it is compiled for each
// tuned problem, which matters where a size is compiled in.
void add_general_entries(const std::shared_ptr<const Space>& space, SharedWorkloads& workloads, const Bindings& choices,
                         const std::vector<const Result*>& results, std::vector<HeaderEntry>& entries,
                         std::vector<std::string>& notices) {
  std::vector<HeaderEntry> general;
  bool has_failed = false;
  for (const Result* result : results) {
    if (result->baseline) {
      general.push_back({workloads.like(*result, result->baseline->config), result->subject.problem, *result->baseline,
                         nullptr, result});
      // Format 1 kept a baseline to its own size where a data file left no other to try.
      if (result->awaits_confirmation() && has_fixed_sizes(*general.back().workload))
        general.back().variant.valid_at_other_sizes = true;
    } else if (!has_failed) {
      const Workload workload(space, result->subject.problem, result->subject.gpu);
      const auto config = workload.baseline();
      has_failed = config && !exceeded_limit(workload.call(space->kernel, *config), workload.gpu());
    }
  }
  const std::string which = choices.empty() ? "the baseline" : "at " + to_string(choices) + ", the baseline";
  if (std::ranges::any_of(general, [](const HeaderEntry& entry) { return !entry.variant.valid_at_other_sizes; })) {
    for (HeaderEntry& entry : general) entry.variant.valid_at_other_sizes = false;
    notices.push_back(which + " was not verified at other sizes, so it serves the tuned ones only");
  } else if (general.empty() && has_failed) {
    notices.push_back(which + " failed in tuning, so there is no general variant to fall back on");
  } else if (const auto untuned = untuned_baseline(space, choices)) {
    general.push_back(*untuned);
  }
  const VerifiedSizes bounds = where_seen_wrong(general);
  for (HeaderEntry& entry : general) entry.variant.sizes = bounds;
  if (!bounds.most.empty())
    notices.push_back(fmt::format("{} is wrong at larger sizes, so it serves up to {} only", which,
                                  excerpt(to_string(bounds.most), 200)));
  entries.insert(entries.end(), general.begin(), general.end());
}

}  // namespace

std::vector<Result> results_for_header(const std::shared_ptr<const Space>& shared_space, std::span<const Store> stores,
                                       CacheMode cache, CompilePool& pool, std::vector<std::string>* complaints) {
  const Space& space = *shared_space;
  std::vector<Result> chosen;
  std::set<std::pair<std::string, std::string>> taken;
  for (const Store& store : stores) {
    Listing listing = store.list(space);
    std::erase_if(listing.results, [](const Result& result) { return result.subject.replayed; });
    carry_over(shared_space, listing.results, pool);
    if (&store == stores.data()) {
      if (!listing.unreadable.empty() && complaints == nullptr)
        throw input_error("{}; to write the header without it, move it away", listing.unreadable[0]);
      const std::optional<std::string> stale = complaint_of_stale(space, store, listing.results);
      if (stale && complaints == nullptr) throw input_error("{}", *stale);
      if (stale) complaints->push_back(*stale);
      for (const std::string& why : listing.unreadable) complaints->push_back(why);
    }
    std::ranges::stable_partition(listing.results, [&](const Result& result) { return result.subject.cache == cache; });
    for (Result& result : listing.results) {
      const Subject& subject = result.subject;
      if (is_current(subject, space) && taken.emplace(model_of(subject.gpu), to_string(subject.problem)).second)
        chosen.push_back(std::move(result));
    }
  }
  return chosen;
}

std::vector<HeaderEntry> header_entries(const std::shared_ptr<const Space>& space, const Interface& interface,
                                        std::span<const Result> results, std::vector<std::string>& notices) {
  SharedWorkloads workloads(space);
  std::vector<HeaderEntry> entries;
  std::vector<std::vector<const Result*>> of_kind(interface.kinds().size());
  for (const Result& result : results) {
    // A tuned shape can have two entries: its winner, and a variant that holds up better at the shapes around it. The
    // runtime gives that exact shape the later entry, and the shapes in between the earlier one. One with automatic
    // parameters comes before both, and so has a place at either end.
    const Finalist* automatic = result.automatic ? &*result.automatic : nullptr;
    const Finalist* automatic_nearby = automatic != nullptr && automatic->valid_at_other_sizes ? automatic : nullptr;
    for (const Finalist* finalist : {automatic_nearby, result.deputy(), &result.best, automatic}) {
      if (finalist == nullptr || (result.awaits_confirmation() && finalist != &result.best)) continue;
      entries.push_back(
          {workloads.like(result, finalist->config), result.subject.problem, *finalist, &result, &result});
    }
    if (result.awaits_confirmation()) entries.back().variant.valid_at_other_sizes = false;
    for (int turn = 0; const Finalist& fallback : result.fallbacks) {
      entries.push_back(
          {workloads.like(result, fallback.config), result.subject.problem, fallback, &result, &result, turn++});
    }
    of_kind[interface.kind_of(result.subject.problem)].push_back(&result);
  }
  if (const auto count = std::ranges::count_if(results, &Result::awaits_confirmation); count > 0) {
    notices.push_back(
        fmt::format("{} of the results passed only the weaker checks of 0.1, and each serves its own size only; tuning "
                    "it again confirms it without a search",
                    count));
  }
  for (std::size_t kind = 0; kind < of_kind.size(); ++kind) {
    add_general_entries(space, workloads, interface.kinds()[kind], of_kind[kind], entries, notices);
  }
  if (entries.empty()) {
    throw input_error("{}: there are no results, and the constraints rule out the baseline; tune it, or change either",
                      space->path.string());
  }
  return entries;
}

}  // namespace memtune
