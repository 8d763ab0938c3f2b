// The regression gate: stored winners are built from today's sources, and held to their stored answers and times.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "compile/compile_pool.h"
#include "measure/measurer.h"
#include "results/comparison.h"
#include "results/store.h"

namespace memtune {

enum class Objection { missing, stale, broken, changed_answer, slower, disturbed };
constexpr auto names_of(Objection /*tag*/) {
  return std::array{"missing", "stale", "broken", "changed_answer", "slower", "disturbed"};
}

// Results that must be there.
struct Expectation {
  std::shared_ptr<const Space> space;
  // Without these, the space must have a result, and all of its results are checked.
  std::optional<Problem> problem;
  CacheMode cache = CacheMode::cold;
};

struct GateOptions {
  std::vector<Expectation> expected;  // without any, every result of this GPU model is checked
  // The same on every card, so that a verdict does not depend on which machine CI picks.
  double tolerance_percent = other_card_tolerance_percent;
  bool allows_stale = false;
};

struct GateFinding {
  std::string title;  // the kernel and its problem, or a file
  std::optional<Result> stored;
  std::optional<double> time_us;  // now
  std::optional<TimeChange> change;
  bool answer_was_compared = false;
  std::vector<std::pair<Objection, std::string>> objections;  // none if it passes
};

std::vector<GateFinding> run_gate(const Store& store, const GateOptions& options, Measurer& measurer,
                                  CompilePool& pool);

}  // namespace memtune
