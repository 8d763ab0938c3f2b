// Decides which variants of one space are measured as shortcuts, and which as exact builds.
//
// A shortcut that passes is harmless, since nothing is stored before its exact build has passed too. One that fails
// could hide the best variant, so failures are tried again exactly. Once the two disagree, shortcuts are given up.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "results/trial.h"
#include "space/automatic.h"

namespace memtune {

class ShortcutAudit {
 public:
  bool needs_exact(const Config& config) const {
    return disagreement_ || has_automatic(config) || exact_.contains(to_string(config));
  }
  void require_exact(const Config& config) { exact_.insert(to_string(config)); }
  // Its shortcut's failure is always tried again, since that of any other variant may be the variant's own.
  void expect_to_work(const Config& baseline) { baseline_ = baseline; }
  // For another problem. A disagreement is not forgotten.
  void start_over();

  // Why shortcuts have been given up, if they have.
  const std::optional<std::string>& disagreement() const { return disagreement_; }
  void give_up(std::string why);

  // What becomes of a trial, and of those that were held back for it.
  struct Decision {
    std::vector<Trial> stand;
    std::vector<Config> to_retry;  // exactly
  };
  Decision review(Trial trial);
  // For a screening that ends before its retries do. The next one would wait for them, or be handed their trials.
  void forget_retries();

 private:
  // Failures with one outcome, and one message if they are the compiler's.
  struct Kind {
    std::size_t count = 0;
    std::vector<Trial> being_retried;
    std::vector<Trial> held_back;
  };

  Decision review_failed_shortcut(Trial trial);

  std::optional<std::string> disagreement_;
  std::optional<Config> baseline_;
  std::set<std::string> exact_;
  std::map<std::pair<Outcome, std::string>, Kind> kinds_;
};

}  // namespace memtune
