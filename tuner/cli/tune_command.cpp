#include "cli/commands.h"
#include "cli/progress.h"
#include "cli/shared_flags.h"
#include "cli/summary.h"
#include "tuning/warm_starts.h"

namespace memtune {
namespace {

std::string storage_line(const Tuning& tuning, const Store& store) {
  const std::string path = store.result_path(tuning.result.subject).string();
  switch (tuning.storage) {
    case Storage::stored: return "stored in " + path;
    case Storage::pinned: return "no winner stored, since --set narrowed the space; the trials are logged";
    case Storage::debug_build: return "no winner stored, since this is a debug build (-G)";
    case Storage::kept_faster: return "not stored: another run has just put a faster winner in " + path;
    case Storage::kept_undisturbed: return "not stored: the result in " + path + " was measured undisturbed";
  }
  return "";
}

void print_tuning(const Tuning& tuning, const Store& store) {
  const Result& result = tuning.result;
  const std::string resumed =
      tuning.resumed > 0 ? fmt::format(" ({} from earlier runs)", with_commas(tuning.resumed)) : "";
  fmt::print("{}\n{}, in {:.1f} s{}\n\n{}\n", heading_of(result.subject), coverage_of(result.search),
             result.search.wall_s, resumed, standings_of(result));
  fmt::print("{}{}", tuning.failures.empty() ? "no variant failed\n" : failures_of(tuning.failures),
             warnings_of(result));
  if (tuning.why_exact_builds)
    fmt::print("note: searched with exact builds, which are slower: {}\n", excerpt(*tuning.why_exact_builds, 300));
  if (tuning.winner_restriction)
    fmt::print("note: the winner serves this size only: {}\n", excerpt(*tuning.winner_restriction, 300));
  fmt::print("{}\n", storage_line(tuning, store));
}

Json tuning_as_json(const Tuning& tuning, const Store& store) {
  Json document = tuning.result;
  document.update(
      {{"variants", document.at("search").at("variants")},
       {"evaluations", tuning.result.search.evaluations},
       {"resumed", tuning.resumed},
       {"failures", failures_as_json(tuning.failures)},
       {"restriction", tuning.winner_restriction},
       {"why_exact_builds", tuning.why_exact_builds},
       {"storage", tuning.storage},
       {"result_file",
        tuning.storage == Storage::stored ? Json(store.result_path(tuning.result.subject).string()) : Json()}});
  return document;
}

}  // namespace

ExitCode tune_command(Arguments arguments) {
  CommandLine line(arguments, "KERNEL|SPACE [flags]",
                   "Compiles, verifies and times a kernel's variants, and stores the fastest.");
  declare_tuning_flags(line);
  declare_pins(line, "pin a parameter; such a run stores no winner");
  declare_gpu_flags(line);
  const auto space = declare_space(line);
  line.parse(1, 1);
  const std::vector<Problem> problems = read_problems(line, *space);
  TuneOptions options = read_tune_options(line);
  options.pinned = read_pins(line);
  const Store store(line.results_folder());

  announce_interruptions();
  CompilePool pool;
  GpuMeasurer measurer(pool, read_gpu_options(line));
  std::vector<Result> earlier = options.fresh ? std::vector<Result>() : results_to_start_from(store, *space);
  Json documents = Json::array();
  ExitCode code = ExitCode::done;
  bool has_stored = false;
  for (const Workload& workload : workloads_on(measurer, space, problems, options.pinned)) {
    try {
      const Tuning tuning = [&] {
        ProgressLine progress;
        options.report = [&](const SearchProgress& state) { progress.show(state); };
        options.earlier_results = earlier;
        return tune(workload, options, measurer, store);
      }();
      earlier.push_back(tuning.result);
      has_stored = has_stored || tuning.storage == Storage::stored;
      if (!line.wants_json()) {
        if (!documents.empty()) fmt::print("\n");
        print_tuning(tuning, store);
      }
      documents.push_back(tuning_as_json(tuning, store));
    } catch (const Error& error) {
      if (problems.size() == 1 || error.code() == ExitCode::no_gpu) throw;
      fmt::print(stderr, "memtune: at {}: {}\n", to_string(workload.problem()), excerpt(error.what(), 2000));
      documents.push_back({{"problem", workload.problem()}, {"error", error.what()}});
      code = std::max(code, error.code());
    }
  }
  if (line.wants_json()) {
    print_json(problems.size() == 1 ? documents[0] : documents);
  } else if (has_stored) {
    const std::string folder = line.has("results") ? " --results " + shell_word(line.results_folder()) : "";
    fmt::print("next: memtune header {}{} -o {}_tuned.cuh\n", shell_word(line.words()[0]), folder, space->name);
  }
  std::fflush(stdout);
  return code;
}

}  // namespace memtune
