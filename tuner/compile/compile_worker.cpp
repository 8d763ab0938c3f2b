#include "compile/compile_worker.h"

#include <malloc.h>
#include <unistd.h>

#include <map>

#include "compile/cubin_cache.h"
#include "compile/kernel_facts.h"
#include "source/source_instance.h"

namespace memtune {

MEMTUNE_DEFINE_JSON(Macro, name, value)

namespace {

struct Translation {
  std::string text;
  std::vector<std::string> name_expressions;  // for each build, its entries and then its constants
};

// The source as its author compiles it.
Translation alone(const Build& build) {
  Translation translation{define_lines(build.defines) + define_lines(build.macros) + build.source->text, build.entries};
  for (const std::string& constant : build.constants) {
    if (!constant.empty()) translation.name_expressions.push_back("&" + constant);
  }
  return translation;
}

// NVRTC's fixed cost is most of a small kernel's, so builds share a program: one instance of the source for each set of
// macros. An entry is named inside its instance, where the types among its template arguments can be seen.
Translation together(std::span<const Build> builds) {
  const Source& source = *builds[0].source;
  Translation translation{define_lines(builds[0].defines) + instance_prologue(source)};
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
    for (const std::string& constant : build.constants) {
      if (!constant.empty()) translation.name_expressions.push_back("&" + name_space + "::" + constant);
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

class ShortcutCompiler {
 public:
  explicit ShortcutCompiler(const Json& request)
      : architecture_(request.at("architecture")), cache_(request.at("cache").get<std::string>()) {}

  // One bad build fails its whole program, so a group that fails is taken apart.
  std::vector<Compiled> compile(std::span<const Build> builds) const {
    std::vector<Compiled> results = attempt(builds, together(builds));
    if (!results[0].is_ok() && builds.size() > 1) {
      for (std::size_t i = 0; i < builds.size(); ++i) results[i] = compile(builds.subspan(i, 1))[0];
      return results;
    }
    // Some sources cannot stand in a namespace, and the errors of the others read better without one.
    if (!results[0].is_ok()) results = attempt(builds, alone(builds[0]));
    for (std::size_t i = 0; i < builds.size(); ++i) {
      if (!is_header_missing(results[i].log)) cache_.add(cache_key(builds[i], architecture_), results[i]);
    }
    return results;
  }

 private:
  std::vector<Compiled> attempt(std::span<const Build> builds, const Translation& translation) const {
    std::vector<std::string> options = builds[0].options;
    options.push_back("--gpu-architecture=" + architecture_);
    const NvrtcOutput output = run_nvrtc(translation.text, translation.name_expressions, options);
    if (output.cubin.empty()) return std::vector(builds.size(), Compiled{.log = output.log.substr(0, 4 * kibibyte)});

    std::vector<Compiled> results(builds.size(), {.module = cache_.add_module(output.cubin)});
    auto symbol = output.symbols.begin();
    for (std::size_t i = 0; i < builds.size(); ++i) {
      for (const std::string& entry : builds[i].entries) {
        const auto kernel = describe_kernel(output, *symbol++);
        if (!kernel)
          return std::vector(builds.size(), Compiled{.log = "error: '" + entry + "' is not a __global__ function"});
        results[i].kernels.push_back(*kernel);
      }
      for (const std::string& constant : builds[i].constants)
        results[i].constants.push_back(constant.empty() ? "" : *symbol++);
    }
    return results;
  }

  std::string architecture_;
  CubinCache cache_;
};

Json answer_compile(const Json& request) {
  const Source source{.text = request.at("text"),
                      .system_includes = request.at("system_includes"),
                      .defined_macros = request.at("defined_macros")};
  std::vector<Build> builds;
  for (const Json& item : request.at("builds")) {
    builds.push_back({&source, request.at("defines"), item.at("macros"), item.at("entries"), item.at("constants"),
                      request.at("options")});
  }
  return {{"compiled", ShortcutCompiler(request).compile(builds)}};
}

}  // namespace

Json compile_request(std::span<const Build> builds, const std::string& architecture, const Path& cache_folder) {
  const Build& first = builds[0];
  Json request = {{"architecture", architecture},
                  {"cache", cache_folder.string()},
                  {"text", first.source->text},
                  {"system_includes", first.source->system_includes},
                  {"defined_macros", first.source->defined_macros},
                  {"defines", first.defines},
                  {"options", first.options}};
  for (const Build& build : builds) {
    request["builds"].push_back({{"macros", build.macros}, {"entries", build.entries}, {"constants", build.constants}});
  }
  return request;
}

void serve_compiles(Channel& parent) {
  // The GPU's worker and the parent are the serial part of a run, so they go first.
  [[maybe_unused]] const int priority = ::nice(5);
  // NVRTC frees its whole heap after each program; without these the kernel would take the pages back each time.
  mallopt(M_TRIM_THRESHOLD, 256 * mebibyte);
  mallopt(M_MMAP_THRESHOLD, 32 * mebibyte);
  mallopt(M_TOP_PAD, 16 * mebibyte);
  while (const auto request = parent.receive()) {
    try {
      parent.send(answer_compile(*request));
    } catch (const Error& error) {
      parent.send(error_reply(error));
    }
  }
}

}  // namespace memtune
