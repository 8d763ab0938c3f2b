#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "base/clock.h"
#include "base/shell.h"
#include "capture/capture.h"
#include "checks/support_build.h"
#include "cli/commands.h"
#include "cli/program_command.h"
#include "cli/shared_flags.h"
#include "injected/kernel_names.h"

namespace memtune {
namespace {

constexpr std::int64_t default_shapes = 3;
constexpr std::int64_t default_data_mebibytes = 4096;

CompileSettings read_settings(const CommandLine& line, const std::string& kernel, const std::string& program) {
  const std::optional<Path> source =
      line.has("source") ? Path(*line.text("source")) : KernelFiles(program).find(kernel);
  if (!source)
    throw input_error("no one file here defines a kernel '{}'; name its source with --source", excerpt(kernel));
  CompileSettings settings{.source = *source, .options = line.all("option")};
  for (const std::string& folder : line.all("include")) {
    if (!is_directory(Path(folder))) throw input_error("the include path {} is no folder", folder);
    settings.include_paths.emplace_back(folder);
  }
  for (const std::string& definition : line.all("define")) settings.defines.push_back(macro_from(definition));
  return settings;
}

// The program may run for long, so a mistake that shows in the source is reported first.
std::vector<std::string> check_source(CompileSettings settings, const std::string& kernel) {
  complete_settings(settings, {});
  const Source source = read_source(settings.source, settings.include_paths);
  const Outline outline(source.text);
  if (source.words.contains(kernel) || source.pastes_tokens || source.chooses_includes)
    return variable_symbols(outline);
  std::vector<std::string> kernels;
  for (const Declaration* each : outline.kernels()) kernels.emplace_back(each->names[0]);
  throw input_error("{} has no kernel '{}'{}", settings.source.string(), excerpt(kernel), suggestion(kernel, kernels));
}

bool is_reserved(const std::string& name) { return is_command(name) || std::ranges::count(builtin_names(), name) > 0; }

// `memtune NAME` must mean the new space, and its results must not be taken for a built-in's.
SpaceOrigin origin_of(const CommandLine& line, const std::string& kernel, const ProgramRun& run) {
  if (line.text("output") == "") throw input_error("-o needs a folder's name");
  SpaceOrigin origin{.name = is_reserved(kernel) ? kernel + "_kernel" : kernel,
                     .heading = "Written by memtune capture, from: " + shell_line(run.command)};
  // A program is often called what its kernel is.
  const bool is_file = exists(Path(origin.name)) && !exists(Path(origin.name) / "space.yaml");
  origin.folder = Path(line.text("output").value_or(is_file ? origin.name + "_space" : origin.name)).lexically_normal();
  if (!origin.folder.has_filename()) origin.folder = origin.folder.parent_path();
  if (exists(symlink_status(origin.folder)))
    throw input_error("{} exists already; remove it, or name another folder with -o", origin.folder.string());
  // Results are filed by the name, so blur_f32 and blur_f64 must not both be called blur.
  const std::string own = origin.folder.filename().string();
  if (line.has("output") && is_identifier(own) && !is_reserved(own) && own.find(kernel) != std::string::npos)
    origin.name = own;
  return origin;
}

std::string tuning_command(const Path& folder, const Problem& problem, const Problem& first) {
  const bool is_misread = is_reserved(folder.string()) || folder.string().starts_with('-');
  std::string command = "memtune " + shell_word((is_misread ? "." / folder : folder).string());
  for (const auto& [name, value] : problem) {
    if (value != first.at(name)) command += fmt::format(" --{}={}", name.str(), to_string(value));
  }
  return command;
}

void print_capture(const Capture& made, std::int64_t launches) {
  fmt::print("Captured {} {} of {} of {}; the replay gives the program's answer.\n",
             made.launches.size() == 1 ? "launch" : "launches", fmt::join(made.launches, ", "), with_commas(launches),
             made.entry);
  for (const PlannedParameter& parameter : made.parameters) {
    fmt::print("  {}: {}{}\n", parameter.name, fmt::join(std::views::keys(parameter.values), ", "),
               parameter.remark.empty() ? "" : " (" + parameter.remark + ")");
  }
  for (const std::string& note : made.notes) fmt::print("note: {}\n", note);
  fmt::print("Wrote {}{}. To tune it:\n", (made.folder / "space.yaml").string(),
             made.data_bytes == 0 ? ""
                                  : fmt::format(", and {} of the program's data beside it",
                                                bytes_text(static_cast<double>(made.data_bytes))));
  for (const Problem& problem : made.problems)
    fmt::print("  {}\n", tuning_command(made.folder, problem, made.problems[0]));
}

}  // namespace

ExitCode capture_command(Arguments arguments) {
  CommandLine line(
      own_arguments(arguments), "capture KERNEL [flags] -- PROGRAM [ARGUMENTS]",
      "Runs an unchanged program, records a typical launch of one kernel, and writes a folder with a space\n"
      "file and the launch's data. It never overwrites one.");
  line.option("source", "FILE", "the file that defines the kernel (default: the one here that does)")
      .repeatable("include,I", "DIR", "a folder to search for includes")
      .repeatable("define,D", "NAME[=VALUE]", "a macro that the program was built with")
      .repeatable("option", "OPTION", "another of its compiler's options, as in --option=--use_fast_math")
      .option("output,o", "DIR", "the folder to make (default: the kernel's name)")
      .option("launch", "N", "record the kernel's Nth launch, counted from 1")
      .option("shapes", "N", fmt::format("record at most this many different grids (default {})", default_shapes))
      .flag("keep-data", "keep an input that is nearly all one value, although a wrong variant may pass on it")
      .option("max-data", "MIB",
              fmt::format("the most memory to record of one launch (default {})", default_data_mebibytes));
  declare_gpu_flags(line);
  line.parse(1, 1);
  const ProgramRun run = program_to_run(arguments, line, "capture KERNEL");
  for (const char* flag : {"launch", "shapes", "max-data"}) {
    if (line.count(flag) == 0) throw input_error("--{} must be at least 1", flag);
  }
  const std::string& wanted = line.words()[0];
  const std::string kernel = plain_name_of(wanted);
  if (!is_identifier(kernel))
    throw input_error("'{}' is no kernel's name; memtune profile lists a program's", excerpt(wanted));
  const CompileSettings settings = read_settings(line, kernel, run.command[0]);
  const Json order{
      {"kernel", wanted},
      {"launch", line.count("launch").value_or(0)},
      {"shapes", line.count("shapes").value_or(default_shapes)},
      {"most_bytes",
       std::min<std::int64_t>(line.count("max-data").value_or(default_data_mebibytes), INT32_MAX) * mebibyte},
      {"variables", check_source(settings, kernel)}};
  const SpaceOrigin origin = origin_of(line, kernel, run);

  CompilePool pool;
  GpuReplayer replayer(pool, read_gpu_options(line));
  // These are compiled while the program runs.
  pool.submit(support_kernel_builds(), replayer.gpu().architecture());
  const WorkFolder work(origin.folder.string() + ".part");
  const Stopwatch running;
  const EndedProgram program = run_injected(run, order, work.path());
  const double program_s = running.elapsed_s();
  if (program.was_stopped) throw job_error("stopped by a signal; nothing was written");
  const ProgramRecord record = read_program_record(program.process_folders);
  if (record.launches.empty()) throw nothing_recorded(record, program, wanted, order.at("launch"));
  Capture made = capture({origin, settings, work.path(), line.has("keep-data")}, record, pool, replayer);
  if (program.exit_code != 0)
    made.notes.push_back(fmt::format("the program ended with the code {}", program.exit_code));
  for (const std::string& failure : program.failures)
    made.notes.push_back("a launch could not be recorded: " + failure);

  std::int64_t launches = 0;
  for (const LaunchShape& shape : record.shapes) launches += shape.launches;
  if (!line.wants_json()) {
    print_capture(made, launches);
    return ExitCode::done;
  }
  Json parameters = Json::object();
  for (const PlannedParameter& parameter : made.parameters) {
    for (const auto& [value, text] : parameter.values) parameters[parameter.name].push_back(value);
  }
  print_json({{"space_file", (made.folder / "space.yaml").string()},
              {"entry", made.entry},
              {"launches", launches},
              {"captured_launches", made.launches},
              {"problems", made.problems},
              {"parameters", parameters},
              {"data_bytes", made.data_bytes},
              {"program_s", program_s},
              {"program_exit_code", program.exit_code},
              {"notes", made.notes}});
  return ExitCode::done;
}

}  // namespace memtune
