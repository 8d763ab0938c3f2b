#include "cli/commands.h"
#include "cli/output_file.h"
#include "cli/shared_flags.h"
#include "report/report.h"
#include "tuning/warm_starts.h"

namespace memtune {

ExitCode report_command(Arguments arguments) {
  CommandLine line(arguments, "report [KERNEL|SPACE] [flags]",
                   "Draws the stored results as one HTML page, which opens offline. It needs no GPU.");
  line.option("output,o", "FILE", "the page (default report.html)");
  line.parse(0, 1);
  const auto space = line.words().empty() ? nullptr : named_space(line, Reading::without_sources);
  Store store(line.results_folder());
  const auto shipped = shipped_store(store);
  if (shipped && !line.has("results") && !exists(store.folder()) && (!space || is_builtin(*space))) {
    fmt::print(stderr, "memtune: there is no results folder here, so the page shows those that come with memtune\n");
    store = *shipped;
  }
  const Report report = report_of(store, space ? space->name : "");
  for (const std::string& why : report.skipped) fmt::print(stderr, "memtune: skipped {}\n", excerpt(why, 400));
  const std::string output = line.text("output").value_or("report.html");
  try {
    // The page needs none of the kernel's files, but they must be known if they are to be spared.
    if (space) named_space(line);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): those that could be read have been
  }
  refuse_to_overwrite_inputs(output, line, space.get());
  replace_file(output, report.page);
  if (line.wants_json()) {
    print_json({{"file", output}, {"problems", report.problems}, {"trials", report.trials}});
  } else {
    fmt::print("wrote {}: {} trials of {} problem{}\n", output, with_commas(report.trials),
               with_commas(report.problems), report.problems == 1 ? "" : "s");
  }
  return ExitCode::done;
}

}  // namespace memtune
