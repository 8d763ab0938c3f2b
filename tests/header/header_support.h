// Made-up results, and programs built from the headers that they give.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "base/text.h"
#include "compile/toolkit.h"
#include "formats/catalog.h"
#include "header/header.h"
#include "space/problem.h"
#include "support/support.h"

namespace memtune {

inline Gpu made_up_gpu(const std::string& name, std::string_view architecture = "sm_90") {
  Gpu gpu = nominal_gpu(architecture);
  gpu.name = name;
  return gpu;
}

// Its winner is the baseline, changed by `changes`.
inline Result made_up_result(const std::shared_ptr<const Space>& space, const Bindings& problem, const Config& changes,
                             const Gpu& gpu = made_up_gpu("Model A")) {
  const Workload workload(space, make_problem(*space, problem), gpu);
  return {.subject = {gpu, space->name, workload.problem(), CacheMode::cold, space->fingerprint},
          .space_file = is_builtin(*space) ? "" : space->path.string(),
          .bytes = workload.bytes(),
          .best = {workload.baseline()->with(changes), 4, 0, true},
          .baseline = Finalist{*workload.baseline(), 8, 0, true},
          .ceiling = Ceiling{"a copy", 3}};
}

// One for the whole suite, so that nothing is compiled twice.
inline CompilePool& shared_pool() {
  static const TempFolder cache;
  static CompilePool pool(cache.path());
  return pool;
}

inline Header header_of(const std::shared_ptr<const Space>& space, std::span<const Result> results,
                        const HeaderOptions& options = {}) {
  return make_header(space, results, shared_pool(), options);
}

inline std::string cuda_include_flag() { return "-isystem " + shell_word(toolkit().include_paths.at(0).string()); }

struct Shell {
  bool succeeded = false;
  std::string output;
};

inline Shell shell_in(const TempFolder& folder, const std::string& command) {
  const int status =
      std::system(fmt::format("cd {} && ({}) >log 2>&1", shell_word(folder.path().string()), command).c_str());
  return {status == 0, read_file(folder / "log")};
}

// What the program prints. It must compile without a warning, and run without undefined behaviour.
inline std::string output_of_program(const TempFolder& folder, const Path& source, const std::string& flags = "") {
  const Shell shell = shell_in(
      folder,
      fmt::format("{} -std=c++17 -Wall -Wextra -Wshadow -Werror -fsanitize=undefined -fno-sanitize-recover -I. {} "
                  "{} -o program && ./program",
                  MEMTUNE_HOST_COMPILER, flags, shell_word(source.string())));
  REQUIRE_MESSAGE(shell.succeeded, shell.output.substr(0, 4000));
  return shell.output;
}

}  // namespace memtune
