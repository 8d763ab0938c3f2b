#include "report/report.h"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <set>

#include "freshness/freshness.h"
#include "results/result_json.h"
#include "results/shown_config.h"
#include "results/trial_log.h"

namespace memtune {
namespace {

constexpr std::string_view report_page =
#include "report_page.inc"
    ;

// A wrong answer's reason differs for every variant, and all of them would outweigh the rest of the page.
constexpr std::size_t most_reasons_an_outcome = 50;
constexpr std::size_t longest_reason = 300;

// As [name, text] pairs: JavaScript would reorder an object's keys and round its large integers.
Json as_pairs(const Bindings& bindings) {
  Json pairs = Json::array();
  for (const auto& [name, value] : bindings) pairs.push_back(Json::array({name.str(), to_string(value)}));
  return pairs;
}

bool is_listed_before(const Value& a, const Value& b) {
  const bool are_mixed_numbers =
      a.index() != b.index() && !std::holds_alternative<Symbol>(a) && !std::holds_alternative<Symbol>(b);
  return are_mixed_numbers ? to_real(a) < to_real(b) : a < b;
}

// A parameter's values, and for each trial the position of its value in a fixed number of hexadecimal digits.
Json packed_axis(Symbol name, std::span<const Trial> trials) {
  const auto value_in = [&](const Trial& trial) {
    const Value* value = trial.config.find(name);
    return value != nullptr ? *value : Value(Symbol(""));
  };
  std::map<Value, std::size_t, decltype(&is_listed_before)> positions(is_listed_before);
  for (const Trial& trial : trials) positions.try_emplace(value_in(trial));
  std::vector<std::string> values;
  for (auto& [value, position] : positions) {
    position = values.size();
    values.push_back(to_string(value));
  }
  const std::size_t digits = fmt::formatted_size("{:x}", values.size() - 1);
  std::string packed;
  for (const Trial& trial : trials) packed += fmt::format("{:0{}x}", positions.at(value_in(trial)), digits);
  return {{"name", name.str()}, {"values", values}, {"digits", digits}, {"packed", packed}};
}

// By column, which is what keeps 100,000 trials to a few megabytes.
Json trial_columns(std::span<const Trial> trials) {
  Json columns = {{"axes", Json::array()}};
  if (!trials.empty()) {
    for (const auto& [name, value] : trials[0].config) columns["axes"].push_back(packed_axis(name, trials));
  }
  const auto add_column = [&](const char* name, auto cell) {
    Json& column = columns[name] = Json::array();
    for (const Trial& trial : trials) column.push_back(cell(trial));
  };
  add_column("outcome", [](const Trial& trial) { return static_cast<int>(trial.outcome); });
  add_column("time_us", [](const Trial& trial) { return trial.time_us; });
  add_column("elapsed_s", [](const Trial& trial) { return std::round(1000 * trial.elapsed_s) / 1000; });
  add_column("registers", [](const Trial& trial) { return trial.resources.registers; });

  std::vector<std::string> reasons{""};
  std::map<Outcome, std::map<std::string, std::size_t>> known;
  add_column("reason", [&](const Trial& trial) -> std::size_t {
    auto& own = known[trial.outcome];
    if (const auto found = own.find(trial.detail); found != own.end()) return found->second;
    if (trial.is_ok() || own.size() == most_reasons_an_outcome) return 0;
    reasons.push_back(excerpt(trial.detail, longest_reason));
    return own[trial.detail] = reasons.size() - 1;
  });
  columns["reasons"] = reasons;
  return columns;
}

Json result_for_page(const Result& result, const Space* space) {
  Json winner = result.best;
  winner["config"] = as_pairs(shown_config(space, result.subject, result.best.config));
  return {{"measured_at", result.measured_at},
          {"bytes", std::max<std::int64_t>(result.bytes, 1)},
          {"flops", result.flops},
          {"oracle", result.oracle},
          {"winner", winner},
          {"baseline", result.baseline},
          {"ceiling", result.ceiling},
          {"search", result.search},
          {"flags", result.flags}};
}

Json subject_for_page(const Subject& subject, const std::string& state, const Store& store, const GpuLabels& labels) {
  Bindings choices;
  for (const auto& [name, value] : subject.problem) {
    if (std::holds_alternative<Symbol>(value)) choices.set(name, value);
  }
  Json json = trial_columns(read_trials(store, subject, Match::any_environment));
  json.update({{"gpu", labels.of(subject.gpu)},
               {"kernel", subject.kernel},
               {"problem", as_pairs(subject.problem)},
               {"choices", to_string(choices)},
               {"cache", subject.cache},
               {"replayed", subject.replayed},
               {"state", state}});
  return json;
}

}  // namespace

Report report_of(const Store& store, const std::string& kernel) {
  const Listing listing = store.list(kernel);
  const std::vector<LoggedSubject> logs = list_logged(store, kernel);
  GpuLabels labels = labels_of(listing.results);
  for (const LoggedSubject& logged : logs) labels.add(logged.subject.gpu);
  SpaceIndex spaces;
  Json subjects = Json::array();
  std::set<Path> shown;
  for (const Result& result : listing.results) {
    subjects.push_back(subject_for_page(result.subject, name_of(spaces.freshness_of(result)), store, labels));
    subjects.back()["result"] = result_for_page(result, spaces.space_of(result).get());
    shown.insert(store.result_path(result.subject));
  }
  for (const LoggedSubject& logged : logs) {
    if (shown.insert(store.result_path(logged.subject)).second)
      subjects.push_back(subject_for_page(logged.subject, "trials_only", store, labels));
  }
  if (subjects.empty()) {
    throw input_error("{} holds no results{}; {}", store.folder().string(), kernel.empty() ? "" : " of " + kernel,
                      listing.unreadable.empty() ? "tune a kernel first, or name another folder with --results"
                                                 : "skipped " + listing.unreadable[0]);
  }

  Report report{.problems = subjects.size(), .skipped = listing.unreadable};
  for (const Json& subject : subjects) report.trials += subject.at("outcome").size();
  const Json data = {{"outcomes", names_of(Outcome{})}, {"skipped", report.skipped}, {"subjects", std::move(subjects)}};
  // With no "<" in it, the data cannot end the element that holds it.
  report.page = boost::replace_first_copy(std::string(report_page), "REPORT_DATA",
                                          boost::replace_all_copy(json_text(data), "<", "\\u003c"));
  return report;
}

}  // namespace memtune
