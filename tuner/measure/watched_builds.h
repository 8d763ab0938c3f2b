// Makes watched builds (ptx/watched_ptx.h) of variants that have been compiled.
#pragma once

#include <future>
#include <map>

#include "device_link/protocol.h"

namespace memtune {

// Each is assembled once, on a thread of its own, and kept in the cache beside the variant's cubin.
class WatchedBuilds {
 public:
  // Starts on it, and does not wait.
  void request(const Runnable& variant);
  // Throws an Error that says why, if there can be none.
  Runnable get(const Runnable& variant);

 private:
  struct Build {
    std::string module;
    bool has_unbounded_stack = false;
  };

  std::shared_future<Build> build_for(const Runnable& variant);

  std::map<std::pair<std::string, std::vector<std::string>>, std::shared_future<Build>> builds_;
};

}  // namespace memtune
