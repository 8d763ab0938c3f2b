// Counts the DRAM bytes of a few launches of each kernel. Both counters fit one pass, so no kernel is run twice.
#include <cupti_profiler_host.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

#include <cmath>
#include <map>

#include "injected/observer.h"

namespace memtune::injected {
namespace {

// The first launch of a shape may be the only one, and the third is more typical: its pages and caches are warm.
constexpr std::array<std::uint64_t, 2> counted_occurrences{1, 3};
// A count stops the GPU twice. A kernel with many shapes gets only its first few counted, and then ever larger ones.
constexpr std::size_t shapes_counted_freely = 4;
constexpr std::chrono::seconds counting_allowance{10};

// Each function takes one structure, which states its own size and carries the answers back.
#define MEMTUNE_ASK(function, Name, ...)                                                       \
  [&] {                                                                                        \
    CUpti_##Name##_Params asked{.structSize = CUpti_##Name##_Params_STRUCT_SIZE, __VA_ARGS__}; \
    MEMTUNE_MUST(function, &asked);                                                            \
    return asked;                                                                              \
  }()

// CUPTI's range profiler in one context.
class ContextCounter {
 public:
  explicit ContextCounter(CUcontext context) {
    MEMTUNE_ASK(cuptiProfilerInitialize, Profiler_Initialize);
    plan_metrics(context);
    profiler_ = MEMTUNE_ASK(cuptiRangeProfilerEnable, RangeProfiler_Enable, .ctx = context).pRangeProfilerObject;
    data_.resize(MEMTUNE_ASK(cuptiRangeProfilerGetCounterDataSize, RangeProfiler_GetCounterDataSize,
                             .pRangeProfilerObject = profiler_, .pMetricNames = metrics_.data(),
                             .numMetrics = metrics_.size(), .maxNumOfRanges = 1, .maxNumRangeTreeNodes = 1)
                     .counterDataSize);
  }

  void begin() {
    MEMTUNE_MUST(cuCtxSynchronize);
    MEMTUNE_ASK(cuptiRangeProfilerCounterDataImageInitialize, RangeProfiler_CounterDataImage_Initialize,
                .pRangeProfilerObject = profiler_, .counterDataSize = data_.size(), .pCounterData = data_.data());
    MEMTUNE_ASK(cuptiRangeProfilerSetConfig, RangeProfiler_SetConfig, .pRangeProfilerObject = profiler_,
                .configSize = config_.size(), .pConfig = config_.data(), .counterDataImageSize = data_.size(),
                .pCounterDataImage = data_.data(), .range = CUPTI_UserRange, .replayMode = CUPTI_UserReplay,
                .maxRangesPerPass = 1, .numNestingLevels = 1, .minNestingLevel = 1, .passIndex = 0,
                .targetNestingLevel = 1);
    MEMTUNE_ASK(cuptiRangeProfilerStart, RangeProfiler_Start, .pRangeProfilerObject = profiler_);
    MEMTUNE_ASK(cuptiRangeProfilerPushRange, RangeProfiler_PushRange, .pRangeProfilerObject = profiler_,
                .pRangeName = "launch");
    // A range's ends are not queued in the launch's stream, so nothing may be under way across them.
    MEMTUNE_MUST(cuCtxSynchronize);
  }

  // The bytes read and written.
  std::array<double, 2> end() {
    MEMTUNE_CALL(cuCtxSynchronize);
    MEMTUNE_ASK(cuptiRangeProfilerPopRange, RangeProfiler_PopRange, .pRangeProfilerObject = profiler_);
    MEMTUNE_CALL(cuCtxSynchronize);
    if (MEMTUNE_ASK(cuptiRangeProfilerStop, RangeProfiler_Stop, .pRangeProfilerObject = profiler_).isAllPassSubmitted ==
        0)
      throw std::runtime_error("this GPU cannot count its reads and its writes in one run of a kernel");
    MEMTUNE_ASK(cuptiRangeProfilerDecodeData, RangeProfiler_DecodeData, .pRangeProfilerObject = profiler_);
    std::array<double, 2> bytes{};
    MEMTUNE_ASK(cuptiProfilerHostEvaluateToGpuValues, Profiler_Host_EvaluateToGpuValues, .pHostObject = host_,
                .pCounterDataImage = data_.data(), .counterDataImageSize = data_.size(), .rangeIndex = 0,
                .ppMetricNames = metrics_.data(), .numMetrics = metrics_.size(), .pMetricValues = bytes.data());
    return bytes;
  }

  void disable() { MEMTUNE_ASK(cuptiRangeProfilerDisable, RangeProfiler_Disable, .pRangeProfilerObject = profiler_); }

