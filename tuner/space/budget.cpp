#include "space/budget.h"

#include <cmath>

#include "base/error.h"
#include "base/text.h"

namespace memtune {

std::optional<double> parse_duration_s(std::string_view text) {
  static constexpr std::pair<std::string_view, double> units[] = {
      {"ms", 1e-3}, {"s", 1}, {"min", 60}, {"m", 60}, {"h", 3600}};
  for (const auto& [unit, seconds] : units) {
    if (!text.ends_with(unit)) continue;
    const auto amount = parse_number<double>(trimmed(text.substr(0, text.size() - unit.size())));
    if (amount && *amount > 0 && *amount < 1e9) return *amount * seconds;
  }
  return std::nullopt;
}

Budget parse_budget(std::string_view text) {
  text = trimmed(text);
  if (const auto count = parse_number<std::int64_t>(text); count && *count > 0) return {.evaluations = count};
  if (const auto count = parse_number<double>(text);
      count && *count >= 1 && *count < 0x1p53 && *count == std::floor(*count)) {
    return {.evaluations = static_cast<std::int64_t>(*count)};
  }
  if (const auto time_s = parse_duration_s(text)) return {.time_s = time_s};
  throw input_error("the budget '{}' is neither a positive count, such as 500, nor a time, such as 30s", excerpt(text));
}

}  // namespace memtune
