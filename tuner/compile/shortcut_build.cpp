#include "compile/shortcut_build.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "compile/host_compiler.h"
#include "compile/nvrtc_program.h"
#include "compile/options.h"
#include "compile/precompiled_headers.h"
#include "compile/standard_headers.h"
#include "compile/toolkit.h"
#include "source/cpp_tokens.h"
#include "source/host_code.h"
#include "source/source_instance.h"

namespace memtune {
namespace {

// What follows the defines and the system headers.
struct Translation {
  std::string text;
  std::vector<std::string> name_expressions;
};

// Outside a namespace, which some sources cannot stand in. System headers come before the macros, as in an instance.
Translation alone(const Source& source, const Build& build) {
  return {define_lines(build.macros) + source.text, build.entries};
}

// NVRTC's fixed cost is most of a small kernel's, so builds share a program: one instance of the source for each set of
// macros. An entry is named inside its instance, where the types among its template arguments can be seen.
Translation together(const Source& source, std::span<const Build> builds) {
  Translation translation;
  std::map<std::vector<Macro>, std::pair<std::string, Source>> instances;
  for (const Build& build : builds) {
    auto& [name_space, instance] =
        instances.try_emplace(build.macros, fmt::format("memtune_{}", instances.size()), source).first->second;
    for (const std::string& entry : build.entries) {
      // A function, since a variable would be emitted as a global that holds the kernel's address.
      const std::string alias = fmt::format("memtune_entry_{}()", translation.name_expressions.size());
      instance.text += fmt::format("constexpr auto {} {{ return &{}; }}\n", alias, entry);
      translation.name_expressions.push_back(name_space + "::" + alias);
    }
  }
  // NVRTC ignores the pop_macro by which an instance tidies up, so what was not defined before it is undefined after
  // it.
  std::string forget;
  for (const std::string& name : source.defined_macros) {
    translation.text += fmt::format("#ifdef {0}\n#define MEMTUNE_HAD_{0}\n#endif\n", name);
    forget += fmt::format("#ifndef MEMTUNE_HAD_{0}\n#undef {0}\n#endif\n", name);
  }
  for (const Macro& macro : builds[0].macros) forget += "#undef " + macro.name + "\n";
  for (const auto& [macros, instance] : instances) {
    translation.text += instance_of(instance.second, macros, instance.first) + forget + define_lines(builds[0].defines);
  }
  return translation;
}

// A file often holds its reference and other kernels too, which would be compiled again for every variant.
Source with_entries_only(std::span<const Build> builds) {
  std::string names = define_lines(builds[0].defines);
  for (const Build& build : builds)
    names += fmt::format("{}{}\n", define_lines(build.macros), fmt::join(build.entries, " "));
  Source source = *builds[0].source;
  remove_other_kernels(source, words_in(names));
  return source;
}

bool has_stand_in(const std::string& header) {
  return std::ranges::count(standard_headers(), header, &StandardHeader::name) > 0;
}

// Device code seldom needs these, and NVRTC could not read them. One that nvcc lacks too stays, and fails.
std::set<std::string> host_only_headers(const Build& build, const std::string& target) {
  std::set<std::string> headers;
  for (const std::string& name : build.source->system_includes) {
    const auto holds_it = [&](const Path& folder) {
      std::error_code absent;
      return exists(folder / name, absent);
    };
    if (has_stand_in(name) || std::ranges::any_of(toolkit().include_paths, holds_it)) continue;
    if (std::ranges::any_of(host_compiler(build, target).include_folders, holds_it)) headers.insert(name);
  }
  return headers;
}

}  // namespace

CompilerOutput compile_shortcuts(std::span<const Build> builds, const std::string& target,
                                 const std::string& includes) {
  Source source = with_entries_only(builds);
  const std::set<std::string> left_out = host_only_headers(builds[0], target);
  if (!left_out.empty()) remove_includes(source, left_out);
  std::erase_if(source.system_includes, [&](const std::string& name) { return left_out.contains(name); });
  const auto [text, name_expressions] = builds.size() == 1 ? alone(source, builds[0]) : together(source, builds);
  // Sources ask which system they are on, as nvcc would tell them. CUDA's own headers must not hear of one.
  const std::string headers = define_lines(builds[0].defines) + includes + instance_prologue(source) +
                              (toolkit().nvcc.empty() ? "" : "#define __linux__ 1\n");
  const std::string prefix = prelude_for(headers + text) + headers;
  const std::vector<std::string> options = nvrtc_options(builds[0], target);
  // The stand-ins for the standard headers are parsed as quickly as they would be loaded.
  return includes.empty() && std::ranges::all_of(source.system_includes, has_stand_in)
             ? run_nvrtc(prefix + text, name_expressions, options)
             : run_nvrtc_precompiling(prefix, text, name_expressions, options);
}

}  // namespace memtune
