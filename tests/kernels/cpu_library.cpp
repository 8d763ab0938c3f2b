#include "kernels/cpu_library.h"

#include <dlfcn.h>

#include <cstdlib>
#include <regex>

#include "base/error.h"
#include "base/text.h"
#include "source/source_instance.h"
#include "source/tuned_names.h"
#include "support/support.h"

namespace memtune {
namespace {

// No macro can do this. A declaration must have a line to itself, inside a function, and declare one name.
std::string with_shared_memory_rewritten(const std::string& text) {
  static const std::regex dynamic(R"(^\s*extern __shared__ (?:__align__\(\w+\) )?(.+) (\w+)\[\];)");
  static const std::regex fixed(R"(^\s*__shared__ ([^\[;]+ (\w+)(?:\[[^;]*\])?);)");
  std::string result;
  for (const std::string_view view : split(text, '\n')) {
    std::string line(view);
    if (line.find("__shared__") != std::string::npos) {
      line = std::regex_replace(line, dynamic, "auto* const $2 = static_cast<$1*>(cpu_grid::dynamic_shared());");
      line = std::regex_replace(line, fixed, "struct Holds_$2 { $1; }; auto& $2 = cpu_grid::shared<Holds_$2>().$2;");
    }
    result += line + '\n';
  }
  return result;
}

}  // namespace

std::vector<std::size_t> CpuLibrary::add(const Build& build) {
  std::vector<Macro> macros = build.defines;
  macros.insert(macros.end(), build.macros.begin(), build.macros.end());
  const auto [instance, is_new] =
      name_spaces_.try_emplace({build.source, macros}, fmt::format("instance_{}", name_spaces_.size()));
  const std::string& name_space = instance->second;
  if (is_new)
    instances_ +=
        with_shared_memory_rewritten(instance_of(*build.source, macros_for_text(*build.source, macros), name_space));

  std::vector<std::size_t> positions;
  for (const std::string& entry : build.entries) {
    const auto [known, is_first] = positions_.try_emplace(name_space + "::" + entry, positions_.size());
    positions.push_back(known->second);
    if (!is_first) continue;
    instances_ += fmt::format("namespace {} {{ const auto entry_{} = cpu_grid::kernel_of<{}>(); }}\n", name_space,
                              known->second, entry);
    table_ += fmt::format("{}::entry_{},\n", name_space, known->second);
  }
  return positions;
}

void CpuLibrary::compile_and_load(const Path& folder) {
  replace_file(folder / "kernels.cpp",
               fmt::format("#include \"cuda_on_cpu.cuh\"\nnamespace {{\n{}}}\ncpu_grid::Kernel kernels[] = {{\n{}}};\n",
                           instances_, table_),
               Durability::survives_kill);
  const std::string command = fmt::format(
      "cd {} && {} -std=c++17 -O0 -g1 -w -shared -fPIC -fno-exceptions -ffp-contract=off -fno-sanitize-recover=all "
      "-fsanitize=address,alignment,bounds,shift-exponent,integer-divide-by-zero -I {} kernels.cpp -o kernels.so "
      "2> compiler.log",
      shell_word(folder.string()), shell_word(MEMTUNE_HOST_COMPILER),
      shell_word(project_path("tests/kernels").string()));
  if (std::system(command.c_str()) != 0) throw job_error("{}", read_file(folder / "compiler.log").substr(0, 4000));
  void* const library = dlopen((folder / "kernels.so").c_str(), RTLD_NOW);
  if (!library) throw job_error("{}", dlerror());
  kernels_ = static_cast<const cpu_grid::Kernel*>(dlsym(library, "kernels"));
}

}  // namespace memtune
