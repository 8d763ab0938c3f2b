#include "formats/export.h"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>
#include <set>

#include "results/result_json.h"

namespace memtune {
namespace {

// Some locales' spreadsheets split at semicolons or tabs.
constexpr std::string_view cell_breakers = ",;\t\r\n\"";

std::string csv_cell(const Value& value) {
  std::string text = to_string(value);
  if (!std::holds_alternative<Symbol>(value)) return text;
  // The mark also keeps text such as "007" from being read back as a number.
  if (text.find_first_of("=+-@'# \t\r\n") == 0 || parse_value(text) != value) text.insert(0, "'");
  if (text.find_first_of(cell_breakers) == std::string::npos) return text;
  return '"' + boost::replace_all_copy(text, "\"", "\"\"") + '"';
}

double in_nine_digits(double number) { return *parse_number<double>(fmt::format("{:.9g}", number)); }

double milliseconds_of(const Trial& trial) { return in_nine_digits(trial.time_us / 1000); }

// In the order of Outcome.
constexpr std::array t4_invalidities{"correct", "compile", "constraints", "correctness", "runtime", "timeout"};
static_assert(t4_invalidities.size() == names_of(Outcome{}).size());

// `since_previous_s` stands in for the costs in a log that has none.
Json t4_times(const Trial& trial, const Json& runtimes, double since_previous_s) {
  const double compile_ms = in_nine_digits(1000 * trial.compile_s);
  const double other_s = trial.compile_s > 0 || trial.gpu_s > 0 ? trial.gpu_s : since_previous_s;
  // The schema calls the first "compilation_time", and the tools that read T4 call it "compilation". They also want the
  // last two, which memtune does not time apart.
  return {{"compilation_time", compile_ms},
          {"compilation", compile_ms},
          {"runtimes", runtimes},
          {"framework", in_nine_digits(std::max(1000 * other_s - (trial.is_ok() ? milliseconds_of(trial) : 0), 0.0))},
          {"search_algorithm", 0},
          {"validation", 0}};
}

Json t4_entry(const Trial& trial, double since_previous_s) {
  Json runtimes = Json::array();
  Json measurements = Json::array();
  if (trial.is_ok()) {
    runtimes.push_back(milliseconds_of(trial));
    measurements.push_back({{"name", "time"}, {"value", milliseconds_of(trial)}, {"unit", "ms"}});
  }
  return {{"configuration", trial.config},
          {"times", t4_times(trial, runtimes, since_previous_s)},
          {"invalidity", t4_invalidities.at(static_cast<int>(trial.outcome))},
          {"correctness", trial.is_ok() ? 1 : 0},
          {"measurements", measurements},
          {"objectives", Json::array({"time"})}};
}

}  // namespace

std::string csv_of(std::span<const Trial> trials) {
  if (trials.empty()) return "";
  std::string text;
  for (const auto& [name, value] : trials[0].config) {
    if (name == "time_ms" || name == "status")
      throw input_error("the parameter '{}' has the name of one of the CSV's columns; use --format t4", name.str());
    text += csv_cell(name) + ',';
  }
  text += "time_ms,status\n";
  for (const Trial& trial : trials) {
    for (const auto& [name, value] : trials[0].config) text += csv_cell(trial.config.at(name)) + ',';
    text += fmt::format("{},{}\n", trial.is_ok() ? fmt::to_string(milliseconds_of(trial)) : "", name_of(trial.outcome));
  }
  return text;
}

std::string csv_caption_of(const LoggedSubject& logged) {
  const Subject& subject = logged.subject;
  std::string caption = excerpt(fmt::format("{} {} on {} ({} cache) on {}", subject.kernel, to_string(subject.problem),
                                            subject.gpu.name, name_of(subject.cache), logged.last_run_at.substr(0, 10)),
                                1000);
  // It must stay one cell, since a second could begin with anything.
  std::erase_if(caption, [](char c) { return cell_breakers.find(c) != std::string_view::npos; });
  return "# " + caption + "\n";
}

std::string t4_of(const LoggedSubject& logged, std::span<const Trial> trials) {
  Json metadata = logged.subject;
  metadata["measured_at"] = logged.last_run_at;
  metadata["timeunit"] = "milliseconds";
  Json results = Json::array();
  // A variant that was tried again keeps its place and has a later time, so the times are not in order.
  std::multiset<double> ends_s{0};
  for (const Trial& trial : trials) ends_s.insert(trial.elapsed_s);
  for (const Trial& trial : trials) {
    const auto end = ends_s.lower_bound(trial.elapsed_s);
    const double since_previous_s = end == ends_s.begin() ? 0 : *end - *std::prev(end);
    // Trials that ended together share that time.
    results.push_back(t4_entry(trial, since_previous_s / static_cast<double>(ends_s.count(trial.elapsed_s))));
  }
  return json_text({{"schema_version", "1.0.0"}, {"metadata", metadata}, {"results", std::move(results)}}, 1) + "\n";
}

}  // namespace memtune
