#include <algorithm>

#include "base/text.h"
#include "cli/commands.h"
#include "cli/shared_flags.h"
#include "compile/compile_pool.h"
#include "compile/signature.h"
#include "formats/catalog.h"
#include "init/starting_space.h"
#include "space/problem.h"

namespace memtune {
namespace {

// Compiles the baseline of the space as it was first written, and notes the variables that the host must fill, with
// their sizes. Returns whether it found any.
bool measure_constants(KernelSurvey& survey, const Path& space_file) {
  if (!survey.has_variables) return false;
  bool has_found = false;
  try {
    const auto space = open_space(absolute(space_file).string());
    const Workload workload(space, make_problem(*space, {}), nominal_gpu());
    CompilePool pool;
    Build build = workload.build(space->kernel, workload.baseline().value_or(Config()));
    build.compiler = exact_compiler(*space);
    const CompilePool::Future compiled = pool.submit(build, workload.gpu().architecture());
    for (const ModuleVariable& variable : compiled.get().variables) {
      const auto array = std::ranges::find(survey.arguments, variable.name, &SurveyedArgument::name);
      if (array == survey.arguments.end() && host_must_fill(space->kernel.source, variable)) {
        survey.arguments.push_back(
            {.kind = SurveyedArgument::Kind::constant, .name = variable.name, .bytes = variable.bytes});
        has_found = true;
      } else if (array != survey.arguments.end() && array->kind == SurveyedArgument::Kind::constant) {
        array->bytes = variable.bytes;
        has_found = true;
      }
    }
  } catch (const Error&) {
    return false;  // A first guess may well not compile; `check` says why.
  }
  return has_found;
}

}  // namespace

ExitCode init_command(Arguments arguments) {
  CommandLine line(arguments, "init KERNEL.cu [flags]",
                   "Writes a starting space file from a kernel's signature, its macros and its template parameters.\n"
                   "It never overwrites a file.");
  line.option("kernel", "NAME", "which of the file's kernels (default: the first)")
      .option("output,o", "FILE", "the file to write (default: space.yaml beside the source)")
      .repeatable("include,I", "DIR", "a folder to search for includes");
  line.parse(1, 1);
  const Path source = line.words()[0];
  const Path output = line.text("output").value_or((source.parent_path() / "space.yaml").string());
  std::vector<Path> include_paths;
  for (const std::string& folder : line.all("include")) {
    if (!is_directory(Path(folder))) throw input_error("the include path {} is no folder", folder);
    include_paths.emplace_back(folder);
  }
  KernelSurvey survey = survey_kernel(read_source(source, include_paths), line.text("kernel").value_or(""));
  if (exists(symlink_status(output)))
    throw input_error("{} exists already; remove it, or name another with -o", output.string());

  const auto from_output = [&](const Path& path) { return proximate(path, absolute(output).parent_path()); };
  for (Path& folder : include_paths) folder = from_output(folder);
  const std::string text = starting_space(survey, from_output(source), include_paths);
  write_new_file(output, text);
  if (measure_constants(survey, output))
    replace_file(output, starting_space(survey, from_output(source), include_paths));
  if (line.wants_json()) {
    print_json({{"space_file", output.string()}, {"entry", survey.entry}, {"other_kernels", survey.other_kernels}});
  } else {
    fmt::print("Wrote {0} for {1}. Go over the lines marked CHECK, then:\n  memtune check {2}\n  memtune {2}\n",
               output.string(), survey.entry, shell_word(output.string()));
  }
  return ExitCode::done;
}

}  // namespace memtune
