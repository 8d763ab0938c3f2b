#include "capture/injection.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/file.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <csignal>
#include <cstring>

#include "device/counters.h"
#include "formats/catalog.h"
#include "injected/kernel_names.h"

namespace memtune {
namespace {

constexpr const char* work_marker = "made-by-memtune";

// For the signal handlers.
std::atomic<pid_t> running_program = 0;
std::atomic<int> stopping_signal = 0;
std::atomic<const char*> folder_to_remove = nullptr;

void pass_to_program(int signal) {
  stopping_signal = signal;
  if (const pid_t program = running_program; program > 0) ::kill(program, signal);
}

// A handler may not allocate, so it cannot walk a folder itself.
void remove_folder_and_end(int signal) {
  const char* words[] = {"rm", "-rf", "--", folder_to_remove, nullptr};
  pid_t remover = 0;
  if (::posix_spawn(&remover, "/bin/rm", nullptr, nullptr, const_cast<char**>(words), environ) == 0)
    ::waitpid(remover, nullptr, 0);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

Path injected_library() {
  constexpr const char* name = "libmemtune_injected.so";
  const Path program = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  // Installed; built; and for a test, which is built a folder further down.
  for (const Path& folder : {data_folder() / "../../lib/memtune", program, program.parent_path()}) {
    std::error_code unreadable;
    if (exists(folder / name, unreadable)) return canonical(folder / name);
  }
  throw job_error("{} is not in {}; it is built only where CUPTI's headers are, so install those and memtune again",
                  name, (program.parent_path() / "lib/memtune").string());
}

std::vector<char*> as_c_strings(std::vector<std::string>& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(const std::vector<std::string>& settings) {
  std::vector<std::string> all = settings;
  for (char** each = environ; *each != nullptr; ++each) {
    const std::string_view name(*each, std::strcspn(*each, "=") + 1);
    if (std::ranges::none_of(settings, [&](const std::string& set) { return set.starts_with(name); }))
      all.emplace_back(*each);
  }
  return all;
}

int run_to_its_end(const ProgramRun& run, std::vector<std::string> environment) {
  std::vector<std::string> command = run.command;
  std::fflush(stdout);
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  if (run.prints_to_stderr) posix_spawn_file_actions_adddup2(&files, STDERR_FILENO, STDOUT_FILENO);
  // A terminal sends its keys' signals to the program too. The others may be sent to memtune alone.
  stopping_signal = 0;
  const SignalHandlers keys({SIGINT, SIGQUIT}, [](int /*signal*/) {});
  const SignalHandlers stops({SIGTERM, SIGHUP}, pass_to_program);
  // A program inherits the signals that are ignored, and these are ignored only for memtune's own sake.
  sigset_t usual;
  sigemptyset(&usual);
  for (const int signal : {SIGXFSZ, SIGPIPE}) sigaddset(&usual, signal);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &usual);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);
  pid_t process = 0;
  const int error = ::posix_spawnp(&process, command[0].c_str(), &files, &attributes, as_c_strings(command).data(),
                                   as_c_strings(environment).data());
  posix_spawn_file_actions_destroy(&files);
  posix_spawnattr_destroy(&attributes);
  running_program = error == 0 ? process : 0;
  if (stopping_signal != 0) pass_to_program(stopping_signal);
  int status = 0;
  while (error == 0 && ::waitpid(process, &status, 0) < 0 && errno == EINTR) continue;
  running_program = 0;
  if (error != 0) {
    const bool is_here = command[0].find('/') == std::string::npos && exists(Path(command[0]));
    const bool is_setting = command[0].find('=') != std::string::npos;
    throw input_error("cannot run {}: {}{}", command[0], std::strerror(error),
                      is_here      ? "; write ./" + command[0]
                      : is_setting ? "; set variables before the word memtune"
                                   : "");
  }
  return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}

}  // namespace

EndedProgram run_injected(const ProgramRun& run, Json order, const Path& folder) {
  order["cupti"] = run.cupti ? *run.cupti : cupti_library();
  order["driver"] = run.driver;
  write_new_file(folder / "order.json", json_text(order));
  EndedProgram ended{run_to_its_end(
      run, environment_with({"CUDA_INJECTION64_PATH=" + injected_library().string(),
                             fmt::format("{}={}", injected_folder_variable, absolute(folder).string())}))};
  ended.was_stopped = stopping_signal != 0;
  for (const Path& process : entries_of(folder)) {
    if (!process.filename().string().starts_with("process-")) continue;
    ended.process_folders.push_back(process);
    const std::string failures = exists(process / "failure.txt") ? read_file(process / "failure.txt") : "";
    for (const std::string_view line : split(failures, '\n')) {
      if (!line.empty() && std::ranges::count(ended.failures, line) == 0) ended.failures.emplace_back(line);
    }
  }
  return ended;
}

WorkFolder::WorkFolder(Path path) : path_(std::move(path)) {
  if (exists(symlink_status(path_))) {
    const Descriptor earlier(::open((path_ / work_marker).c_str(), O_RDWR | O_CLOEXEC));
    if (!earlier) throw input_error("{} is in the way; remove it, or name another output with -o", path_.string());
    if (::flock(earlier.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
      throw job_error("another memtune is at work in {}", path_.string());
    remove_all(path_);
  }
  lock_ = create_file(path_ / work_marker);
  ::flock(lock_.get(), LOCK_EX | LOCK_NB);
  // It will hold the program's data.
  permissions(path_, std::filesystem::perms::owner_all);
  folder_to_remove = path_.c_str();
  removal_.emplace(std::initializer_list<int>{SIGINT, SIGTERM, SIGHUP}, remove_folder_and_end);
}

WorkFolder::~WorkFolder() {
  std::error_code ignored;
  remove_all(path_, ignored);
}

}  // namespace memtune
