// Turns variants into what the GPU's worker runs.
#pragma once

#include "compile/compile_pool.h"
#include "device_link/protocol.h"
#include "space/workload.h"

namespace memtune {

// A variant on its way through the compiler.
struct PendingVariant {
  Config config;
  std::optional<Trial> failure;  // known without compiling
  Build build;
  Call call;
  CompilePool::Future compiled;

  bool is_ready() const { return failure || compiled.wait_for(std::chrono::seconds(0)) == std::future_status::ready; }
};

struct BuiltVariant {
  std::optional<Trial> failure;
  Runnable runnable;
  // Equal for variants with the same machine code and launches.
  std::string identity;
};

// Variants that are over the GPU's limits are not compiled.
std::vector<PendingVariant> submit_variants(CompilePool& pool, const Workload& workload,
                                            std::span<const Config> configs, Compiler compiler = Compiler::shortcut,
                                            Urgency urgency = Urgency::usual);

// Whatever gives the right answer: the reference, else the baseline, as an exact build. Nothing where files give it
// all.
std::optional<PendingVariant> submit_reference(CompilePool& pool, const Workload& workload);

// Waits for the compile. Throws if the space's arguments do not fit the parameters of an exact build.
BuiltVariant collect(const CompilePool& pool, const Workload& workload, const PendingVariant& pending, CacheMode cache);

// Throws if it cannot be run.
Runnable collect_reference(const CompilePool& pool, const Workload& workload, const PendingVariant& pending);

Runnable runnable_of(const CompilePool& pool, const Compiled& compiled, Call call);

}  // namespace memtune
