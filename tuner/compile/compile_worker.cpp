#include "compile/compile_worker.h"

#include <malloc.h>
#include <unistd.h>

#include <algorithm>

#include "compile/cubin_cache.h"
#include "compile/exact_build.h"
#include "compile/kernel_facts.h"
#include "compile/module_variables.h"
#include "compile/options.h"
#include "compile/rewritten_build.h"
#include "compile/shortcut_build.h"
#include "compile/type_headers.h"
#include "source/tuned_names.h"

namespace memtune {

MEMTUNE_DEFINE_JSON(Macro, name, value)
MEMTUNE_DEFINE_JSON(ValuePlace, macro, written, decides_the_type)
MEMTUNE_DEFINE_JSON(TunedName, places, is_predefined)

namespace {

// What a shortcut needs of a source, or what an exact build does.
Json source_json(const Source& source, Compiler compiler) {
  if (compiler == Compiler::shortcut) {
    return {
        {"text", source.text}, {"system_includes", source.system_includes}, {"defined_macros", source.defined_macros}};
  }
  Json json = {{"path", source.path.string()},
               {"include_paths", std::vector<std::string>(source.include_paths.begin(), source.include_paths.end())},
               {"folders", std::vector<std::string>(source.folders.begin(), source.folders.end())},
               {"local_includes", source.local_includes},
               {"chooses_includes", source.chooses_includes},
               {"tuned", source.tuned},
               {"words", source.words},
               {"defined_macros", source.defined_macros}};
  for (const SourceFile& file : source.files)
    json["files"].push_back(Json::array({file.path.string(), file.name, file.text}));
  return json;
}

Source source_from(const Json& json) {
  if (json.contains("text")) {
    return {.text = json.at("text"),
            .system_includes = json.at("system_includes"),
            .defined_macros = json.at("defined_macros")};
  }
  Source source{.path = json.at("path").get<std::string>(),
                .local_includes = json.at("local_includes"),
                .chooses_includes = json.at("chooses_includes"),
                .tuned = json.at("tuned"),
                .words = json.at("words"),
                .defined_macros = json.at("defined_macros")};
  for (const Json& folder : json.at("include_paths")) source.include_paths.emplace_back(folder.get<std::string>());
  for (const Json& folder : json.at("folders")) source.folders.emplace(folder.get<std::string>());
  for (const Json& file : json.at("files")) source.files.push_back({file[0].get<std::string>(), file[1], file[2]});
  return source;
}

class RequestCompiler {
 public:
  explicit RequestCompiler(const Json& request)
      : target_(request.at("target")), cache_(request.at("cache").get<std::string>()) {}

  // One bad build fails its whole program, so a group that fails is taken apart.
  std::vector<Compiled> compile(std::span<const Build> builds, std::span<const std::string> keys) const {
    std::string target = target_;
    CompilerOutput output = run_compiler(builds, target);
    if (needs_specific_target(output.log) && specific_target(target) != target)
      output = run_compiler(builds, target = specific_target(target));
    std::vector<Compiled> results;
    if (!output.is_ok() && builds.size() > 1) {
      for (std::size_t i = 0; i < builds.size(); ++i)
        results.push_back(compile(builds.subspan(i, 1), keys.subspan(i, 1))[0]);
      return results;
    }
    results = output.is_ok() ? describe(builds, output, target)
                             : std::vector{Compiled{.log = output.log.substr(0, 4 * kibibyte)}};
    for (std::size_t i = 0; i < builds.size(); ++i) {
      if (output.may_be_cached && !is_header_missing(results[i].log))
        cache_.add(keys[i], results[i], output.files_read);
    }
    return results;
  }

