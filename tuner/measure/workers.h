#pragma once

namespace memtune {

// Workers are the running program started again, so every main() calls this first. It returns unless the arguments ask
// for a worker.
void serve_if_worker(int argc, const char* const* argv);

}  // namespace memtune
