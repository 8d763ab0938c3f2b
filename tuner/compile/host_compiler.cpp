#include "compile/host_compiler.h"

#include <map>

#include "base/text.h"
#include "compile/exact_build.h"
#include "compile/toolkit.h"

namespace memtune {

const HostCompiler& host_compiler(const Build& build, const std::string& target) {
  static std::map<std::vector<std::string>, HostCompiler> known;
  const auto [place, is_new] = known.try_emplace(build.options);
  HostCompiler& compiler = place->second;
  if (!is_new || toolkit().nvcc.empty()) return compiler;
  std::error_code unusable;
  const Path folder = std::filesystem::temp_directory_path(unusable);
  const std::string log = run_nvcc(build, target, folder, {"-E", "-x", "c++", "/dev/null", "-Xcompiler=-v,-dM"}).log;
  bool lists_folders = false;
  for (const std::string_view line : split(log, '\n')) {
    if (line.starts_with("#define ")) compiler.macros.emplace(split(line, ' ')[1]);
    if (lists_folders && line.starts_with(' ')) compiler.include_folders.emplace_back(trimmed(line));
    lists_folders = line.ends_with("search starts here:") || (lists_folders && line.starts_with(' '));
  }
  return compiler;
}

}  // namespace memtune
