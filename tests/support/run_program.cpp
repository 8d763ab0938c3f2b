#include "support/run_program.h"

#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"

namespace memtune {

Path memtune_program() { return std::filesystem::read_symlink("/proc/self/exe").parent_path() / "../memtune"; }

RunningProgram::RunningProgram(const Path& folder, const std::vector<std::string>& arguments,
                               const std::vector<std::string>& environment, const Path& program) {
  std::string command = "cd " + shell_word(folder.string()) + " && exec env MEMTUNE_CACHE_DIR=cache";
  for (const std::string& setting : environment) command += " " + shell_word(setting);
  command += " " + shell_word(program.string());
  for (const std::string& argument : arguments) command += " " + shell_word(argument);
  command +=
      " >" + shell_word(streams_.write("out", "").string()) + " 2>" + shell_word(streams_.write("err", "").string());
  pid_ = ::fork();
  if (pid_ != 0) return;
  ::execl("/bin/sh", "sh", "-c", command.c_str(), nullptr);
  ::_exit(127);
}

bool RunningProgram::has_ended() const {
  siginfo_t ended{};
  return ::waitid(P_PID, pid_, &ended, WEXITED | WNOHANG | WNOWAIT) != 0 || ended.si_pid != 0;
}

Finished RunningProgram::wait() const {
  int status = 0;
  ::waitpid(pid_, &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), read_file(streams_ / "out"),
          read_file(streams_ / "err")};
}

}  // namespace memtune
