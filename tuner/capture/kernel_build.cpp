#include "capture/kernel_build.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "capture/space_text.h"
#include "compile/signature.h"
#include "formats/catalog.h"
#include "ptx/module.h"
#include "space/workload.h"

namespace memtune {
namespace {

// Each costs a compile.
constexpr std::size_t most_includers = 3;

void add_compiled_facts(CapturedKernel& kernel, const Source& source, const Compiled& compiled,
                        const LaunchShape& launch) {
  std::vector<int> sizes;
  for (const ParameterBytes& parameter : launch.parameters) sizes.push_back(static_cast<int>(parameter.size()));
  if (sizes != compiled.kernels[0].parameter_sizes) {
    throw input_error(
        "the program's {} takes parameters of {} bytes, and that of {} takes {}; give capture the source and the -D "
        "flags that the program was built with",
        kernel.entry, sizes, kernel.settings.source.string(), compiled.kernels[0].parameter_sizes);
  }
  for (const ModuleVariable& variable : compiled.variables) {
    const bool is_needed = host_must_fill(source, variable);
    // One that nothing can have changed keeps its initial value, which may hold the addresses of functions.
    if (!is_needed && (!source.words.contains(variable.name) || (variable.has_initial_value && !variable.is_written)))
      continue;
    kernel.variables.push_back({variable.name, variable.bytes, kernel.variable_types[variable.name], is_needed});
  }
}

void compile(CapturedKernel& kernel, const LaunchShape& launch, CompilePool& pool, const Gpu& gpu,
             const Path& work_folder) {
  replace_file(work_folder / "compile.yaml", space_to_compile(kernel, work_folder), Durability::survives_kill);
  const Workload workload(open_space((work_folder / "compile.yaml").string()), {}, gpu);
  Build build = workload.build(workload.space().kernel, workload.baseline().value());
  build.compiler = exact_compiler(workload.space());
  const Compiled compiled = pool.submit(build, gpu.architecture(), Urgency::urgent).get();
  if (!compiled.is_ok()) {
    throw input_error("{} does not compile by itself: {}; {}", kernel.settings.source.string(), compiled.first_error(),
                      is_header_missing(compiled.log) ? "name that header's folder with -I"
                                                      : "give capture the -I and -D flags of its build. Device code "
                                                        "that is linked from several files cannot be captured");
  }
  const std::string ptx = read_file(pool.module_path(compiled).replace_extension(".ptx"));
  kernel.code = CodeSummary(ptx);
  kernel.has_unbounded_stack = PtxModule(ptx).has_unbounded_stack({&compiled.kernels[0].symbol, 1});
  add_compiled_facts(kernel, workload.space().kernel.source, compiled, launch);
}

}  // namespace

CapturedKernel compile_captured_kernel(const CompileSettings& settings, const ProgramRecord& record,
                                       const LaunchShape& launch, CompilePool& pool, const Gpu& gpu,
                                       const Path& work_folder, std::vector<std::string>& notes) {
  std::vector<Path> sources{settings.source};
  std::optional<Error> first_failure;
  for (std::size_t i = 0; i < std::min(sources.size(), 1 + most_includers); ++i) {
    CompileSettings own = settings;
    own.source = sources[i];
    std::vector<std::string> own_notes = complete_settings(own, record.program_files);
    if (i > 0)
      own_notes.push_back(fmt::format("{} compiles only as part of {}", settings.source.string(), own.source.string()));
    for (const bool with_knobs : {true, false}) {
      CapturedKernel kernel = read_captured_kernel(own, launch, with_knobs);
      try {
        compile(kernel, launch, pool, gpu, work_folder);
        notes.insert(notes.end(), own_notes.begin(), own_notes.end());
        return kernel;
      } catch (const Error& error) {
        if (error.code() != ExitCode::bad_input) throw;
        // A constant that has several definitions cannot be opened to tuning, and the rest still can be captured.
        if (!kernel.knobs.empty()) {
          own_notes.push_back(fmt::format("the source's constants are left as they are: {}", error.what()));
          continue;
        }
        if (!first_failure) first_failure = error;
        break;
      }
    }
    if (i == 0) std::ranges::copy(files_that_include(settings.source, own.include_paths), std::back_inserter(sources));
  }
  throw Error(*first_failure);
}

}  // namespace memtune
