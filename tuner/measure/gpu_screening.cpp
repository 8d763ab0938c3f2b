#include "measure/gpu_screening.h"

#include <algorithm>
#include <memory>

#include "base/hash.h"

namespace memtune {
namespace {

// Requests sent ahead hide this process's share of a trial. All must be waited for at a stop, so they cover only this
// much of the GPU's time.
constexpr double most_requests_ahead = 4;
constexpr double requests_ahead_s = 0.03;
// Compiled variants may queue for the GPU this long. It covers the creation of a context; more would only leave a
// search choosing without their outcomes.
constexpr double backlog_s = 0.5;

// Until trials have been timed, one is taken to be a fixed part and some passes over the data at the GPU's peak.
constexpr double trial_overhead_s = 0.0008;
constexpr double trial_passes = 40;
constexpr double flops_per_multiprocessor_s = 2e11;
// The guess counts as this many trials, since the first ones also pay for loading and warming up.
constexpr std::size_t weight_of_guess = 16;
constexpr std::size_t trials_remembered = 64;

double guessed_trial_s(const Workload& workload) {
  const Gpu& gpu = workload.gpu();
  const double call_s =
      std::max(static_cast<double>(workload.bytes()) / 1e9 / std::max(gpu.peak_gb_per_s, 100.0),
               workload.flops().value_or(0) / flops_per_multiprocessor_s / static_cast<double>(gpu.multiprocessors));
  return trial_overhead_s + trial_passes * call_s;
}

}  // namespace

GpuScreening::GpuScreening(DeviceLink& link, CompilePool& pool, GpuProblem& problem, ShortcutAudit& audit,
                           std::function<void()> on_measured)
    : link_(link),
      problem_(problem),
      on_measured_(std::move(on_measured)),
      compiles_(pool, problem.workload(), problem.cache(), audit),
      trial_s_(guessed_trial_s(problem.workload())) {}

std::size_t GpuScreening::room() {
  const double longest_backlog = std::max(most_requests_ahead, backlog_s / std::max(trial_s_, trial_overhead_s));
  return static_cast<double>(compiles_.ready()) < longest_backlog ? compiles_.room() : 0;
}

Pace GpuScreening::pace() {
  Pace pace = compiles_.pace();
  pace.gpu_s = trial_s_;
  return pace;
}

void GpuScreening::wait(double timeout_s) {
  if (!can_deliver()) compiles_.wait(timeout_s);
}

void GpuScreening::reuse(std::span<const Trial> trials) {
  for (const Trial& trial : trials) {
    if (!trial.identity.empty()) (by_identity_[trial.identity] = trial).gpu_s = 0;
  }
}

void GpuScreening::dispatch() {
  Entry& entry = dispatched_.emplace_back(Entry{compiles_.take()});
  BuiltVariant& built = entry.variant.built;
  if (!built.failure) built.identity = Hasher().add(built.identity).add(problem_.digest_of_checks()).finish();
  const bool is_twin = !built.identity.empty() && !by_identity_.try_emplace(built.identity).second;
  if (built.failure || is_twin) return;
  if (link_.unanswered() == 0) since_turn_ = {};
  link_.send({{"do", "screen"}, {"buffers", problem_.buffers().id}, {"runnable", built.runnable}},
             problem_.deadline_s());
  entry.is_sent = true;
}

Trial GpuScreening::receive(const Config& config) {
  const std::int64_t contended_probes = link_.contended_probes();
  Trial trial = trial_from(link_.receive(), config);
  trial.was_contended = link_.contended_probes() > contended_probes;
  trial.gpu_s = std::exchange(since_turn_, {}).elapsed_s();
  if (trial.is_ok()) on_measured_();
  return trial;
}

// Entries finish in order, so a twin finds the trial of the variant that was sent in its place.
Trial GpuScreening::finish() {
  const Entry entry = std::move(dispatched_.front());
  dispatched_.pop_front();
  const auto& [config, built, compile_s, is_exact] = entry.variant;
  Trial trial = built.failure ? *built.failure : entry.is_sent ? receive(config) : by_identity_.at(built.identity);
  if (!built.identity.empty() && entry.is_sent) (by_identity_[built.identity] = trial).gpu_s = 0;
  trial.config = config;
  trial.compile_s = compile_s;
  trial.is_exact = is_exact;
  trial.identity = built.identity;
  trial_s_ += (trial.gpu_s - trial_s_) / static_cast<double>(std::min(weight_of_guess + ++trials_, trials_remembered));
  return trial;
}

void GpuScreening::deliver(const TrialSink& sink) {
  if (!can_deliver()) return;
  problem_.buffers();
  // However this ends, the link must be left free for others.
  const std::shared_ptr<void> tidy_up(nullptr, [&](void* /*nothing*/) { link_.discard_unanswered(); });
  do {
    const double ahead = trials_ == 0 ? 1 : std::clamp(requests_ahead_s / trial_s_, 1.0, most_requests_ahead);
    while (static_cast<double>(link_.unanswered() + 1) <= ahead && compiles_.ready() > 0) dispatch();
  } while (!dispatched_.empty() && compiles_.hand_over(finish(), sink));
}

}  // namespace memtune
