// A stand-in for the GPU's worker. It answers the real protocol from a script, so that everything on the parent's side
// runs as it does on a GPU: the compiler, DeviceLink, GpuProblem, GpuMeasurer and tune(). No kernel is run.
#pragma once

#include <climits>
#include <map>
#include <string>
#include <vector>

#include "base/process.h"
#include "measure/gpu_measurer.h"
#include "support/run_program.h"
#include "tuning/tune.h"

namespace memtune {

enum class Mishap {
  wrong,   // the variant gives a wrong answer
  faults,  // it leaves the context dead
  dies,    // the worker ends without a reply
  stalls,  // the reply comes `amount` seconds late
  slow,    // times are `amount` times as long
  replies  // `fields` are merged into the usual reply
};
constexpr auto names_of(Mishap /*tag*/) { return std::array{"wrong", "faults", "dies", "stalls", "slow", "replies"}; }

// A variant is known by the x extent of its first launch's block.
struct ScriptedMishap {
  Mishap kind = Mishap::wrong;
  std::string request = "screen";  // what the request's "do" is; empty for any
  std::int64_t block = 0;          // 0 for any request, with or without a variant
  double amount = 0;
  int after = 0;        // this many such requests pass first, counted over all workers
  int times = INT_MAX;  // and then this many meet it
  Json fields;
  std::int64_t least_columns = 0;  // only at problems whose first buffer has this many, or more
  std::int64_t most_columns = INT64_MAX;
};

// A nominal GPU with 80 GiB.
Gpu stand_in_model();

struct StandInScript {
  Gpu gpu = stand_in_model();
  std::map<std::int64_t, double> times_us;  // by block; any other takes 100 us and a sixty-fourth of its block
  double copy_time_us = 50;
  std::vector<ScriptedMishap> mishaps;
  double answer = 1;                    // in effect, the value of every element that any variant writes
  Json device_fields = Json::object();  // merged into the device's identity
};

// While it lives, the device workers of this test program are stand-ins. Only one may live at a time.
class StandInGpu {
 public:
  explicit StandInGpu(const StandInScript& script = {});
  StandInGpu(const StandInGpu&) = delete;
  StandInGpu& operator=(const StandInGpu&) = delete;
  ~StandInGpu();

  // Running workers follow it from their next request. The mishaps are counted afresh.
  void follow(const StandInScript& script) const;
  // Those received so far with this "do", or all.
  std::vector<Json> requests(const std::string& verb = "") const;

  // Runs the command line in `folder`, as a process of its own.
  RunningProgram start(const Path& folder, const std::vector<std::string>& arguments,
                       std::vector<std::string> environment = {}) const;
  Finished run(const Path& folder, const std::vector<std::string>& arguments) const {
    return start(folder, arguments).wait();
  }

 private:
  TempFolder folder_;
};

// The x extent of the first block of a runnable in a request; 0 if it launches nothing.
std::int64_t block_of(const Json& runnable);

// One cache for the whole test program, so that each kernel is compiled once.
const Path& shared_cubin_cache();

// A space of four variants, BLOCK = 32, 64, 128 and 256, in k.yaml and k.cu. The baseline is 256.
struct StandInProject {
  explicit StandInProject(const StandInScript& script = {});
  // With a pool and a measurer of its own, as a new run has.
  Tuning tune(const TuneOptions& options = {}, const GpuOptions& gpu_options = {}) const;
  Finished run(const std::vector<std::string>& arguments) const { return gpu.run(folder.path(), arguments); }

  TempFolder folder;
  Store store{folder / "results"};
  StandInGpu gpu;
};

// For the test programs' main(). It returns unless this process is to be a stand-in, or the command line above one.
void serve_if_stand_in(int argc, const char* const* argv);

}  // namespace memtune
