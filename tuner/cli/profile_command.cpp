#include <fmt/ranges.h>

#include <algorithm>

#include "base/shell.h"
#include "capture/profile.h"
#include "capture/source_search.h"
#include "cli/commands.h"
#include "cli/program_command.h"
#include "cli/shared_flags.h"
#include "injected/kernel_names.h"
#include "summary/table.h"

namespace memtune {
namespace {

constexpr std::int64_t default_rows = 15;
constexpr std::size_t shapes_shown = 3;

std::string time_text(double us) {
  return us < 1e3   ? fmt::format("{:.1f} us", us)
         : us < 1e6 ? fmt::format("{:.2f} ms", us / 1e3)
                    : fmt::format("{:.2f} s", us / 1e6);
}

std::string extent_text(const Extent& extent) {
  const std::size_t axes = extent[2] > 1 ? 3 : extent[1] > 1 ? 2 : 1;
  return fmt::to_string(fmt::join(std::span(extent).first(axes), "x"));
}

// A GPU that cannot be had now costs the report only its last column.
void measure_ceilings(std::span<ProfiledKernel> kernels, const GpuOptions& options, std::vector<std::string>& notes) {
  if (std::ranges::none_of(kernels, &ProfiledKernel::counted_shape)) return;
  try {
    CompilePool pool;
    GpuMeasurer measurer(pool, options);
    for (ProfiledKernel& kernel : kernels) {
      if (const ProfiledShape* shape = kernel.counted_shape())
        kernel.ceiling_us = measurer.copy_time_us(static_cast<std::int64_t>(*shape->dram_bytes));
    }
  } catch (const Error& error) {
    notes.push_back(fmt::format("the ceiling could not be measured: {}", error.what()));
  }
}

std::string profile_table(std::span<const ProfiledKernel> kernels, double total_us) {
  const bool is_counted = std::ranges::any_of(kernels, &ProfiledKernel::counted_shape);
  std::vector<std::string> headings{"kernel", "time", "share", "calls", "each", "grid", "block"};
  if (is_counted) headings.insert(headings.end(), {"DRAM", "of ceiling"});
  Table table(headings);
  const auto add = [&](const std::string& name, const ProfiledShape& shape, bool is_one_shape,
                       std::optional<double> percent) {
    std::vector<std::string> cells{name,
                                   time_text(shape.total_us),
                                   fmt::format("{:.1f}%", 100 * shape.total_us / total_us),
                                   with_commas(shape.calls),
                                   time_text(shape.total_us / static_cast<double>(shape.calls)),
                                   is_one_shape ? extent_text(shape.grid) : "",
                                   is_one_shape ? extent_text(shape.block) : ""};
    if (is_counted)
      cells.insert(cells.end(), {shape.dram_bytes ? bytes_text(*shape.dram_bytes) : "",
                                 percent ? fmt::format("{:.0f}%", *percent) : ""});
    table.add(cells);
  };
  for (const ProfiledKernel& kernel : kernels) {
    const bool has_one_shape = kernel.shapes.size() == 1;
    add(excerpt(kernel.entry, 48),
        has_one_shape ? kernel.shapes[0] : ProfiledShape{.calls = kernel.calls, .total_us = kernel.total_us},
        has_one_shape, kernel.percent_of_ceiling());
    for (std::size_t i = 0; !has_one_shape && i < std::min(kernel.shapes.size(), shapes_shown); ++i)
      add(fmt::format("  shape {} of {}", i + 1, kernel.shapes.size()), kernel.shapes[i], true, std::nullopt);
  }
  return table.text();
}

// For the kernel with most to gain, of those whose source is at hand: a library's cannot be captured.
std::optional<std::string> next_command(std::span<const ProfiledKernel> kernels, const ProgramRun& run) {
  std::vector<const ProfiledKernel*> by_gain;
  for (const ProfiledKernel& kernel : kernels) by_gain.push_back(&kernel);
  std::ranges::stable_sort(by_gain, std::greater(), &ProfiledKernel::gain_us);
  const auto command = [&](const ProfiledKernel& kernel, const std::string& source) {
    const std::string plain = plain_name_of(kernel.entry);
    const auto namesakes =
        std::ranges::count(kernels, plain, [](const ProfiledKernel& each) { return plain_name_of(each.entry); });
    return fmt::format("memtune capture {} --source {} -- {}", shell_word(namesakes > 1 ? kernel.entry : plain), source,
                       shell_line(run.command));
  };
  if (by_gain.empty()) return std::nullopt;
  const KernelFiles files(run.command[0]);
  for (const ProfiledKernel* kernel : by_gain) {
    if (const auto source = files.find(plain_name_of(kernel->entry)))
      return command(*kernel, shell_word(source->string()));
  }
  return command(*by_gain[0], "FILE.cu");
}

Json kernels_as_json(std::span<const ProfiledKernel> kernels) {
  Json rows = Json::array();
  for (const ProfiledKernel& kernel : kernels) {
    Json shapes = Json::array();
    for (const ProfiledShape& shape : kernel.shapes) {
      shapes.push_back({{"grid", shape.grid},
                        {"block", shape.block},
                        {"shared_bytes", shape.shared_bytes},
                        {"calls", shape.calls},
                        {"timed_calls", shape.timed_calls},
                        {"total_us", shape.total_us},
                        {"dram_bytes", shape.dram_bytes}});
    }
    rows.push_back({{"kernel", kernel.entry},
                    {"calls", kernel.calls},
                    {"total_us", kernel.total_us},
                    {"ceiling_us", kernel.ceiling_us},
                    {"percent_of_ceiling", kernel.percent_of_ceiling()},
                    {"shapes", shapes}});
  }
  return rows;
}

}  // namespace

ExitCode profile_command(Arguments arguments) {
  CommandLine line(
      own_arguments(arguments), "profile [flags] -- PROGRAM [ARGUMENTS]",
      "Runs an unchanged program once, and lists its kernels by their time on stderr. The program's output and\n"
      "its exit code stay its own.");
  line.flag("no-counters", "only time the kernels, which disturbs the program least")
      .option("top", "N", fmt::format("how many kernels to list (default {})", default_rows));
  declare_gpu_flags(line);
  const bool lacks_dashes = own_arguments(arguments).size() == arguments.size();
  line.parse(0, lacks_dashes ? SIZE_MAX : 0);
  const ProgramRun run = program_to_run(arguments, line, "profile");
  const GpuOptions gpu_options = read_gpu_options(line);
  const auto rows = static_cast<std::size_t>(line.count("top").value_or(default_rows));

  const WorkFolder work(std::filesystem::temp_directory_path() / ("memtune-profile-" + unique_token()));
  const EndedProgram program = run_injected(run, {{"counts", !line.has("no-counters")}}, work.path());
  Profile profile = read_profile(program.process_folders);
  const std::span<ProfiledKernel> listed = std::span(profile.kernels).first(std::min(profile.kernels.size(), rows));
  std::vector<std::string> notes = program.failures;
  if (program.process_folders.empty()) notes.emplace_back("the program never started CUDA");
  if (!profile.why_uncounted.empty()) notes.push_back("there are no DRAM counters: " + profile.why_uncounted);
  if (profile.untimed_launches > 0)
    notes.push_back(with_commas(profile.untimed_launches) +
                    " launches have no time and are left out; a kernel that faults has none, nor do those after it");
  if (profile.slowed_launches > 0)
    notes.push_back(with_commas(profile.slowed_launches) +
                    " launches of very many blocks ran beside other streams or graphs, and may read a tenth too long");
  if (profile.unfinished_processes > 0)
    notes.emplace_back("a process was killed, ended with _exit or is still running, so its last launches are missing");
  if (!program.was_stopped) measure_ceilings(listed, gpu_options, notes);
  const std::optional<std::string> next = next_command(profile.kernels, run);

  double total_us = 0;
  std::int64_t calls = 0;
  for (const ProfiledKernel& kernel : profile.kernels) {
    total_us += kernel.total_us;
    calls += kernel.calls;
  }
  if (line.wants_json()) {
    print_json({{"kernels", kernels_as_json(profile.kernels)},
                {"total_us", total_us},
                {"exit_code", program.exit_code},
                {"notes", notes},
                {"next", next}});
  } else {
    fmt::print(stderr, "\nmemtune: {} launch{} of {} kernel{}, {} on the GPU\n{}", with_commas(calls),
               calls == 1 ? "" : "es", profile.kernels.size(), profile.kernels.size() == 1 ? "" : "s",
               time_text(total_us), listed.empty() ? "" : profile_table(listed, total_us));
    for (const std::string& note : notes) fmt::print(stderr, "note: {}\n", note);
    if (next) fmt::print(stderr, "next: {}\n", *next);
  }
  return static_cast<ExitCode>(program.exit_code);
}

}  // namespace memtune