 private:
  void plan_metrics(CUcontext context) {
    CUdevice device = 0;
    MEMTUNE_MUST(cuCtxGetDevice, &device);
    const auto availability = [&](std::vector<std::uint8_t>& image) {
      return MEMTUNE_ASK(cuptiProfilerGetCounterAvailability, Profiler_GetCounterAvailability, .ctx = context,
                         .counterAvailabilityImageSize = image.size(), .pCounterAvailabilityImage = image.data())
          .counterAvailabilityImageSize;
    };
    std::vector<std::uint8_t> available;
    available.resize(availability(available));
    availability(available);
    const char* chip =
        MEMTUNE_ASK(cuptiDeviceGetChipName, Device_GetChipName, .deviceIndex = std::size_t(device)).pChipName;
    host_ = MEMTUNE_ASK(cuptiProfilerHostInitialize, Profiler_Host_Initialize,
                        .profilerType = CUPTI_PROFILER_TYPE_RANGE_PROFILER, .pChipName = chip,
                        .pCounterAvailabilityImage = available.data())
                .pHostObject;
    const auto add_metrics = [&] {
      MEMTUNE_ASK(cuptiProfilerHostConfigAddMetrics, Profiler_Host_ConfigAddMetrics, .pHostObject = host_,
                  .ppMetricNames = metrics_.data(), .numMetrics = metrics_.size());
    };
    try {
      add_metrics();
    } catch (const CuptiFailure&) {
      metrics_ = {"dram__bytes_op_read.sum", "dram__bytes_op_write.sum"};  // as later chips call them
      add_metrics();
    }
    config_.resize(
        MEMTUNE_ASK(cuptiProfilerHostGetConfigImageSize, Profiler_Host_GetConfigImageSize, .pHostObject = host_)
            .configImageSize);
    MEMTUNE_ASK(cuptiProfilerHostGetConfigImage, Profiler_Host_GetConfigImage, .pHostObject = host_,
                .configImageSize = config_.size(), .pConfigImage = config_.data());
  }

  std::array<const char*, 2> metrics_{"dram__bytes_read.sum", "dram__bytes_write.sum"};
  CUpti_Profiler_Host_Object* host_ = nullptr;
  CUpti_RangeProfiler_Object* profiler_ = nullptr;
  std::vector<std::uint8_t> config_;
  std::vector<std::uint8_t> data_;
};

#undef MEMTUNE_ASK

class DramCounter : public Observer {
 public:
  explicit DramCounter(const Path& folder) : file_(folder / "counts.json") {}

  bool before_launch(const KernelLaunch& launch) override {
    if (!why_not_.empty() || spent_ > counting_allowance || !is_due(launch)) return false;
    began_ = std::chrono::steady_clock::now();
    return attempt([&] {
      // The hardware has one set of counters, so one context has them at a time.
      if (context_ != launch.context) note_end_of(context_);
      if (!counter_) counter_ = std::make_unique<ContextCounter>(context_ = launch.context);
      counter_->begin();
    });
  }

  void after_launch(const KernelLaunch& launch, bool was_queued) override {
    attempt([&] {
      const auto [read, written] = counter_->end();
      if (!was_queued || !std::isfinite(read + written)) return;
      counts_.push_back({{"symbol", launch.symbol},
                         {"grid", launch.grid},
                         {"block", launch.block},
                         {"shared_bytes", launch.shared_bytes},
                         {"dram_bytes", read + written}});
    });
    finish();  // A program may end without running its exit handlers.
    spent_ += std::chrono::steady_clock::now() - began_;
  }

  void note_end_of(CUcontext context) override {
    if (counter_ && context == context_) std::exchange(counter_, nullptr)->disable();
  }

  void finish() override {
    write_json(file_, {{"counts", counts_}, {"why_not", why_not_}, {"is_forbidden", is_forbidden_}});
  }

 private:
  struct Kernel {
    std::map<std::array<unsigned, 7>, std::uint64_t> occurrences;  // of the shapes that are counted
    double most_blocks = 0;
  };

  bool is_due(const KernelLaunch& launch) {
    Kernel& kernel = kernels_[launch.symbol];
    const auto& [x, y, z] = launch.grid;
    const std::array shape{x, y, z, launch.block[0], launch.block[1], launch.block[2], launch.shared_bytes};
    const double blocks = double(x) * y * z;
    const bool has_room = kernel.occurrences.size() < shapes_counted_freely || blocks >= 2 * kernel.most_blocks;
    if (!has_room && !kernel.occurrences.contains(shape)) return false;
    kernel.most_blocks = std::max(kernel.most_blocks, blocks);
    return std::ranges::count(counted_occurrences, ++kernel.occurrences[shape]) > 0;
  }

  // After a failure the program goes on, and is only timed.
  template <typename Work>
  bool attempt(const Work& work) {
    try {
      work();
    } catch (const CuptiFailure& failure) {
      why_not_ = failure.what();
      is_forbidden_ = failure.result() == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
    } catch (const std::exception& error) {
      why_not_ = error.what();
    }
    return why_not_.empty();
  }

  Path file_;
  std::map<std::string, Kernel> kernels_;
  CUcontext context_ = nullptr;
  std::unique_ptr<ContextCounter> counter_;
  Json counts_ = Json::array();
  std::string why_not_;
  bool is_forbidden_ = false;
  std::chrono::steady_clock::time_point began_;
  std::chrono::steady_clock::duration spent_{};
};

}  // namespace

std::unique_ptr<Observer> make_counter(const Path& folder) { return std::make_unique<DramCounter>(folder); }

}  // namespace memtune::injected
