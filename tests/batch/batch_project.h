// A folder with a user's kernel and a plan for it.
#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.h"
#include "batch/batch_report.h"
#include "results/store.h"
#include "support/run_program.h"

namespace memtune {

struct BatchProject {
  TempFolder folder;
  Path plan_path = folder / "plan.yaml";
  Store store{folder / "results"};

  explicit BatchProject(const std::string& plan) {
    write_kernel("k");
    folder.write("plan.yaml", plan);
  }

  // 216 variants.
  void write_kernel(const std::string& name, const std::string& more = "", const Path& subfolder = "") const {
    folder.write(subfolder / "k.cu", "template <class T> __global__ void k(T* out) { *out = A + B + C; }");
    folder.write(subfolder / (name + ".yaml"), "name: " + name + R"(
kernel: {source: k.cu, entry: k<dtype>}
problem: {n: 8, m: 1, dtype: {default: f32, values: [f32, i32, u8]}}
parameters: {A: [range(6)], B: [range(6)], C: [range(6)]}
launch: {grid: 1, block: 1}
arguments: [{name: out, type: dtype, role: out, count: n * m}]
baseline: {A: 0, B: 0, C: 0}
)" + more);
  }

  Finished run(const std::vector<std::string>& arguments) const { return run_memtune(folder.path(), arguments); }
};

inline std::vector<std::string> replayed_batch(const std::vector<std::string>& more = {}) {
  std::vector<std::string> arguments{"batch", "plan.yaml", "--replay", "made-up"};
  arguments.insert(arguments.end(), more.begin(), more.end());
  return arguments;
}

// All that a folder's results hold but for when they were measured.
inline std::string standings_in(const Store& store) {
  std::string text;
  for (const Result& result : store.list().results) {
    text += fmt::format("\n{} {} {} after {}:", result.subject.gpu.name, result.subject.kernel,
                        to_string(result.subject.problem), result.search.evaluations);
    text += fmt::format(" {} {}", to_string(result.best.config), result.best.time_us);
    for (const Finalist& each : result.runners_up) text += fmt::format(", {} {}", to_string(each.config), each.time_us);
  }
  return text;
}

inline std::vector<Path> trial_logs_in(const Store& store) {
  std::vector<Path> logs;
  std::error_code absent;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(store.folder(), absent)) {
    if (entry.path().extension() == ".jsonl") logs.push_back(entry.path());
  }
  return logs;
}

inline std::uintmax_t logged_bytes(const Store& store) {
  std::uintmax_t bytes = 0;
  for (const Path& log : trial_logs_in(store)) bytes += file_size(log);
  return bytes;
}

// Each finished trial, as often as it was made.
inline std::multiset<std::string> logged_trials(const Store& store) {
  std::multiset<std::string> trials;
  for (const Path& log : trial_logs_in(store)) {
    const std::string text = read_file(log);
    for (const std::string_view line : split(text, '\n')) {
      const std::size_t clock = line.find("\"elapsed_s\"");
      if (clock == std::string_view::npos || !line.ends_with('}')) continue;
      trials.insert(log.parent_path().lexically_relative(store.folder()).string() + std::string(line.substr(0, clock)));
    }
  }
  return trials;
}

}  // namespace memtune
