#include "device/rounds.h"

#include <algorithm>

namespace memtune {
namespace {

// A tiny problem has more sets than a window should have calls.
constexpr std::int64_t longest_rotation_to_close = 256;

// A single call is too long to need one.
bool leads_in(const Lane& lane) { return lane.calls > 1; }

bool closes_rotation(const ProblemBuffers& buffers) { return buffers.rotation_length() <= longest_rotation_to_close; }

// A graph takes longer to build than a small kernel takes to run, but it has its buffers built in. It can serve every
// round only if a round ends where it began, so each problem's fastest lane gets the calls that close the rotation.
std::vector<int> calls_of(std::span<const Lane> lanes) {
  std::vector<int> calls;
  std::map<ProblemBuffers*, std::pair<std::size_t, std::int64_t>> fastest_and_total;
  for (std::size_t i = 0; i < lanes.size(); ++i) {
    calls.push_back(lanes[i].calls);
    auto& [fastest, total] = fastest_and_total.try_emplace(lanes[i].buffers, i, 0).first->second;
    if (lanes[i].calls > lanes[fastest].calls) fastest = i;
    total += lanes[i].calls + (leads_in(lanes[i]) ? 1 : 0);
  }
  for (const auto& [buffers, entry] : fastest_and_total) {
    const auto [fastest, total] = entry;
    if (closes_rotation(*buffers))
      calls[fastest] += static_cast<int>(rounded_up(total, buffers->rotation_length()) - total);
  }
  return calls;
}

}  // namespace

std::vector<double> time_in_rounds(std::span<const Lane> lanes, int rounds) {
  std::set<ProblemBuffers*> restored;
  for (const Lane& lane : lanes) {
    lane.buffers->make_room(*lane.call);
    if (restored.insert(lane.buffers).second) lane.buffers->restore();
  }
  const std::vector<int> calls = calls_of(lanes);
  std::vector<CapturedWindow> windows(lanes.size());
  std::vector<double> times_us;
  std::optional<Reading> running;
  // Each window is queued while the one before it runs.
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < lanes.size(); ++i) {
      ProblemBuffers& buffers = *lanes[i].buffers;
      if (round == 0 || !closes_rotation(buffers))
        windows[i] = buffers.capture(*lanes[i].call, calls[i], leads_in(lanes[i]));
      Reading next = buffers.start(windows[i]);
      if (running) times_us.push_back(running->time_us());
      running = std::move(next);
    }
  }
  if (running) times_us.push_back(running->time_us());
  return times_us;
}

}  // namespace memtune
