// Replays a search over recorded spaces, many seeds each, and prints a Markdown table of how close it comes.
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/program_options.hpp>
#include <cmath>
#include <ctime>
#include <iostream>

#include "base/names.h"
#include "base/text.h"
#include "formats/recording.h"
#include "measure/simulated_screening.h"
#include "tuning/policy.h"
#include "tuning/search_run.h"

namespace memtune {
namespace {

struct Options {
  std::vector<std::string> paths;
  std::string strategy = "guided";
  std::vector<int> budgets{50, 100, 200, 400};
  int seeds = 100;
  int first_seed = 0;
  int batch = OrderedScreening::usual_batch_size;
  int cores = 0;
  bool hints = false;
  int finalists = 1;
  double noise = 0;
  bool stops_by_itself = false;
};

struct Run {
  struct Measurement {
    double seen_us;  // with the noise
    double score;    // the optimum over the recorded time; 0 for a failure
  };
  std::vector<Measurement> measurements;
  double cpu_s = 0;

  // The best score among the finalists, which are those that looked fastest.
  double score_at(std::size_t evaluations, std::size_t finalists) const {
    const auto made = std::span(measurements).first(std::min(evaluations, measurements.size()));
    std::vector<Measurement> leaders(std::min(finalists, made.size()));
    std::ranges::partial_sort_copy(made, leaders, {}, &Measurement::seen_us, &Measurement::seen_us);
    return std::ranges::max(leaders, {}, &Measurement::score).score;
  }
};

Run replay_once(const Recording& recording, double optimum_us, const Options& options, const SearchSetup& setup) {
  SearchPlan plan{.strategy = parse_name<StrategyKind>(options.strategy, "strategy")};
  if (!options.stops_by_itself) plan.budget.evaluations = std::ranges::max(options.budgets);
  Random random(~setup.seed);
  std::normal_distribution<double> normal;
  const auto answer = [&](const Config& config) {
    Trial trial = recording.trial_of(config);
    trial.time_us *= std::exp(options.noise * normal(random));
    return trial;
  };
  OrderedScreening in_batches(
      [&](std::span<const Config> configs, const TrialSink& sink) {
        for (const Config& config : configs) sink(answer(config));
      },
      options.batch);
  // The recordings hold no compile times. These are drawn, and nine in ten lie between 0.07 and 0.54 s.
  SimulatedScreening out_of_order(
      [&](const Config& config) {
        Trial trial = answer(config);
        trial.compile_s = 0.2 * std::exp(0.6 * normal(random));
        return trial;
      },
      options.cores);
  Screening& screening = options.cores > 0 ? static_cast<Screening&>(out_of_order) : in_batches;
  const std::clock_t start = std::clock();
  const SearchRun search = run_search(recording.variants, plan, setup, screening);
  Run run{.cpu_s = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC};
  for (const Trial& trial : search.trials) {
    const double score = trial.is_ok() ? optimum_us / recording.trial_of(trial.config).time_us : 0;
    run.measurements.push_back({trial.is_ok() ? trial.time_us : HUGE_VAL, score});
  }
  return run;
}

// A column of the table is the mean over the seeds of one figure of a run.
struct Column {
  std::string title;
  int decimals;
  std::function<double(const Run&)> figure;
};

std::vector<Column> columns_for(const Options& options) {
  const auto score_at = [&](std::size_t evaluations) {
    return [evaluations, &options](const Run& run) { return run.score_at(evaluations, options.finalists); };
  };
  std::vector<Column> columns;
  if (options.stops_by_itself) {
    const auto at_end = score_at(SIZE_MAX);
    columns = {{"evaluations", 0, [](const Run& run) { return static_cast<double>(run.measurements.size()); }},
               {"optimum / best", 4, at_end},
               {"share within 1%", 2, [at_end](const Run& run) { return at_end(run) * 1.01 >= 1 ? 1.0 : 0.0; }}};
  } else {
    for (const int budget : options.budgets) columns.push_back({fmt::format("at {}", budget), 4, score_at(budget)});
  }
  columns.push_back({"CPU ms", 0, [](const Run& run) { return run.cpu_s * 1000; }});
  return columns;
}

std::vector<Path> recordings_in(const std::vector<std::string>& paths) {
  std::vector<Path> files;
  for (const std::string& path : paths) {
    if (!std::filesystem::is_directory(path)) {
      files.emplace_back(path);
      continue;
    }
    const std::size_t before = files.size();
    for (const auto& entry : std::filesystem::directory_iterator(path)) {
      if (entry.path().extension() == ".csv") files.push_back(entry.path());
    }
    if (files.size() == before) throw input_error("{}: the folder holds no .csv file", path);
  }
  std::ranges::sort(files);
  return files;
}

// What a tuning takes from a result of the same kernel on another GPU.
std::vector<Variant> hints_for(const Path& file, const Recording& recording, std::span<const Path> files) {
  const auto kernel_of = [](const Path& path) {
    const std::string stem = path.stem().string();
    return stem.substr(0, stem.rfind('_'));
  };
  std::vector<Variant> starts;
  for (const Path& other_file : files) {
    if (other_file == file || kernel_of(other_file) != kernel_of(file)) continue;
    const Recording other = read_recording(other_file);
    std::vector<Trial> trials;
    for (const auto& [variant, row] : other.rows) trials.push_back(other.trial_of(variant));
    std::vector<Trial> leaders = ranked(trials);
    leaders.resize(std::min(leaders.size(), tuning_policy.warm_starts.most_from_one_result));
    for (const Trial& leader : leaders) {
      if (const auto variant = recording.variants.find(leader.config)) starts.push_back(*variant);
    }
  }
  return starts;
}

void print_table(const Options& options) {
  const std::vector<Path> files = recordings_in(options.paths);
  const std::vector<Column> columns = columns_for(options);
  fmt::print("Replay of recorded times: {} search, {} seeds, {}, {:g}% noise{}.\n\n| space | variants |",
             options.strategy, options.seeds,
             options.cores > 0 ? fmt::format("out of order on {} cores", options.cores)
                               : fmt::format("batches of {}", options.batch),
             options.noise * 100, options.hints ? ", with hints" : "");
  for (const Column& column : columns) fmt::print(" {} |", column.title);
  fmt::print("\n|{}|\n", fmt::join(std::vector<std::string>(columns.size() + 2, "---"), "|"));
  const auto print_row = [&](const std::string& name, const std::string& size, const std::vector<double>& figures) {
    fmt::print("| {} | {} |", name, size);
    for (std::size_t i = 0; i < columns.size(); ++i) fmt::print(" {:.{}f} |", figures[i], columns[i].decimals);
    fmt::print("\n");
  };

  std::vector<double> overall(columns.size());
  for (const Path& file : files) {
    const Recording recording = read_recording(file);
    const double optimum_us = recording.best_time_us();
    if (optimum_us == 0) throw input_error("{}: no variant succeeded, so there is no optimum", file.string());
    const std::vector<Variant> starts = options.hints ? hints_for(file, recording, files) : std::vector<Variant>();
    std::vector<double> means(columns.size());
    for (int i = 0; i < options.seeds; ++i) {
      const Run run = replay_once(recording, optimum_us, options,
                                  {static_cast<std::uint64_t>(std::int64_t{options.first_seed} + i), starts});
      for (std::size_t c = 0; c < columns.size(); ++c) means[c] += columns[c].figure(run) / options.seeds;
    }
    print_row(file.stem().string(), with_commas(recording.rows.size()), means);
    for (std::size_t c = 0; c < columns.size(); ++c) overall[c] += means[c] / static_cast<double>(files.size());
  }
  print_row("**mean**", "", overall);
}

// Nothing if help was asked for.
std::optional<Options> read_options(int argc, char** argv) {
  namespace po = boost::program_options;
  Options options;
  po::options_description flags("usage: search_bench FOLDER_OR_CSV... [flags]");
  auto add = flags.add_options();
  add("help", "print this");
  add("path", po::value(&options.paths), "a recorded space, or a folder of them");
  add("strategy", po::value(&options.strategy), "guided (the default) or random");
  add("budgets", po::value(&options.budgets)->multitoken(), "evaluations at which to score (50 100 200 400)");
  add("seeds", po::value(&options.seeds), "searches of each space (100)");
  add("first-seed", po::value(&options.first_seed), "the seed of the first search (0)");
  add("batch", po::value(&options.batch), "variants asked for at a time (16)");
  add("cores", po::value(&options.cores),
      "simulate this many cores, so that outcomes come out of order (0: in batches)");
  add("hints", po::bool_switch(&options.hints),
      "start KERNEL_GPU.csv from the leaders of that kernel's other recordings");
  add("noise", po::value(&options.noise), "relative deviation added to the times, such as 0.02 (0)");
  add("finalists", po::value(&options.finalists), "leaders timed again, without noise, to pick the winner (1)");
  add("self-stopping", po::bool_switch(&options.stops_by_itself), "set no budget, and score where the search ends");
  po::variables_map given;
  po::store(po::command_line_parser(argc, argv)
                .options(flags)
                .positional(po::positional_options_description().add("path", -1))
                .run(),
            given);
  po::notify(given);
  if (given.contains("help")) {
    std::cout << flags;
    return std::nullopt;
  }
  if (options.paths.empty()) throw input_error("name a folder of recorded spaces; --help lists the flags");
  if (options.strategy != "guided" && options.strategy != "random")
    throw input_error("--strategy must be guided or random");
  if (std::min({options.seeds, options.batch, options.finalists, std::ranges::min(options.budgets)}) < 1) {
    throw input_error("--seeds, --batch, --finalists and --budgets must be at least 1");
  }
  if (options.cores < 0) throw input_error("--cores cannot be negative");
  if (options.stops_by_itself && options.strategy != "guided")
    throw input_error("only a guided search stops by itself");
  if (!(options.noise >= 0 && options.noise <= 1)) throw input_error("--noise must be from 0 to 1; 2% is 0.02");
  return options;
}

}  // namespace
}  // namespace memtune

int main(int argc, char** argv) {
  try {
    if (const auto options = memtune::read_options(argc, argv)) memtune::print_table(*options);
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "search_bench: " << error.what() << '\n';
    return static_cast<int>(memtune::ExitCode::bad_input);
  }
}
