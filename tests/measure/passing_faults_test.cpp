// What happens around a tuning, and is no variant's doing, leaves no trace in its result.
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <thread>

#include "batch/devices.h"
#include "formats/catalog.h"
#include "results/trial_log.h"
#include "support/stand_in_gpu.h"

namespace {

enum class LockingFileSystem { local, nfs, without_locks };
LockingFileSystem locking_file_system = LockingFileSystem::local;

}  // namespace

// In this test program, it takes the place of the C library's.
extern "C" int flock(int file, int operation) noexcept {
  const bool is_read_only = (::fcntl(file, F_GETFL) & O_ACCMODE) == O_RDONLY;
  if (locking_file_system == LockingFileSystem::local ||
      (locking_file_system == LockingFileSystem::nfs && !is_read_only))
    return static_cast<int>(::syscall(SYS_flock, file, operation));
  errno = locking_file_system == LockingFileSystem::nfs ? EBADF : ENOLCK;
  return -1;
}

namespace memtune {
namespace {

void check_is_undisturbed(const Result& result) {
  CHECK(to_string(result.best.config) == "BLOCK=32");
  CHECK(result.search.outcomes.at(Outcome::ok) == 4);
  CHECK(result.flags.empty());
}

ScriptedMishap memory_runs_out(const std::string& request, std::int64_t block, MemoryShortage shortage, int times) {
  return {Mishap::replies,
          request,
          block,
          0,
          0,
          times,
          {{"fault", true}, {"outcome", Outcome::over_limits}, {"detail", "out of memory"}, {"shortage", shortage}}};
}

constexpr MemoryShortage held_by_another{.wanted_bytes = gibibyte, .held_bytes = gibibyte, .free_bytes = mebibyte};

ScriptedMishap gpu_is_busy(int times) {
  return {.kind = Mishap::replies, .times = times, .fields = {{"turnarounds_us", std::vector<double>(9, 2000)}}};
}

std::vector<pid_t> children_of(pid_t parent) {
  std::vector<pid_t> children;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    pid_t pid = 0;
    pid_t its_parent = 0;
    std::string word;
    if (std::ifstream(entry.path() / "stat") >> pid >> word >> word >> its_parent && its_parent == parent)
      children.push_back(pid);
  }
  return children;
}

}  // namespace

TEST_CASE("a suspension uses up no variant's deadline") {
  const StandInProject project({.mishaps = {{Mishap::stalls, "screen", 32, 0.3}}});
  bool stops_parent = true;
  SUBCASE("of the whole job") {}
  SUBCASE("of the worker alone") { stops_parent = false; }
  const RunningProgram run = project.gpu.start(project.folder.path(), {"k.yaml", "--timeout", "1s", "--json"});
  const auto is_stalling = [](const Json& request) { return block_of(request.at("runnable")) == 32; };
  while (!run.has_ended() && std::ranges::none_of(project.gpu.requests("screen"), is_stalling))
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  std::vector<pid_t> processes = children_of(run.pid());
  if (stops_parent) processes.insert(processes.begin(), run.pid());
  for (const pid_t process : processes) ::kill(process, SIGSTOP);
  std::this_thread::sleep_for(std::chrono::milliseconds(1300));
  for (const pid_t process : processes) ::kill(process, SIGCONT);
  check_is_undisturbed(parse_result(run.wait().out));
}

TEST_CASE("memory that another process holds for a while is waited for") {
  for (const auto& [request, block] :
       {std::pair{"attach", 0}, {"open", 0}, {"screen", 32}, {"time", 32}, {"confirm", 32}}) {
    const std::string when = request;
    CAPTURE(when);
    const StandInProject project({.mishaps = {memory_runs_out(request, block, held_by_another, 1)}});
    const Result result = project.tune().result;
    check_is_undisturbed(result);
    CHECK(result.best.valid_at_other_sizes);
  }
}

TEST_CASE("memory that stays taken ends the run, and is held against no variant") {
  const StandInProject project({.mishaps = {memory_runs_out("screen", 32, held_by_another, INT_MAX)}});
  {
    CompilePool pool(shared_cubin_cache());
    GpuMeasurer measurer(pool, {}, std::make_shared<DeviceLink>(0, 0.1));
    const Workload workload(open_space(project.folder / "k.yaml"), {{"n", 4096}}, measurer.gpu());
    CHECK_CONTAINS(error_of([&] { tune(workload, {}, measurer, project.store); }), "another process has held");
  }
  project.gpu.follow({});
  check_is_undisturbed(project.tune().result);
}

