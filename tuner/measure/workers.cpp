#include "measure/workers.h"

#include "compile/compile_worker.h"
#include "device/device_worker.h"
#include "device_link/protocol.h"

namespace memtune {

void serve_if_worker(int argc, const char* const* argv) {
  if (argc != 3 || argv[1] != worker_flag || (argv[2] != compile_role && argv[2] != device_role)) return;
  Channel parent = connect_to_parent();
  (argv[2] == compile_role ? serve_compiles : serve_device)(parent);
  std::_Exit(0);
}

}  // namespace memtune
