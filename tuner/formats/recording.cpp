#include "formats/recording.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/predicate.hpp>
#include <cmath>
#include <set>

#include "base/names.h"

namespace memtune {
namespace {

constexpr std::uint64_t max_recording_bytes = 512 * mebibyte;

// Takes one record off the front of `text`. A quoted cell may hold separators, line ends and doubled quotes.
std::vector<std::string> take_record(std::string_view& text, char separator, std::size_t& line) {
  std::vector<std::string> cells(1);
  bool quoted = false;
  std::size_t i = 0;
  for (; i < text.size() && (quoted || text[i] != '\n'); ++i) {
    if (text[i] == '\n') ++line;
    if (text[i] == '"') {
      if (!quoted && i > 0 && text[i - 1] == '"') cells.back() += '"';
      quoted = !quoted;
    } else if (text[i] == separator && !quoted) {
      cells.emplace_back();
    } else {
      cells.back() += text[i];
    }
  }
  if (quoted) throw input_error("a quote is never closed");
  text.remove_prefix(std::min(i + 1, text.size()));
  for (std::string& cell : cells) cell = trimmed(cell);
  return cells;
}

// Spreadsheets separate cells by what their locale likes. The heading ends in time_ms and status, so the separator is
// what stands between those.
char separator_of(std::string_view whole) {
  const std::string text = boost::to_lower_copy(std::string(whole.substr(0, mebibyte)));
  constexpr std::string_view column = "time_ms";
  for (std::size_t at = text.find(column); at != std::string_view::npos; at = text.find(column, at + 1)) {
    const std::size_t next = text.find_first_not_of("\" ", at + column.size());
    if (next != std::string_view::npos && (text[next] == ',' || text[next] == ';' || text[next] == '\t'))
      return text[next];
  }
  return ',';
}

// Where commas do not separate cells, they may stand for decimal points.
void use_decimal_point(std::string& cell, char separator) {
  const std::size_t comma = cell.find(',');
  if (separator == ',' || comma == std::string::npos) return;
  std::string pointed = cell;
  pointed[comma] = '.';
  if (!parse_number<double>(pointed)) return;
  // Semicolons come only from locales with a decimal comma, but tabs from all.
  if (separator == '\t' && comma <= 3 && cell[0] != '0' && cell.size() == comma + 4)
    throw input_error("'{}' could be {} or a thousand times that; write it without the comma", cell, pointed);
  cell = pointed;
}

// An export puts a ' before text that a spreadsheet would take for a formula.
Value cell_value(std::string_view cell) { return cell.starts_with('\'') ? Symbol(cell.substr(1)) : parse_value(cell); }

Recording::Row row_from(const std::string& time_ms, const std::string& status) {
  const Outcome outcome = status == "run_failed" ? Outcome::crashed : parse_name<Outcome>(status, "status");
  if (outcome != Outcome::ok) return {outcome};
  const auto time = parse_number<double>(time_ms);
  if (!time || !std::isfinite(*time * 1000) || *time <= 0) {
    throw input_error("the status is ok, but time_ms '{}' is not a positive number", excerpt(time_ms));
  }
  return {outcome, *time * 1000};
}

// Collects rows, then gives each axis its values in ascending order.
class Table {
 public:
  explicit Table(std::vector<std::string> header) : header_(std::move(header)) {
    parameters_ =
        std::ranges::find_if(header_, [](const std::string& name) { return boost::iequals(name, "time_ms"); }) -
        header_.begin();
    if (parameters_ == 0 || parameters_ + 2 != header_.size() || !boost::iequals(header_.back(), "status")) {
      throw input_error(
          "the first line must name the parameters, then time_ms and status, with commas, semicolons or tabs between "
          "them, but it is '{}'",
          excerpt(fmt::to_string(fmt::join(header_, ",")), 200));
    }
    if (std::set(header_.begin(), header_.end()).size() != header_.size())
      throw input_error("two columns have one name");
    numbering_.resize(parameters_);
  }

