// What the parent and the GPU's worker say to each other. The worker knows nothing of spaces: it gets buffers to
// prepare and cubins to launch. Each request has one reply, in order. Any reply may also carry a
// "shortage", if memory ran out, and the "turnarounds_us" of a ContentionProbe.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "checks/datasets.h"
#include "checks/support_build.h"
#include "device_link/memory_shortage.h"
#include "results/result_json.h"
#include "space/call.h"

namespace memtune {

// What the worker is started as.
constexpr std::string_view device_role = "device";

// A compiled variant with its launches. With no module, it is a cudaMemcpyAsync from the second buffer to the first.
struct Runnable {
  std::string module;  // the cubin's path
  std::vector<std::string> kernels;
  std::vector<std::string> constants;
  Call call;
  bool streams_both_ways = false;
  bool reads_memory = true;   // through a pointer or a variable
  int spare_stack_bytes = 0;  // for each thread, beyond the kernel's own frame, for as long as it is loaded
};

// One problem's buffers, and what gives the right answer.
struct BuffersSpec {
  std::vector<Buffer> buffers;
  std::optional<Runnable> reference;
  std::int64_t bytes = 0;
  CacheMode cache = CacheMode::warm;
  bool verifies = true;  // false only for the ceiling's copies, whose output nobody uses
  bool is_timed = true;
  std::optional<Runnable> checker = {};
  std::optional<Inheritance> inheritance = {};  // none at a tuned problem
  std::string judge = "reference";              // what messages call `reference`
  int survey_samples = 0;                       // as in CallerData
};

// What is asked of a watched build, and what it showed.
struct WatchOrder {
  Dataset dataset = Dataset::first;
  bool seeks_races = false;
  bool is_reference = false;  // which runs only on aligned buffers
  bool seeks_footprints = false;
};

// The bytes of one buffer that a call touched. Each counts once, however often it was touched.
struct Footprint {
  std::int64_t read = 0;
  std::int64_t written = 0;
  std::int64_t begin = 0;  // the first that was read or written
  std::int64_t end = 0;    // past the last; 0 if there is none
};

struct WatchReport {
  std::optional<std::string> stray_access = {};
  std::optional<std::string> race = {};
  bool ran_out_of_time = false;            // a block went back to its natural order before its end
  std::vector<Footprint> footprints = {};  // for each buffer, if they were sought
};

// Calls of one runnable, back to back, between two events.
struct Window {
  int buffers = 0;
  int runnable = 0;  // a position in the request's list
  int calls = 1;
};

struct DeviceIdentity {
  Gpu gpu;
  std::string uuid;
  std::string pci_bus_id;
  bool is_under_mps = false;
};

// The worker's first message, sent before it creates a context.
struct DeviceList {
  std::vector<DeviceIdentity> devices;
  int driver_cuda_version = 0;  // 13000 for 13.0
};

// 13000 as "13.0".
std::string cuda_version_text(int version);

MEMTUNE_DECLARE_JSON(Runnable);
MEMTUNE_DECLARE_JSON(BuffersSpec);
MEMTUNE_DECLARE_JSON(ReferenceFacts);
MEMTUNE_DECLARE_JSON(WatchOrder);
MEMTUNE_DECLARE_JSON(WatchReport);
MEMTUNE_DECLARE_JSON(Window);
MEMTUNE_DECLARE_JSON(DeviceList);
MEMTUNE_DECLARE_JSON(MemoryShortage);

}  // namespace memtune
