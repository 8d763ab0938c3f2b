// A tuned header: the winners of a kernel, its source and a launcher. docs/headers.md describes it.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "results/result.h"
#include "space/space.h"

namespace memtune {

struct HeaderOptions {
  std::string name_space = "memtune";
  bool config_only = false;  // plain C++ with the table and the lookup
};

struct Header {
  std::string text;
  std::vector<std::string> notices;
};

// The results must be current, and one for each GPU and problem.
Header make_header(const std::shared_ptr<const Space>& space, std::span<const Result> results,
                   const HeaderOptions& options = {});

}  // namespace memtune
