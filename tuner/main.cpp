#include <csignal>

#include "cli/commands.h"
#include "measure/workers.h"

int main(int argc, char** argv) {
  memtune::serve_if_worker(argc, argv);
  // A limit on file size then fails a write, with a message, as a full disk does.
  std::signal(SIGXFSZ, SIG_IGN);
  return static_cast<int>(memtune::run_command_line(std::vector<std::string>(argv + 1, argv + argc)));
}
