#include "device/problem_buffers.h"

#include <algorithm>

namespace memtune {
namespace {

// A variant climbs to the next, longer window only while it stays near the best. It is compared with the best on its
// own rung, where the few microseconds that a window itself costs weigh the same.
struct Rung {
  double window_us;
  int most_calls;
  double ratio_to_climb;
};
constexpr Rung screening_ladder[] = {{150, 24, 1.05}, {450, 72, 1.015}, {1350, 216, 1}};

// A call this long needs no company in its window.
constexpr double long_call_us = 1500;
// What one launch between two events takes over its share of a window.
constexpr double lone_launch_us = 3;

Trial failure(Outcome outcome, std::string detail) { return {.outcome = outcome, .detail = std::move(detail)}; }

}  // namespace

ProblemBuffers::ProblemBuffers(Context& context, Timer& timer, BuffersSpec spec)
    : context_(context),
      timer_(timer),
      spec_(std::move(spec)),
      set_(context, spec_.buffers),
      verifier_(context, spec_, set_),
      rotation_(context, spec_) {
  draw_data();
}

void ProblemBuffers::draw_data() {
  verifier_.draw_data();
  rotation_.fill_from(restore());
  context_.synchronize();
}

Addresses ProblemBuffers::restore() {
  return verifier_.prepare({.scratch_bytes = std::vector<std::int64_t>(spec_.buffers.size())}, Dataset::first);
}

// A wild write can reach the expected outputs. An earlier variant may have done it, so this one gets a second try.
Verdict ProblemBuffers::verify(const LoadedCall& call, Dataset dataset, Placement placement) {
  Verdict verdict = verifier_.verify(call, dataset, placement);
  if (!verdict.answers_damaged) return verdict;
  draw_data();
  verdict = verifier_.verify(call, dataset, placement);
  if (!verdict.answers_damaged) return verdict;
  draw_data();
  return {.mistake = "wrote far outside its buffers"};
}

CapturedWindow ProblemBuffers::capture(const LoadedCall& call, int calls, bool leads_in) {
  return timer_.capture(call, set_.operands(set_.place(call.call())), rotation_, calls, leads_in);
}

Reading ProblemBuffers::start(const CapturedWindow& window) {
  // Such a kernel displaces nothing from L2, and its time moves by several percent with whose lines it finds there. In
  // a program they are other kernels', not those of the variant that ran before it on the same buffers.
  if (spec_.cache == CacheMode::cold && window.call->streams_both_ways()) timer_.sweep_cache();
  window.call->set_constants(set_.place(window.call->call()));
  return timer_.start(window);
}

double ProblemBuffers::time_one_window(const LoadedCall& call, int calls) {
  return start(capture(call, calls, calls > 1)).time_us();
}

CountedWork ProblemBuffers::counted_work(const LoadedCall& call, int lead_in_calls, int calls) {
  const auto enqueue = [this, &call](int count) {
    Addresses operands = set_.operands(set_.place(call.call()));
    for (int i = 0; i < count; ++i) {
      rotation_.advance(operands);
      call.enqueue(operands, false);
    }
  };
  const auto lead_in = [this, &call, enqueue, lead_in_calls] {
    call.set_constants(set_.place(call.call()));
    enqueue(lead_in_calls);
  };
  return {lead_in, [enqueue, calls] { enqueue(calls); }, calls};
}

// A rung that it does not reach gets the time of the last that it did.
ProblemBuffers::RungTimes ProblemBuffers::climb_ladder(const LoadedCall& call, double rough_time_us) {
  double time_us = std::max(rough_time_us - lone_launch_us, 1.0);
  // For a long kernel that is far behind, the verified call has said enough.
  bool climbs = time_us < screening_ladder[0].window_us || time_us < 1.5 * best_times_us_[0];
  int calls = 0;
  RungTimes times_us{};
  for (std::size_t i = 0; i < times_us.size(); ++i) {
    const Rung& rung = screening_ladder[i];
    const auto wanted =
        static_cast<int>(std::clamp<double>(rung.window_us / time_us, time_us > long_call_us ? 1 : 2, rung.most_calls));
    if (climbs && wanted > calls) time_us = time_one_window(call, calls = wanted);
    times_us[i] = time_us;
    climbs = climbs && time_us <= rung.ratio_to_climb * best_times_us_[i];
  }
  return times_us;
}

Trial ProblemBuffers::screen(const LoadedCall& call) {
  if (const auto limit = call.exceeded_limit()) return failure(Outcome::over_limits, *limit);
  const Verdict before = spec_.verifies ? verify(call, Dataset::first, Placement::aligned)
                                        : Verdict{.rough_time_us = time_one_window(call, 1)};
  if (before.mistake) return failure(Outcome::wrong, *before.mistake);
  const RungTimes times_us = climb_ladder(call, before.rough_time_us);
  if (const auto mistake = spec_.verifies ? verify(call, Dataset::second, Placement::aligned).mistake : std::nullopt) {
    // Its timed calls may have spoilt the inputs of the timed sets.
    rotation_.fill_from(restore());
    return failure(Outcome::wrong, "right at first, then " + *mistake);
  }
  for (std::size_t i = 0; i < times_us.size(); ++i) best_times_us_[i] = std::min(best_times_us_[i], times_us[i]);
  return {.time_us = times_us.back(), .resources = call.resources()};
}

Trial ProblemBuffers::confirm(const LoadedCall& call) {
  if (const auto limit = call.exceeded_limit()) return failure(Outcome::over_limits, *limit);
  for (const Dataset dataset : {Dataset::second, Dataset::first}) {
    if (const auto mistake = verify(call, dataset, Placement::least_aligned).mistake)
      return failure(Outcome::wrong, *mistake);
  }
  return {.resources = call.resources()};
}

}  // namespace memtune