  // The exact build as written is usually in the cache, and then only the assembler runs.
  Compiled rewrite(const Build& build, const std::string& key, const std::string& key_as_written) {
    Build plain = build;
    plain.rewrites.clear();
    std::optional<Compiled> as_written = cache_.find(key_as_written);
    if (!as_written) as_written = compile({&plain, 1}, {&key_as_written, 1})[0];
    if (!as_written->is_ok()) return *as_written;
    const CompilerOutput output =
        compile_rewritten(build, *as_written, read_file(cache_.ptx_path(as_written->module)), cache_.scratch_folder());
    Compiled rewritten = output.is_ok() ? describe({&build, 1}, output, as_written->target)[0]
                                        : Compiled{.log = output.log.substr(0, 4 * kibibyte)};
    if (const auto files = cache_.files_read_by(key_as_written); files && output.may_be_cached)
      cache_.add(key, rewritten, *files);
    return rewritten;
  }

 private:
  CompilerOutput run_compiler(std::span<const Build> builds, const std::string& target) const {
    const auto compile_after = [&](const std::string& includes) {
      return builds[0].compiler == Compiler::shortcut
                 ? compile_shortcuts(builds, target, includes)
                 : compile_exactly(builds[0], target, cache_.scratch_folder(), includes);
    };
    CompilerOutput output = compile_after("");
    const std::string includes = output.is_ok() ? "" : includes_for_missing_types(builds, output.log);
    return includes.empty() ? output : compile_after(includes);
  }

  std::vector<Compiled> describe(std::span<const Build> builds, const CompilerOutput& output,
                                 const std::string& target) const {
    const PtxModule ptx(output.ptx);
    const std::string module = cache_.add_module(output.cubin, output.ptx);
    std::vector<Compiled> results;
    std::span<const std::string> rest = output.symbols;
    for (const Build& build : builds) {
      const auto symbols = rest.first(build.entries.size());
      rest = rest.subspan(symbols.size());
      Compiled& compiled = results.emplace_back(Compiled{
          .module = module, .variables = variables_of(ptx, symbols), .compiler = output.compiler, .target = target});
      for (const std::string& name : build.constants) {
        const auto variable = std::ranges::find(compiled.variables, name, &ModuleVariable::name);
        compiled.constants.push_back(variable == compiled.variables.end() ? "" : variable->symbol);
      }
      for (std::size_t i = 0; i < symbols.size() && compiled.is_ok(); ++i) {
        if (const auto kernel = describe_kernel(ptx, output.cubin, symbols[i], build)) {
          compiled.kernels.push_back(*kernel);
        } else {
          compiled = {.log = "error: '" + build.entries[i] + "' is not a __global__ function"};
        }
      }
    }
    return results;
  }

  std::string target_;
  CubinCache cache_;
};

Json answer_compile(const Json& request) {
  const Source source = source_from(request.at("source"));
  std::vector<Build> builds;
  std::vector<std::string> keys;
  for (const Json& item : request.at("builds")) {
    builds.push_back({&source, request.at("defines"), item.at("macros"), item.at("entries"), item.at("constants"),
                      request.at("options"), request.at("compiler")});
    keys.push_back(item.at("key"));
  }
  if (!request.contains("rewrites")) return {{"compiled", RequestCompiler(request).compile(builds, keys)}};
  builds[0].rewrites = rewrites_from(request.at("rewrites"));
  return {
      {"compiled", std::vector{RequestCompiler(request).rewrite(builds[0], keys[0], request.at("key_as_written"))}}};
}

}  // namespace

Json compile_request(std::span<const Build> builds, const std::string& architecture, const Path& cache_folder) {
  const Build& first = builds[0];
  const auto spelt = [&](const std::vector<Macro>& values) {
    return first.compiler == Compiler::shortcut ? macros_for_text(*first.source, values) : values;
  };
  Json request = {{"target", target_for(first, architecture)},
                  {"cache", cache_folder.string()},
                  {"compiler", first.compiler},
                  {"source", source_json(*first.source, first.compiler)},
                  {"defines", spelt(first.defines)},
                  {"options", first.options}};
  for (const Build& build : builds) {
    request["builds"].push_back({{"key", cache_key(build, architecture)},
                                 {"macros", spelt(build.macros)},
                                 {"entries", build.entries},
                                 {"constants", build.constants}});
  }
  if (first.rewrites.empty()) return request;
  Build plain = first;
  plain.rewrites.clear();
  request.update({{"rewrites", rewrites_json(first.rewrites)}, {"key_as_written", cache_key(plain, architecture)}});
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
