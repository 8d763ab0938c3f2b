#include "device/contention_probe.h"

#include <algorithm>

#include "base/clock.h"
#include "device_link/monitor.h"

namespace memtune {
namespace {

// If the first few are all quick, more would not change the verdict.
constexpr int first_launches = 3;
constexpr int all_launches = 9;
// The GPU is left idle for this long before each launch, so that a context that has work gets its turn.
constexpr double pause_s = 50e-6;

}  // namespace

ContentionProbe::ContentionProbe(Context& context) : context_(context), open_gate_(allocate(sizeof(unsigned))) {
  check(cudaMemsetAsync(open_gate_.get(), 0, sizeof(unsigned), context.stream()), "preparing a probe");
}

std::vector<double> ContentionProbe::turnarounds_us() const {
  context_.synchronize();
  std::vector<double> times_us;
  while (std::ssize(times_us) < (std::ranges::any_of(times_us, is_delayed) ? all_launches : first_launches)) {
    for (const Stopwatch pause; pause.elapsed_s() < pause_s;) {
    }
    const Stopwatch turnaround;
    context_.launch(SupportKernel::gate, 1, 1, open_gate_.get(), 0U);
    context_.synchronize();
    times_us.push_back(1e6 * turnaround.elapsed_s());
  }
  return times_us;
}

}  // namespace memtune
