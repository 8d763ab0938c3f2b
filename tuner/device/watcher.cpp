#include "device/watcher.h"

#include <algorithm>

#include "device/access_marks.h"
#include "ptx/watch_state.h"

namespace memtune {
namespace {

// The watched module's state over one call.
class Watch {
 public:
  // With `marks`, the call also notes each byte that it touches.
  Watch(Context& context, std::span<const Buffer> buffers, const GuardedSet& set, const LoadedCall& call,
        Schedule schedule, AccessMarks* marks = nullptr)
      : context_(context),
        buffers_(buffers),
        set_(set),
        marks_(marks),
        on_device_(call.variable(watch_variable)),
        state_{.schedule = schedule} {}

  VerifyOptions options(Placement placement) {
    return {.placement = placement,
            .forgives_rounding = true,
            .before_call = [this](std::span<const BufferView> views) { arm(views); }};
  }

  // Once the call has run.
  std::optional<std::string> stray_access() {
    check(cudaMemcpyAsync(&state_, on_device_, offsetof(WatchState, ranges), cudaMemcpyDeviceToHost, context_.stream()),
          "running the kernel");
    context_.synchronize();
    if (state_.stray == WatchState::no_stray) return std::nullopt;
    return describe_stray_access(buffers_, views_, state_.stray / 2, state_.stray % 2 == 1);
  }

  bool ran_out_of_time() const { return state_.ran_out_of_time != 0; }

 private:
  void arm(std::span<const BufferView> views) {
    views_.assign(views.begin(), views.end());
    for (const BufferView& view : views) {
      const auto begin = reinterpret_cast<std::uint64_t>(view.data);
      state_.ranges.at(state_.range_count++) = {begin, begin + view.elements * view.size};
    }
    for (const auto& [begin, end] : set_.operand_ranges()) state_.ranges.at(state_.range_count++) = {begin, end};
    if (marks_ != nullptr) state_.marks = marks_->cover(views);
    std::ranges::sort(std::span(state_.ranges).first(state_.range_count), {}, &WatchState::Range::begin);
    check(cudaMemcpyAsync(on_device_, &state_, sizeof state_, cudaMemcpyHostToDevice, context_.stream()),
          "setting up the watch");
  }

  Context& context_;
  std::span<const Buffer> buffers_;
  const GuardedSet& set_;
  AccessMarks* marks_;
  void* on_device_;
  WatchState state_;
  std::vector<BufferView> views_;
};

// What it means to go wrong under that schedule alone.
std::string describe_race(Schedule schedule) {
  return fmt::format("it has a race, or reads shared memory that it has not written: when {}",
                     schedule == Schedule::first_warp_first  ? "its warps run one at a time, the first one first"
                     : schedule == Schedule::last_warp_first ? "its warps run one at a time, the last one first"
                                                             : "its stores to shared memory are slow");
}

}  // namespace

WatchReport watch_bounds(Context& context, std::span<const Buffer> buffers, Verifier& verifier, const LoadedCall& call,
                         Distribution distribution, Placement placement) {
  Watch watch(context, buffers, verifier.set(), call, Schedule::natural);
  verifier.run_unverified(call, distribution, watch.options(placement));
  return {.stray_access = watch.stray_access()};
}

WatchReport watch_footprints(Context& context, std::span<const Buffer> buffers, Verifier& verifier,
                             const LoadedCall& call, Distribution distribution) {
  AccessMarks marks(context, buffers);
  Watch watch(context, buffers, verifier.set(), call, Schedule::natural, &marks);
  verifier.run_unverified(call, distribution, watch.options(Placement::aligned));
  return {.stray_access = watch.stray_access(), .footprints = marks.footprints()};
}

WatchReport watch_races(Context& context, std::span<const Buffer> buffers, Verifier& verifier, const LoadedCall& call) {
  WatchReport report;
  const auto mistake_under = [&](Schedule schedule) {
    Watch watch(context, buffers, verifier.set(), call, schedule);
    const Verdict verdict = verifier.verify(call, Slot::first, watch.options(Placement::least_aligned));
    const auto stray = watch.stray_access();
    report.ran_out_of_time = report.ran_out_of_time || watch.ran_out_of_time();
    return stray ? stray : verdict.mistake;
  };
  for (const Schedule schedule : {Schedule::first_warp_first, Schedule::last_warp_first, Schedule::slow_stores}) {
    std::optional<std::string> mistake;
    try {
      mistake = mistake_under(schedule);
    } catch (const CudaError& fault) {
      // Its bounds have just been watched in the natural order, with no fault.
      if (fault.shortage()) throw;
      throw CudaError(fault.code(), describe_race(schedule));
    }
    // The very same mistake in the natural order is no race. Verifying the variant's own machine code judges that one.
    if (!mistake || mistake == mistake_under(Schedule::natural)) continue;
    report.race = describe_race(schedule) + ", " + *mistake;
    break;
  }
  return report;
}

}  // namespace memtune
