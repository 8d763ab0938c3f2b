#include "formats/export.h"

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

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

double milliseconds_of(const Trial& trial) {
  return *parse_number<double>(fmt::format("{:.9g}", trial.time_us / 1000));
}

// In the order of Outcome.
constexpr std::array t4_invalidities{"correct", "compile", "constraints", "correctness", "runtime", "timeout"};
static_assert(t4_invalidities.size() == names_of(Outcome{}).size());

Json t4_entry(const Trial& trial) {
  Json runtimes = Json::array();
  Json measurements = Json::array();
  if (trial.is_ok()) {
    runtimes.push_back(milliseconds_of(trial));
    measurements.push_back({{"name", "time"}, {"value", milliseconds_of(trial)}, {"unit", "ms"}});
  }
  return {{"configuration", trial.config},
          {"times", {{"runtimes", runtimes}}},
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
  for (const Trial& trial : trials) results.push_back(t4_entry(trial));
  return json_text({{"schema_version", "1.0.0"}, {"metadata", metadata}, {"results", std::move(results)}}, 1) + "\n";
}

}  // namespace memtune
