// Adds up the times that CUPTI's activity records give each kernel, by the shape of its launch.
//
// A record costs the program about a microsecond, which is a third of a short launch. So every launch is counted, but
// once a shape has been timed often enough, only bursts of its launches are, and they stand for the rest.
//
// CUPTI has two ways to time a kernel. One adds code to each block, which slows a kernel of very many blocks by a
// tenth. The other leaves the code alone, and lets nothing run beside the kernel. So that one is used for a grid that
// fills the GPU many times over, unless another kernel may be waiting for it.
#include <pthread.h>

#include <bit>
#include <condition_variable>
#include <csignal>
#include <map>
#include <mutex>
#include <thread>

#include "injected/observer.h"
#include "injected/waiting_kernels.h"

namespace memtune::injected {
namespace {

// Some five thousand records. CUPTI's own thread hands each full buffer back, so the program does not wait for it.
constexpr std::size_t activity_buffer_bytes = 1 << 20;
// A program that Ctrl-C or _exit ends runs no exit handler, so the times so far are written this often.
constexpr std::chrono::milliseconds writing_interval{250};
// The added code costs about 0.1 ns a block, so below this it is under 3% of a kernel of 50 us.
constexpr std::uint64_t least_blocks_timed_in_turn = 16384;

// Each launch of a shape is timed up to this many. After that they are timed in bursts, which are so many launches and
// at least so long apart, since starting and stopping costs the program time too.
constexpr std::uint64_t launches_timed_in_full = 1000;
constexpr std::uint64_t burst_launches = 64;
constexpr std::uint64_t launches_between_bursts = 31 * burst_launches;
constexpr std::chrono::milliseconds time_between_bursts{100};

using GridAndBlock = std::array<unsigned, 7>;  // and then the dynamic shared memory

bool has_very_many_blocks(std::uint64_t x, std::uint64_t y, std::uint64_t z) {
  return x * y * z >= least_blocks_timed_in_turn;
}

struct ShapeTimes {
  std::uint64_t launched = 0;  // directly, and so not by a graph
  std::uint64_t timed = 0;
  std::uint64_t slowed = 0;  // of those, by the added code
  double first_ns = 0;       // of those that are timed in full
  double later_ns = 0;

  void add(double ns) { (++timed <= launches_timed_in_full ? first_ns : later_ns) += ns; }
  std::uint64_t calls() const { return std::max(launched, timed); }
  double total_ns() const {
    if (timed <= launches_timed_in_full) return first_ns * double(calls()) / double(timed);
    return first_ns + later_ns * double(calls() - launches_timed_in_full) / double(timed - launches_timed_in_full);
  }
};

class Tracer : public Observer {
 public:
  Tracer(const Path& folder, std::unique_ptr<Observer> counter)
      : file_(folder / "times.json"), counter_(std::move(counter)) {}

  void start() {
    trace(overlapping);
    write(false);
    // The program's signals must not be delivered to this thread.
    sigset_t all;
    sigset_t earlier;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &earlier);
    writer_ = std::thread([this] { write_until_finished(); });
    pthread_sigmask(SIG_SETMASK, &earlier, nullptr);
  }

  bool before_launch(const KernelLaunch& launch) override {
    const bool is_new = count(launch) <= launches_timed_in_full;
    advance_bursts(is_new);
    const bool is_large = has_very_many_blocks(launch.grid[0], launch.grid[1], launch.grid[2]);
    waiting_.note_launch(launch, !is_large);
    trace(!is_in_burst_ ? untraced : is_large && !waiting_.may_exist(launch.context) ? in_turn : overlapping);
    return is_new && counter_ && counter_->before_launch(launch);
  }

  void after_launch(const KernelLaunch& launch, bool was_queued) override {
    counter_->after_launch(launch, was_queued);
  }

  // A graph's kernels show only in their records.
  void before_graph_work() override {
    may_sample_ = false;
    waiting_.lose_track();
    trace(overlapping);
  }

  void before_end_of(CUstream stream) override { waiting_.before_end_of(stream); }

  void note_end_of(CUcontext context) override {
    waiting_.note_end_of(context);
    if (counter_) counter_->note_end_of(context);
  }

