// Which results a header holds, and what it falls back on.
#pragma once

#include <span>

#include "compile/compile_pool.h"
#include "header/interface.h"
#include "results/store.h"
#include "space/workload.h"

namespace memtune {

// One result for each GPU and problem: from the first store that has one, in the wanted cache mode if there are both.
// Stale or unreadable results are left out. In the first store they are an error, or else are added to `complaints`.
std::vector<Result> results_for_header(const std::shared_ptr<const Space>& space, std::span<const Store> stores,
                                       CacheMode cache, CompilePool& pool,
                                       std::vector<std::string>* complaints = nullptr);

struct HeaderEntry {
  std::shared_ptr<const Workload> workload;  // shared by the entries whose variant is compiled alike
  Problem problem;
  Finalist variant;
  const Result* result = nullptr;    // none for a general entry
  const Result* tuned_in = nullptr;  // the same, or the result whose baseline a general entry is
  // Of a fallback, its turn among its result's. They are tried after the winners of every GPU that could serve.
  std::optional<int> fallback_turn;
};

// The winners, then the general entries. What the user should know of them is added to `notices`.
std::vector<HeaderEntry> header_entries(const std::shared_ptr<const Space>& space, const Interface& interface,
                                        std::span<const Result> results, std::vector<std::string>& notices);

}  // namespace memtune
