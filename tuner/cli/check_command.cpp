#include <fmt/ranges.h>

#include "base/clock.h"
#include "cli/commands.h"
#include "cli/progress.h"
#include "cli/shared_flags.h"
#include "compile/toolkit.h"
#include "formats/array_file.h"
#include "summary/summary.h"
#include "summary/table.h"
#include "tuning/automatic_moves.h"
#include "tuning/dry_compile.h"

namespace memtune {
namespace {

// Of a larger space, a sample is compiled unless more is asked for.
constexpr double most_compiled_in_full = 1000;
constexpr std::int64_t default_sample = 200;

SearchPlan compile_plan(const TuneOptions& options, const VariantSet& variants) {
  if (options.strategy == StrategyKind::guided)
    throw input_error("nothing is timed here, so the strategy cannot be 'guided'");
  SearchPlan plan{options.strategy, options.budget};
  if (plan.strategy == StrategyKind::automatic) {
    const bool in_full = variants.size() <= (plan.budget.evaluations ? static_cast<double>(*plan.budget.evaluations)
                                                                     : most_compiled_in_full);
    plan.strategy = in_full && variants.is_listed() ? StrategyKind::exhaustive : StrategyKind::random;
  }
  if (plan.strategy == StrategyKind::random && !plan.budget.is_set()) plan.budget.evaluations = default_sample;
  return plan;
}

std::string parameter_table(const VariantSet& variants) {
  Table table;
  for (const Axis& axis : variants.axes()) {
    std::vector<std::string> values;
    for (const Value& value : axis.values) values.push_back(to_string(value));
    table.add({"  " + axis.name.str(), excerpt(fmt::format("[{}]", fmt::join(values, ", ")), 90)});
  }
  return table.text();
}

// A parameter that the source never mentions may only shape the launch. If the source has a name much like it, it is
// more likely misspelt.
void warn_of_misspelt_parameters(const Space& space) {
  const Source& source = space.kernel.source;
  std::vector<std::string> others;
  std::ranges::copy_if(source.words, std::back_inserter(others),
                       [&](const std::string& word) { return !space.knows(word); });
  for (const Parameter& parameter : space.parameters) {
    const std::string& name = parameter.name.str();
    const auto is_argument_of = [&](const Step& step) {
      return std::ranges::count(template_names(space, step.entry), parameter.name) > 0;
    };
    if (!is_in_capitals(name) || source.words.contains(name) || std::ranges::any_of(space.kernel.steps, is_argument_of))
      continue;
    if (nearest_word(name, others))
      fmt::print(stderr, "memtune: the source never mentions the parameter '{}'{}\n", name, suggestion(name, others));
  }
}

// A file of the wrong type or shape would otherwise show only on a GPU.
void check_data_files(const Workload& workload) {
  for (const Buffer& buffer : workload.buffers()) {
    if (buffer.fill.kind == FillKind::file) read_array(buffer.fill.text, buffer);
    if (!buffer.expected_file.empty()) read_array(buffer.expected_file, buffer);
  }
}

// Adds what compiling found to `document`, and gives the same in words.
std::string compile_variants(const Workload& workload, const VariantSet& variants, const TuneOptions& options,
                             Json& document) {
  CompilePool pool;
  ShortcutAudit audit;
  ProgressLine progress;
  const auto report = [&](const SearchProgress& state) {
    progress.show(state.fraction, with_commas(state.done) + " compiled");
  };
  std::vector<Trial> failures =
      dry_compile(pool, workload, variants, compile_plan(options, variants), options.seed, audit, report);
  const std::size_t tried = failures.size();
  const std::size_t compiled = std::erase_if(failures, [](const Trial& trial) { return trial.is_ok(); });
  if (compiled == 0) {
    const bool does_not_compile = !failures.empty() && failures[0].outcome == Outcome::compile_failed;
    throw job_error("no variant of {} compiles{}{}", workload.space().name,
                    does_not_compile ? "" : " within the GPU's limits",
                    failures.empty() ? "" : ": " + failures[0].detail);
  }
  document.update({{"tried", tried}, {"compiled", compiled}, {"failures", failures_as_json(failures)}});
  document["why_exact_builds"] = audit.disagreement();
  const std::string note =
      audit.disagreement() ? "note: compiled as exact builds, which are slower: " + *audit.disagreement() + "\n" : "";
  const bool is_sample = static_cast<double>(tried) < variants.size();
  return fmt::format("{} of {}{} compile for {} with CUDA {}\n{}{}", with_commas(compiled),
                     is_sample ? "a sample of " : "", with_commas(tried), workload.gpu().architecture(),
                     toolkit().version(), note, failures_of(failures));
}

// Of the baseline.
std::string survey_automatic(const Workload& workload, Json& document) {
  const std::optional<Config> baseline = workload.baseline();
  if (!baseline)
    throw input_error("the baseline breaks a constraint at this problem, so there is no variant to look at");
  CompilePool pool;
  const std::vector<std::string> obstacles = obstacles_of(profile_kernels(pool, workload, *baseline));
  document["automatic_obstacles"] = obstacles;
  std::string text =
      obstacles.empty() ? "every automatic parameter applies\n" : "automatic parameters that do not apply:\n";
  for (const std::string& obstacle : obstacles) text += wrapped(" ", excerpt(obstacle, 500));
  return text;
}

}  // namespace

ExitCode check_command(Arguments arguments) {
  CommandLine line(arguments, "check KERNEL|SPACE [flags]",
                   "Validates a space, counts its variants, and compiles them (a sample, if there are over 1,000).\n"
                   "It needs no GPU: 'device.*' has the values of a typical one of that architecture.");
  line.flag("count", "stop after counting; the kernel's source is not needed")
      .flag("automatic", "say which automatic parameters do not apply to the baseline, and why")
      .option("arch", "SM", "the architecture, such as sm_80 or sm_90a (default sm_90)");
  declare_search_flags(line);
  declare_pins(line, "pin a parameter");
  const bool only_counts = std::ranges::count(arguments, "--count") > 0;
  const auto space = declare_space(line, only_counts ? Reading::without_sources : Reading::whole);
  line.parse(1, 1);
  if (only_counts && line.has("automatic"))
    throw input_error("--automatic looks at compiled code, so it cannot go with --count");
  const Gpu gpu = nominal_gpu(line.text("arch").value_or("sm_90"));
  const TuneOptions options = read_tune_options(line);

  warn_of_misspelt_parameters(*space);
  Json documents = Json::array();
  for (const Problem& problem : read_problems(line, *space)) {
    const Workload workload(space, problem, gpu);
    const Stopwatch counting;
    const VariantSet variants = variants_to_tune(workload, read_pins(line));
    const double count_s = counting.elapsed_s();
    workload.baseline();
    if (!only_counts) check_data_files(workload);
    Json document = {{"kernel", space->name},
                     {"problem", problem},
                     {"architecture", gpu.architecture()},
                     {"variants", Json(SearchSummary{.variants = variants.size()}).at("variants")},
                     {"count_is_exact", variants.is_listed()},
                     {"count_s", count_s}};
    std::string compiled = only_counts ? "" : compile_variants(workload, variants, options, document);
    if (line.has("automatic")) compiled += survey_automatic(workload, document);
    if (!line.wants_json()) {
      fmt::print("{} {}: {} variants\n{}{}", space->name, to_string(problem),
                 count_text(variants.size(), variants.is_listed()), parameter_table(variants), compiled);
    }
    documents.push_back(std::move(document));
  }
  if (line.wants_json()) print_json(documents.size() == 1 ? documents[0] : documents);
  return ExitCode::done;
}

}  // namespace memtune
