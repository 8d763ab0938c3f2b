#include "measure/shortcut_audit.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "base/names.h"

namespace memtune {
namespace {

std::optional<std::string> disagreement_of(const Trial& shortcut, const Trial& exact) {
  // Whatever the exact build then did, it got further.
  if (shortcut.outcome == Outcome::compile_failed && exact.outcome != Outcome::compile_failed)
    return "NVRTC does not compile the source without its host code (" + excerpt(shortcut.detail, 120) + ")";
  if (!exact.is_ok() || shortcut.outcome == Outcome::timed_out) return std::nullopt;
  return fmt::format("{} is right as written, and {} as a quick build", to_string(exact.config),
                     name_of(shortcut.outcome));
}

}  // namespace

void ShortcutAudit::start_over() {
  exact_.clear();
  kinds_.clear();
  baseline_.reset();
}

void ShortcutAudit::forget_retries() {
  std::erase_if(kinds_, [](const auto& entry) { return !entry.second.being_retried.empty(); });
}

void ShortcutAudit::give_up(std::string why) {
  if (!disagreement_) disagreement_ = std::move(why);
}

ShortcutAudit::Decision ShortcutAudit::review(Trial trial) {
  if (!trial.is_exact && !trial.is_ok()) return review_failed_shortcut(std::move(trial));
  Decision decision{.stand = {trial}};
  for (auto& [name, kind] : kinds_) {
    const auto shortcut = std::ranges::find(kind.being_retried, trial.config, &Trial::config);
    if (shortcut == kind.being_retried.end()) continue;
    if (auto why = disagreement_of(*shortcut, trial)) give_up(std::move(*why));
    kind.being_retried.erase(shortcut);
    if (!disagreement_ && !kind.being_retried.empty()) continue;
    for (Trial& held : std::exchange(kind.held_back, {})) {
      if (disagreement_) decision.to_retry.push_back(held.config);
      if (!disagreement_) decision.stand.push_back(std::move(held));
    }
  }
  return decision;
}

ShortcutAudit::Decision ShortcutAudit::review_failed_shortcut(Trial trial) {
  if (disagreement_) return {.to_retry = {trial.config}};
  Kind& kind = kinds_[{trial.outcome, trial.outcome == Outcome::compile_failed ? trial.detail : ""}];
  // Most of a space may fail for one reason, and an exact build takes ten times as long. So the first failure of a kind
  // is tried again, and the second, the fourth, the eighth and so on.
  if (std::has_single_bit(++kind.count) || trial.config == baseline_) {
    require_exact(trial.config);
    return {.to_retry = {kind.being_retried.emplace_back(std::move(trial)).config}};
  }
  if (kind.being_retried.empty()) return {.stand = {std::move(trial)}};
  kind.held_back.push_back(std::move(trial));
  return {};
}

}  // namespace memtune