TEST_CASE("a variant that wants more memory than it could ever have is over the limits") {
  MemoryShortage shortage{.wanted_bytes = 100 * gibibyte, .free_bytes = 70 * gibibyte};
  SUBCASE("for its scratch buffers") {}
  SUBCASE("for its threads' stacks") { shortage.wanted_bytes = 0; }
  const StandInProject project({.mishaps = {memory_runs_out("screen", 32, shortage, INT_MAX)}});
  CHECK(project.tune().result.search.outcomes.at(Outcome::over_limits) == 1);
}

TEST_CASE("a batch overlaps as many jobs as the free memory holds") {
  const StandInGpu gpu(
      {.mishaps = {{.kind = Mishap::replies, .request = "attach", .fields = {{"free_bytes", 5 * gibibyte}}}}});
  ::setenv("MEMTUNE_CACHE_DIR", shared_cubin_cache().c_str(), 1);
  const std::vector<BatchDevice> devices = visible_gpus({}, {});
  CHECK(devices.at(0).open({4, 2.0 * gibibyte}, [] { return false; }).size() == 2);
}

TEST_CASE("a worker that is killed once is held against no variant, and one that always dies is") {
  const StandInProject project({.mishaps = {{.kind = Mishap::dies, .block = 32, .times = 1}}});
  check_is_undisturbed(project.tune().result);
  project.gpu.follow({.mishaps = {{.kind = Mishap::dies, .block = 64}}});
  CHECK(project.tune({.fresh = true}).result.search.outcomes.at(Outcome::crashed) == 1);
}

TEST_CASE("a result is flagged only where empty kernels keep waiting for their turn") {
  const auto flags_with = [](const std::vector<double>& turnarounds_us) {
    const StandInProject project(
        {.mishaps = {{.kind = Mishap::replies, .request = "", .fields = {{"turnarounds_us", turnarounds_us}}}}});
    return project.tune().result.flags;
  };
  CHECK(flags_with({9, 4000, 8, 9, 9, 700, 8, 8, 9}).empty());
  CHECK(flags_with({2100, 9, 2050, 2080, 11, 2100, 9, 2070, 2100}) == std::vector{Flag::other_process});
}

TEST_CASE("under MPS nothing is run, unless the user allows it") {
  const StandInProject project({.device_fields = {{"is_under_mps", true}}});
  project.folder.write("plan.yaml", "kernels: k.yaml");
  const Finished refused = project.run({"k.yaml"});
  CHECK(refused.exit_code == 3);
  CHECK_CONTAINS(refused.err, "MEMTUNE_ALLOW_MPS=1");
  CHECK_CONTAINS(project.run({"batch", "plan.yaml"}).out, "MEMTUNE_ALLOW_MPS=1");
  CHECK(project.gpu.requests().empty());
  CHECK(project.gpu.start(project.folder.path(), {"k.yaml"}, {"MEMTUNE_ALLOW_MPS=1"}).wait().exit_code == 0);
}

TEST_CASE("a GPU has one holder at a time, whatever file system its lock is on") {
  const StandInGpu gpu;
  for (const auto each : {LockingFileSystem::nfs, LockingFileSystem::without_locks, LockingFileSystem::local}) {
    locking_file_system = each;
    DeviceLink second(0);
    {
      DeviceLink first(0);
      CHECK(first.try_lock());
      CHECK_FALSE(second.try_lock());
    }
    CHECK(second.try_lock());
  }
}

TEST_CASE("the repeat of a disturbed search measures every variant anew") {
  const StandInProject project(
      {.mishaps = {gpu_is_busy(1), {.kind = Mishap::slow, .block = 32, .amount = 30, .times = 1}}});
  check_is_undisturbed(project.tune().result);
}

TEST_CASE("two variants whose short times are equal both reach the finals") {
  const StandInProject project({.times_us = {{32, 90}, {64, 90}}, .mishaps = {{Mishap::slow, "time", 32, 1.01}}});
  CHECK(to_string(project.tune().result.best.config) == "BLOCK=64");
}

TEST_CASE("a later run does not inherit the trials that were made beside other work") {
  const StandInProject project({.mishaps = {gpu_is_busy(INT_MAX), {Mishap::slow, "screen", 32, 30}}});
  REQUIRE(project.tune().result.is_disturbed());
  // As if the run had been killed before it stored anything.
  remove(Path(project.store.list().results.at(0).file));
  project.gpu.follow({});
  check_is_undisturbed(project.tune().result);
}

TEST_CASE("a later run tries again a variant that timed out") {
  const StandInProject project({.mishaps = {{Mishap::stalls, "screen", 32, 5}}});
  CHECK(project.tune({}, {.timeout_s = 0.3}).result.search.outcomes.contains(Outcome::timed_out));
  project.gpu.follow({});
  check_is_undisturbed(project.tune().result);
}

}  // namespace memtune