  void add(const std::vector<std::string>& cells) {
    if (cells.size() != header_.size())
      throw input_error("{} cells, but there are {} columns", cells.size(), header_.size());
    Variant variant;
    for (std::size_t i = 0; i < parameters_; ++i) {
      variant.push_back(numbering_[i].try_emplace(cell_value(cells[i]), numbering_[i].size()).first->second);
      if (numbering_[i].size() > max_list_items) throw input_error("a column has over {} values", max_list_items);
    }
    if (!rows_.emplace(variant, row_from(cells[parameters_], cells.back())).second) {
      throw input_error("this variant has a row already");
    }
  }

  Recording finish(std::string caption) const {
    if (rows_.empty()) throw input_error("there are no variants");
    std::vector<Axis> axes;
    std::vector<std::vector<std::uint16_t>> ranks;
    for (std::size_t i = 0; i < parameters_; ++i) {
      axes.push_back({to_string(cell_value(header_[i]))});
      ranks.emplace_back(numbering_[i].size());
      for (const auto& [value, number] : numbering_[i]) {
        ranks[i][number] = axes[i].values.size();
        axes[i].values.push_back(value);
      }
    }
    std::map<Variant, Recording::Row> rows;
    std::vector<Variant> variants;
    for (const auto& [numbered, row] : rows_) {
      Variant& variant = variants.emplace_back(numbered);
      for (std::size_t i = 0; i < parameters_; ++i) variant[i] = ranks[i][variant[i]];
      rows.emplace(variant, row);
    }
    return {std::move(caption), VariantSet::of(std::move(axes), std::move(variants)), std::move(rows)};
  }

 private:
  std::vector<std::string> header_;
  std::size_t parameters_;
  std::vector<std::map<Value, std::uint16_t>> numbering_;
  std::map<Variant, Recording::Row> rows_;
};

}  // namespace

Trial Recording::trial_of(const Variant& variant) const {
  const Row& row = rows.at(variant);
  return {variants.config_of(variant), row.outcome, row.time_us, row.outcome == Outcome::ok ? "" : "as recorded"};
}

Trial Recording::trial_of(const Config& config) const {
  const auto variant = variants.find(config);
  Trial trial = variant ? trial_of(*variant) : Trial{.outcome = Outcome::over_limits, .detail = "not in the recording"};
  trial.config = config;
  return trial;
}

double Recording::best_time_us() const {
  double best = 0;
  for (const auto& [variant, row] : rows) {
    if (row.outcome == Outcome::ok && (best == 0 || row.time_us < best)) best = row.time_us;
  }
  return best;
}

Recording parse_recording(std::string_view text, const std::string& file_name) {
  std::size_t line = 0;
  try {
    const char separator = separator_of(text);
    std::string caption;
    std::optional<Table> table;
    while (!text.empty()) {
      ++line;
      if (!table && (text.starts_with('#') || text.starts_with("\"#") || text.starts_with("sep="))) {
        const std::string_view comment = text.substr(0, text.find('\n'));
        if (!comment.starts_with("sep=")) {
          // A spreadsheet quotes the line, and pads it to the table's width.
          const std::string_view words =
              comment.substr(0, comment.find_last_not_of("\",;\t") + 1).substr(comment.find('#') + 1);
          caption += (caption.empty() ? "" : " ") + std::string(trimmed(words));
        }
        text.remove_prefix(std::min(comment.size() + 1, text.size()));
        continue;
      }
      std::vector<std::string> cells = take_record(text, separator, line);
      // A status is never empty, so such cells are a spreadsheet's padding.
      while (!cells.empty() && cells.back().empty()) cells.pop_back();
      if (cells.empty()) continue;
      for (std::string& cell : cells) use_decimal_point(cell, separator);
      if (table) {
        table->add(cells);
      } else {
        table.emplace(std::move(cells));
      }
    }
    if (!table) throw input_error("the file is empty");
    return table->finish(caption);
  } catch (const Error& error) {
    throw input_error("{}:{}: {}", file_name, std::max<std::size_t>(line, 1), error.what());
  }
}

Recording read_recording(const Path& path) {
  return parse_recording(read_text(path, max_recording_bytes), path.string());
}

}  // namespace memtune