  void finish() override {
    {
      const std::lock_guard lock(mutex_);
      is_finished_ = true;
    }
    finished_.notify_one();
    if (writer_.joinable()) writer_.join();
    MEMTUNE_CALL(cuptiActivityFlushAll, CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    if (counter_) counter_->finish();
    write(true);
  }

  // From CUPTI's thread.
  void add_records(std::uint8_t* buffer, std::size_t bytes) {
    CUpti_Activity* record = nullptr;
    while (bytes > 0 && MEMTUNE_CALL(cuptiActivityGetNextRecord, buffer, bytes, &record) == CUPTI_SUCCESS) {
      if (record->kind != CUPTI_ACTIVITY_KIND_KERNEL && record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) continue;
      // Later versions of the record only add to the end of this one.
      const auto& kernel = *reinterpret_cast<const CUpti_ActivityKernel9*>(record);
      if (kernel.name == nullptr || kernel.start == 0 || kernel.end < kernel.start) continue;
      const std::array shape{kernel.gridX,
                             kernel.gridY,
                             kernel.gridZ,
                             kernel.blockX,
                             kernel.blockY,
                             kernel.blockZ,
                             kernel.dynamicSharedMemory};
      const std::lock_guard lock(mutex_);
      ShapeTimes& times = times_of(kernel.name, std::bit_cast<GridAndBlock>(shape));
      times.add(double(kernel.end - kernel.start));
      if (record->kind == overlapping && has_very_many_blocks(kernel.gridX, kernel.gridY, kernel.gridZ)) ++times.slowed;
    }
  }

 private:
  static constexpr CUpti_ActivityKind untraced = CUPTI_ACTIVITY_KIND_INVALID;
  static constexpr CUpti_ActivityKind in_turn = CUPTI_ACTIVITY_KIND_KERNEL;
  static constexpr CUpti_ActivityKind overlapping = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL;

  void advance_bursts(bool is_new) {
    // A burst lasts while new shapes keep coming.
    const bool must_time = is_new || !may_sample_;
    if (!must_time && launches_left_-- > 0) return;
    if (!must_time && is_in_burst_) burst_ended_at_ = std::chrono::steady_clock::now();
    is_in_burst_ = must_time || std::chrono::steady_clock::now() - burst_ended_at_ > time_between_bursts;
    launches_left_ = is_in_burst_ ? burst_launches : launches_between_bursts;
  }

  // It holds for the launches from now on.
  void trace(CUpti_ActivityKind kind) {
    if (kind == kind_) return;
    if (kind_ != untraced) MEMTUNE_MUST(cuptiActivityDisable, std::exchange(kind_, untraced));
    if (kind != untraced) MEMTUNE_MUST(cuptiActivityEnable, kind);
    kind_ = kind;
  }

  void write_until_finished() {
    std::unique_lock lock(mutex_);
    while (!finished_.wait_for(lock, writing_interval, [&] { return is_finished_; })) {
      lock.unlock();
      try {
        MEMTUNE_CALL(cuptiActivityFlushAll, 0);
        write(false);
      } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): finish() writes again, and that is reported
      }
      lock.lock();
    }
  }

  ShapeTimes& times_of(std::string_view symbol, const GridAndBlock& shape) {
    has_news_ = true;
    auto shapes = kernels_.find(symbol);
    if (shapes == kernels_.end()) shapes = kernels_.try_emplace(std::string(symbol)).first;
    return shapes->second[shape];
  }

  std::uint64_t count(const KernelLaunch& launch) {
    const auto& [x, y, z] = launch.grid;
    const std::lock_guard lock(mutex_);
    return ++times_of(launch.symbol, {x, y, z, launch.block[0], launch.block[1], launch.block[2], launch.shared_bytes})
                 .launched;
  }

  void write(bool is_complete) {
    // Launches wait only for the copy.
    std::unique_lock lock(mutex_);
    if (!std::exchange(has_news_, false) && !is_complete) return;
    const auto kernels = kernels_;
    lock.unlock();
    Json rows = Json::array();
    std::uint64_t untimed = 0;
    for (const auto& [symbol, shapes] : kernels) {
      for (const auto& [shape, times] : shapes) {
        if (times.timed == 0) untimed += times.launched;
        // CUPTI runs a kernel of its own at each end of a count.
        if (times.timed == 0 || (symbol == "WaitNs" && counter_)) continue;
        rows.push_back({{"symbol", symbol},
                        {"grid", {shape[0], shape[1], shape[2]}},
                        {"block", {shape[3], shape[4], shape[5]}},
                        {"shared_bytes", shape[6]},
                        {"calls", times.calls()},
                        {"timed_calls", times.timed},
                        {"slowed_calls", times.slowed},
                        {"total_ns", times.total_ns()}});
      }
    }
    write_json(file_, {{"shapes", rows}, {"untimed", untimed}, {"is_complete", is_complete}});
  }

  Path file_;
  std::unique_ptr<Observer> counter_;  // null if nothing is counted
  std::thread writer_;
  CUpti_ActivityKind kind_ = untraced;
  WaitingKernels waiting_;
  bool is_in_burst_ = false;
  std::chrono::steady_clock::time_point burst_ended_at_;
  bool may_sample_ = true;
  std::uint64_t launches_left_ = 0;  // until tracing is switched

  std::mutex mutex_;  // for what follows
  std::map<std::string, std::map<GridAndBlock, ShapeTimes>, std::less<>> kernels_;
  bool has_news_ = true;
  bool is_finished_ = false;
  std::condition_variable finished_;
};

Tracer* tracer = nullptr;

void CUPTIAPI lend_buffer(std::uint8_t** buffer, std::size_t* bytes, std::size_t* most_records) {
  *buffer = static_cast<std::uint8_t*>(std::malloc(activity_buffer_bytes));
  *bytes = *buffer != nullptr ? activity_buffer_bytes : 0;
  *most_records = 0;
}

void CUPTIAPI take_buffer(CUcontext /*context*/, std::uint32_t /*stream*/, std::uint8_t* buffer, std::size_t /*room*/,
                          std::size_t bytes) {
  try {
    tracer->add_records(buffer, bytes);
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): those launches count as untimed
  }
  std::free(buffer);
}

}  // namespace

std::unique_ptr<Observer> make_tracer(const Path& folder, bool counts) {
  auto made = std::make_unique<Tracer>(folder, counts ? make_counter(folder) : nullptr);
  tracer = made.get();
  MEMTUNE_MUST(cuptiActivityRegisterCallbacks, lend_buffer, take_buffer);
  made->start();
  return made;
}

}  // namespace memtune::injected
