#include "measure/shortcut_audit.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/names.h"

namespace memtune {

void ShortcutAudit::start_over() {
  exact_.clear();
  kinds_.clear();
}

void ShortcutAudit::forget_retries() {
  std::erase_if(kinds_, [](const auto& entry) { return entry.second.being_retried.has_value(); });
}

void ShortcutAudit::give_up(std::string why) {
  if (!disagreement_) disagreement_ = std::move(why);
}

ShortcutAudit::Decision ShortcutAudit::review(Trial trial) {
  if (!trial.is_exact && !trial.is_ok()) {
    if (disagreement_) return {.to_retry = {trial.config}};
    Kind& kind = kinds_[{trial.outcome, trial.outcome == Outcome::compile_failed ? trial.detail : ""}];
    ++kind.count;
    if (kind.being_retried) {
      kind.held_back.push_back(std::move(trial));
      return {};
    }
    // Most of a space may fail for one reason, and an exact build takes ten times as long. So the first failure of a
    // kind is tried again, and the second, the fourth, the eighth and so on.
    if (!std::has_single_bit(kind.count)) return {.stand = {std::move(trial)}};
    require_exact(trial.config);
    return {.to_retry = {(kind.being_retried = std::move(trial))->config}};
  }
  Decision decision{.stand = {trial}};
  for (auto& [name, kind] : kinds_) {
    if (!kind.being_retried || kind.being_retried->config != trial.config) continue;
    const Trial shortcut = *std::exchange(kind.being_retried, std::nullopt);
    if (trial.is_ok() && shortcut.outcome != Outcome::timed_out) {
      give_up(shortcut.outcome == Outcome::compile_failed
                  ? "NVRTC does not compile the source without its host code (" + excerpt(shortcut.detail, 120) + ")"
                  : fmt::format("{} is right as written, and {} as a quick build", to_string(trial.config),
                                name_of(shortcut.outcome)));
    }
    for (Trial& held : std::exchange(kind.held_back, {})) {
      if (disagreement_) decision.to_retry.push_back(held.config);
      if (!disagreement_) decision.stand.push_back(std::move(held));
    }
  }
  return decision;
}

}  // namespace memtune
