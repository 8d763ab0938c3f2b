#include "summary/tuning_summary.h"

#include "base/text.h"
#include "results/result_json.h"
#include "summary/summary.h"

namespace memtune {
namespace {

std::string storage_line(const Tuning& tuning, const Store& store) {
  const std::string path = store.result_path(tuning.result.subject).string();
  switch (tuning.storage) {
    case Storage::stored: return "stored in " + path;
    case Storage::pinned: return "no winner stored, since --set narrowed the space; the trials are logged";
    case Storage::debug_build: return "no winner stored, since this is a debug build (-G)";
    case Storage::kept_faster: return "not stored: another run has just put a faster winner in " + path;
    case Storage::kept_undisturbed: return "not stored: the result in " + path + " was measured undisturbed";
  }
  return "";
}

}  // namespace

std::string tuning_text(const Tuning& tuning, const Store& store) {
  const Result& result = tuning.result;
  const std::string resumed =
      tuning.resumed > 0 ? fmt::format(" ({} from earlier runs)", with_commas(tuning.resumed)) : "";
  std::string text = fmt::format("{}\n{}, in {:.1f} s{}\n\n{}\n", heading_of(result.subject),
                                 coverage_of(result.search), result.search.wall_s, resumed, standings_of(result));
  text += fmt::format("{}{}", tuning.failures.empty() ? "no variant failed\n" : failures_of(tuning.failures),
                      warnings_of(result));
  if (tuning.why_exact_builds)
    text +=
        fmt::format("note: searched with exact builds, which are slower: {}\n", excerpt(*tuning.why_exact_builds, 300));
  if (const auto& leader = tuning.unbuilt_leader) {
    text += fmt::format("note: {} took only {:.4g} us, but its exact build did not fit the budget; give a longer one\n",
                        to_string(leader->config), leader->time_us);
  }
  if (tuning.winner_restriction)
    text += fmt::format("note: the winner serves this size only: {}\n", excerpt(*tuning.winner_restriction, 300));
  return text + storage_line(tuning, store) + "\n";
}

Json tuning_as_json(const Tuning& tuning, const Store& store) {
  Json document = tuning.result;
  document.update(
      {{"variants", document.at("search").at("variants")},
       {"evaluations", tuning.result.search.evaluations},
       {"resumed", tuning.resumed},
       {"failures", failures_as_json(tuning.failures)},
       {"automatic_trials", tuning.automatic_trials},
       {"restriction", tuning.winner_restriction},
       {"why_exact_builds", tuning.why_exact_builds},
       {"unbuilt_leader", tuning.unbuilt_leader ? Json(tuning.unbuilt_leader->config) : Json()},
       {"storage", tuning.storage},
       {"result_file",
        tuning.storage == Storage::stored ? Json(store.result_path(tuning.result.subject).string()) : Json()}});
  return document;
}

}  // namespace memtune
