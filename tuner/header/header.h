// A tuned header: the winners of a kernel, their machine code and a launcher. docs/headers.md describes it.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "compile/compile_pool.h"
#include "results/result.h"
#include "space/space.h"

namespace memtune {

struct HeaderOptions {
  std::string name_space = "memtune";
  bool config_only = false;                // plain C++ with the table and the lookup
  std::vector<std::string> architectures;  // that get a cubin of every variant, besides those that it was tuned on
  // Whether the general variant gets a cubin for each major architecture. A driver loads cubins from any toolkit of its
  // major version, but no PTX from a later one, so by default it does unless the toolkit is the first of its version.
  std::optional<bool> serves_older_drivers;
};

struct Header {
  std::string text;
  std::vector<std::string> notices;
};

// The results must be current, and one for each GPU and problem.
Header make_header(const std::shared_ptr<const Space>& space, std::span<const Result> results, CompilePool& pool,
                   const HeaderOptions& options = {});

}  // namespace memtune
