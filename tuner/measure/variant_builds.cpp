#include "measure/variant_builds.h"

#include <algorithm>

#include "base/hash.h"
#include "compile/signature.h"
#include "measure/measurer.h"

namespace memtune {
namespace {

std::optional<Trial> flaw_of(const Order& order, const Compiled& compiled, CacheMode cache) {
  if (!compiled.is_ok()) {
    const bool is_limit = compiled.log.find("uses too much") != std::string::npos;
    return Trial{order.config, is_limit ? Outcome::over_limits : Outcome::compile_failed, 0, compiled.first_error()};
  }
  auto kernel = compiled.kernels.begin();
  for (const Launch& launch : order.call.launches) {
    if (launch.zeroes >= 0) continue;
    if (launch.dependent && !kernel->waits_for_previous_grid) {
      return Trial{order.config, Outcome::wrong, 0, "it is launched as dependent, but has no griddepcontrol.wait"};
    }
    if (kernel->pins_cache_lines && cache == CacheMode::cold) {
      return Trial{order.config, Outcome::over_limits, 0,
                   "evict_last would keep its data cached; time it with --cache warm"};
    }
    ++kernel;
  }
  return std::nullopt;
}

std::string identity_of(const Compiled& compiled, const Call& call) {
  Hasher hasher;
  for (const CompiledKernel& kernel : compiled.kernels) {
    if (kernel.code_hash.empty()) return "";
    hasher.add(kernel.code_hash);
  }
  return hasher.add(json_text(Runnable{.call = call})).finish();
}

}  // namespace

std::vector<Order> order_variants(CompilePool& pool, const Workload& workload, std::span<const Config> configs) {
  const Program& program = workload.space().kernel;
  std::vector<Order> orders;
  std::vector<Build> builds;
  for (const Config& config : configs) {
    Order& order = orders.emplace_back(Order{config});
    if (const auto reason = reason_unrunnable(workload, config)) {
      order.failure = {config, Outcome::over_limits, 0, *reason};
      continue;
    }
    order.call = workload.call(program, config);
    order.build = builds.emplace_back(workload.build(program, config));
  }
  const std::vector<CompilePool::Future> futures = pool.submit(builds, workload.gpu().architecture());
  auto future = futures.begin();
  for (Order& order : orders) {
    if (!order.failure) order.compiled = *future++;
  }
  return orders;
}

std::optional<Order> order_reference(CompilePool& pool, const Workload& workload) {
  const Space& space = workload.space();
  const Oracle oracle = oracle_of(space);
  if (oracle == Oracle::file) return std::nullopt;
  std::optional<Config> config = workload.baseline();
  if (!config && oracle == Oracle::baseline) {
    throw input_error("the baseline breaks a constraint at {}, and there is no reference to compare with",
                      to_string(workload.problem()));
  }
  if (!config) {
    config.emplace();
    for (const Axis& axis : workload.axes()) config->set(axis.name, axis.values[0]);
  }
  const Program& program = oracle == Oracle::reference ? *space.reference : space.kernel;
  Order order{*config, std::nullopt, workload.build(program, *config), workload.call(program, *config)};
  if (const auto limit = exceeded_limit(order.call, workload.gpu())) {
    throw input_error("the {} cannot run at {}: {}", name_of(oracle), to_string(workload.problem()), *limit);
  }
  order.compiled = pool.submit(order.build, workload.gpu().architecture());
  return order;
}

Runnable runnable_of(const CompilePool& pool, const Compiled& compiled, Call call) {
  Runnable runnable{pool.module_path(compiled).string(), {}, compiled.constants, std::move(call)};
  for (const CompiledKernel& kernel : compiled.kernels) runnable.kernels.push_back(kernel.symbol);
  runnable.streams_both_ways = std::ranges::any_of(compiled.kernels, &CompiledKernel::streams_both_ways);
  return runnable;
}

Product collect(const CompilePool& pool, const Workload& workload, const Order& order, CacheMode cache) {
  if (order.failure) return {order.failure};
  const Compiled& compiled = order.compiled.get();
  if (auto flaw = flaw_of(order, compiled, cache)) return {std::move(flaw)};
  if (const auto mismatch = signature_mismatch(workload, order.build, order.call, compiled))
    throw input_error("{}", *mismatch);
  return {std::nullopt, runnable_of(pool, compiled, order.call), identity_of(compiled, order.call)};
}

Runnable collect_reference(const CompilePool& pool, const Workload& workload, const Order& order) {
  const auto [failure, runnable, identity] = collect(pool, workload, order, CacheMode::warm);
  if (!failure) return runnable;
  throw job_error("the {} of {} {}: {}", name_of(oracle_of(workload.space())), workload.space().name,
                  failure->outcome == Outcome::compile_failed ? "does not compile" : "cannot run", failure->detail);
}

}  // namespace memtune
