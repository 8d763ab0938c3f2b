#include "device/device_worker.h"

#include <cstdlib>

#include "base/clock.h"
#include "device/contention_probe.h"
#include "device/rounds.h"
#include "device/trial_requests.h"

namespace memtune {
namespace {

// Often enough to notice what would spoil a search, and seldom enough to cost a thousandth of it.
constexpr double probe_interval_s = 0.25;

class Server {
 public:
  explicit Server(DeviceList list) : list_(std::move(list)) {}

  Json answer(const Json& request) {
    const std::string verb = request.at("do");
    Json reply = carry_out(verb, request);
    if (verb == "time" || (verb == "screen" && (!probe_ || since_probe_.elapsed_s() > probe_interval_s))) {
      if (!probe_) probe_.emplace(*context_);
      reply["turnarounds_us"] = probe_->turnarounds_us();
      since_probe_ = {};
    }
    return reply;
  }

 private:
  Json carry_out(const std::string& verb, const Json& request) {
    if (verb == "attach") return attach(request.at("device"));
    if (verb == "open") return open(request.at("buffers"), request.at("spec"));
    if (verb == "time") return time(request.at("runnables"), request.at("windows"), request.at("rounds"));
    if (verb == "count") return count(request.at("runnables"), request.at("windows"), request.at("lead_in_calls"));
    if (is_trial_request(verb)) return answer_trial_request(request, *open_buffers_.at(request.at("buffers")));
    if (verb == "support") context_->load_support(request.at("runnables"));
    if (verb == "close") open_buffers_.erase(request.at("buffers").get<int>());
    return Json::object();
  }

  Json attach(int device) {
    context_.emplace(device, list_.devices.at(device).gpu);
    timer_.emplace(*context_);
    return {{"free_bytes", free_memory_bytes()}};
  }

  Json open(int id, BuffersSpec spec) {
    double buffer_bytes = 0;
    for (const Buffer& buffer : spec.buffers) buffer_bytes += static_cast<double>(buffer.bytes_with_padding());
    try {
      const ProblemBuffers& buffers =
          *(open_buffers_[id] = std::make_unique<ProblemBuffers>(*context_, *timer_, std::move(spec)));
      return opening_reply(buffers);
    } catch (const CudaError& error) {
      if (!error.shortage()) throw;
      cudaGetLastError();
      Json reply = error_reply(input_error(
          "the problem does not fit the GPU: its buffers take {:.1f} GiB, verifying and timing need up to four times "
          "that, and {:.1f} GiB is free",
          buffer_bytes / gibibyte, static_cast<double>(free_memory_bytes()) / gibibyte));
      reply["shortage"] = *error.shortage();
      return reply;
    }
  }

  Json time(const std::vector<Runnable>& runnables, const std::vector<Window>& windows, int rounds) {
    std::deque<LoadedCall> calls;
    std::vector<Lane> lanes;
    for (const Window& window : windows) {
      ProblemBuffers& buffers = *open_buffers_.at(window.buffers);
      lanes.push_back({&buffers, &calls.emplace_back(buffers.load(runnables.at(window.runnable))), window.calls});
    }
    return {{"times_us", time_in_rounds(lanes, rounds)}};
  }

  Json count(const std::vector<Runnable>& runnables, const std::vector<Window>& windows,
             const std::vector<int>& lead_in_calls) {
    std::deque<LoadedCall> calls;
    std::vector<CountedWork> work;
    for (const Window& window : windows) {
      ProblemBuffers& buffers = *open_buffers_.at(window.buffers);
      calls.push_back(buffers.load(runnables.at(window.runnable)));
      work.push_back(buffers.counted_work(calls.back(), lead_in_calls.at(window.runnable), window.calls));
    }
    return {{"counters", read_counters(work)}};
  }

  DeviceList list_;
  std::optional<Context> context_;
  std::optional<Timer> timer_;
  std::optional<ContentionProbe> probe_;
  Stopwatch since_probe_;
  std::map<int, std::unique_ptr<ProblemBuffers>> open_buffers_;
};

// After a refused launch or allocation the context lives on; after a fault every call fails.
Json fault_reply(const CudaError& error) {
  cudaGetLastError();
  const bool survives = cudaDeviceSynchronize() == cudaSuccess;
  Json reply = {{"fault", true},
                {"outcome", survives ? Outcome::over_limits : Outcome::crashed},
                {"detail", error.what()},
                {"misaligned", error.code() == cudaErrorMisalignedAddress}};
  if (error.shortage()) reply["shortage"] = *error.shortage();
  return reply;
}

}  // namespace

void serve_device(Channel& parent) {
  // There is one stream, and each further connection lengthens the creation of a context.
  ::setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 1);
  // Under this, every launch would wait out the gate, and the host's cost would be timed.
  ::unsetenv("CUDA_LAUNCH_BLOCKING");
  std::optional<Server> server;
  try {
    DeviceList list = list_devices();
    parent.send(list);
    server.emplace(std::move(list));
  } catch (const Error& error) {
    return parent.send(error_reply(error));
  } catch (const CudaError& error) {
    return parent.send(error_reply({ExitCode::no_gpu, error.what()}));
  }
  while (const auto request = parent.receive()) {
    try {
      parent.send(server->answer(*request));
    } catch (const Error& error) {
      parent.send(error_reply(error));
    } catch (const CudaError& error) {
      parent.send(fault_reply(error));
    }
  }
  // Freeing everything piece by piece would only delay the end.
  std::_Exit(0);
}

}  // namespace memtune
