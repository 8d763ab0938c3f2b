#include "measure/gpu_problem.h"

#include <algorithm>

namespace memtune {
namespace {

// Enough to hide this process's share of a trial, and few enough that a stop wastes little.
constexpr std::size_t requests_ahead = 4;

constexpr double least_deadline_s = 4;
// A variant may be this many times slower than the memory, or the reference, before it counts as hung.
constexpr double memory_slowdown_allowed = 2000;
constexpr double reference_slowdown_allowed = 100;
// Setting up includes reading files and evaluating formulas.
constexpr double setup_deadline_s = 300;

}  // namespace

Trial trial_from(const Json& reply, const Config& config) {
  return {config, reply.at("outcome"), std::round(1000 * reply.value("time_us", 0.0)) / 1000, reply.at("detail"),
          reply.value("resources", Resources{})};
}

Station::Station(DeviceLink& link, CompilePool& pool, Workload workload, StationSettings settings)
    : link_(link), pool_(pool), workload_(std::move(workload)), settings_(std::move(settings)) {
  if (settings_.verifies) reference_ = order_reference(pool, workload_);
}

Station::~Station() {
  link_.discard_unanswered();
  if (rig_) link_.close(rig_->id);
}

const DeviceLink::OpenRig& Station::rig() {
  if (rig_) return *rig_;
  RigSpec spec{workload_.buffers(), std::nullopt, workload_.bytes(), settings_.cache, settings_.verifies};
  for (std::size_t i = 0; settings_.exact_outputs && i < spec.buffers.size(); ++i) {
    spec.buffers[i].exact_on_integers = (*settings_.exact_outputs)[i];
  }
  if (reference_) spec.reference = collect_reference(pool_, workload_, *reference_);
  return *(rig_ = link_.open(spec, std::max(setup_deadline_s, 4 * settings_.timeout_s.value_or(0))));
}

double Station::deadline_s(double expected_us) {
  const double memory_s = static_cast<double>(workload_.bytes()) / 1e9 / std::max(workload_.gpu().peak_gb_per_s, 100.0);
  const double usual_s =
      least_deadline_s + memory_slowdown_allowed * memory_s + reference_slowdown_allowed * rig().reference_s;
  return settings_.timeout_s.value_or(usual_s) + 4 * expected_us / 1e6;
}

void Station::screen(std::span<const Config> configs, const TrialSink& sink) {
  const std::vector<Order> orders = order_variants(pool_, workload_, configs);
  struct Entry {
    std::optional<Trial> failure;
    std::string identity;
    bool is_twin = false;
  };
  std::vector<Entry> entries;
  const auto dispatch = [&](const Order& order) {
    Product product = collect(pool_, workload_, order, settings_.cache);
    const bool is_twin = !product.identity.empty() && !by_identity_.try_emplace(product.identity).second;
    entries.push_back({product.failure, product.identity, is_twin});
    if (!product.failure && !is_twin)
      link_.send({{"do", "screen"}, {"rig", rig().id}, {"runnable", product.runnable}}, deadline_s());
  };
  const auto finish = [&](const Entry& entry, const Config& config) {
    Trial trial = entry.failure   ? *entry.failure
                  : entry.is_twin ? *by_identity_.at(entry.identity)
                                  : trial_from(link_.receive(), config);
    if (!entry.identity.empty()) by_identity_[entry.identity] = trial;
    trial.config = config;
    return trial;
  };
  // However this ends, nothing may be left on its way.
  const std::shared_ptr<void> tidy_up(nullptr, [&](void* /*nothing*/) {
    if (entries.size() < orders.size()) pool_.withdraw();
    link_.discard_unanswered();
    std::erase_if(by_identity_, [](const auto& entry) { return !entry.second; });
  });
  rig();
  for (std::size_t done = 0; done < orders.size(); ++done) {
    while (entries.size() < orders.size() &&
           (entries.size() == done || (link_.unanswered() < requests_ahead && orders[entries.size()].is_ready()))) {
      dispatch(orders[entries.size()]);
    }
    if (!sink(finish(entries[done], configs[done]))) return;
  }
}

Product Station::product(const Config& config) {
  return collect(pool_, workload_, order_variants(pool_, workload_, {&config, 1})[0], settings_.cache);
}

Runnable Station::runnable(const Config& config) {
  Product made = product(config);
  if (made.failure)
    throw job_error("{} no longer compiles: {}; run again with --fresh", to_string(config), made.failure->detail);
  return std::move(made.runnable);
}

Trial Station::confirm(const Config& config) {
  const Product made = product(config);
  if (made.failure) return *made.failure;
  return trial_from(link_.ask({{"do", "confirm"}, {"rig", rig().id}, {"runnable", made.runnable}}, deadline_s()),
                    config);
}

}  // namespace memtune
