// Automatic parameters on a GPU. MEMTUNE_TEST_SPACES may name other spaces to try them on, with colons between. Run it
// under `compute-sanitizer --target-processes all` too; MEMTUNE_TEST_MOST_BYTES then keeps the problems small.
#include <cstdlib>

#include "base/names.h"
#include "on_gpu.h"
#include "space/other_sizes.h"
#include "tuning/automatic_moves.h"

namespace memtune {
namespace {

std::vector<std::string> spaces_to_rewrite() {
  std::vector<std::string> paths;
  if (const char* named = std::getenv("MEMTUNE_TEST_SPACES")) {
    for (const std::string_view path : split(named, ':')) paths.emplace_back(path);
    return paths;
  }
  for (const char* folder : {"examples", "tools/bench/plain"}) {
    for (const auto& entry : std::filesystem::directory_iterator(project_path(folder))) {
      if (exists(entry.path() / "space.yaml")) paths.push_back(entry.path());
    }
  }
  for (const auto& entry : std::filesystem::directory_iterator(project_path("examples/arguments"))) {
    if (entry.path().extension() == ".yaml") paths.push_back(entry.path());
  }
  return paths;
}

bool is_too_large(const Workload& workload) {
  const char* limit = std::getenv("MEMTUNE_TEST_MOST_BYTES");
  return limit != nullptr && workload.bytes() > std::stoll(limit);
}

// The largest size is halved again and again, which keeps it round.
Problem round_problem(const Workload& home, const std::vector<Expression>& conditions) {
  const Bindings choices = choices_of(home.space(), home.problem());
  Problem problem = home.problem();
  while (!problem.empty() && is_too_large(home.at(problem))) {
    const auto size_of_entry = [&](const Bindings::Entry& entry) {
      return choices.find(entry.first) != nullptr ? 0 : to_integer(entry.second);
    };
    const Bindings::Entry largest = std::ranges::max(problem, {}, size_of_entry);
    if (size_of_entry(largest) < 128) break;
    const Problem halved = problem.with({{largest.first, size_of_entry(largest) / 128 * 64}});
    if (!all_hold(conditions, halved)) break;
    problem = halved;
  }
  return problem;
}

// Between them these have every transformation. Each keeps what the kernel allows of it.
std::vector<Config> every_transformation(const Config& written, std::span<const KernelProfile> kernels) {
  const std::vector<Automatic> wishes{
      {.regrid = {.threads = {4, 1, 1}}, .loads = LoadHint::read_only},
      {.regrid = {.threads = {8, 1, 1}, .packed = {4, 1, 1}}, .loads = LoadHint::no_allocate, .is_dependent = true},
      {.regrid = {.threads = {2, 2, 1}, .blocks = {1, 1, 2}, .packed = {1, 2, 1}, .band = {1, 2, 2}},
       .streams_stores = true},
      {.regrid = {.blocks = {2, 2, 1}, .persistent = 1, .carve_out = 50},
       .loads = LoadHint::streaming,
       .resident_blocks = 2},
      {.regrid = {.threads = {2, 1, 1}, .blocks = {2, 1, 1}}, .registers = 40},
      {.is_dependent = true, .registers = 48}};
  std::vector<Config> configs;
  for (const Automatic& wish : wishes) {
    Config config = written;
    for (std::size_t i = 0; i < kernels.size(); ++i) {
      // Its parameters are taken one by one, as far as they apply.
      Config kept;
      for (const auto& [name, value] : with_automatic({}, 0, wish)) {
        if (completed(kernels[i], automatic_of(kept.with({{name, value}}), 0))) kept.set(name, value);
      }
      if (!kept.empty()) config = with_automatic(config, i, completed(kernels[i], automatic_of(kept, 0)).value());
    }
    if (has_automatic(config) && std::ranges::count(configs, config) == 0) configs.push_back(config);
  }
  return configs;
}

struct RewriteCase {
  Workload workload;
  Config written;
  std::vector<Config> configs;
  bool has_atomics = false;
};

void compare_answers(GpuMeasurer& measurer, const RewriteCase& rewritten) {
  const Workload& home = rewritten.workload;
  const Config& written = rewritten.written;
  if (rewritten.configs.empty()) return fmt::print("{}: no automatic parameter applies\n", home.space().name);
  // The two ragged problems with the most data at which the block is the same, and the round one.
  const std::vector<Expression> conditions = validity_conditions(home, written.with({{"auto.registers", 64}}));
  std::vector<Problem> problems = other_sizes(home, conditions);
  std::erase_if(problems, [&](const Problem& problem) { return is_too_large(home.at(problem)); });
  std::ranges::sort(problems, std::greater(), [&](const Problem& problem) { return home.at(problem).bytes(); });
  problems.resize(std::min<std::size_t>(problems.size(), 2));
  problems.push_back(round_problem(home, conditions));
  int compared = 0;
  for (const Problem& problem : problems) {
    const Workload workload = home.at(problem);
    INFO("at ", to_string(problem));
    measurer.begin(workload, CacheMode::warm);
    const AnswerDigest expected = measurer.digest_answer(written, nullptr).value();
    for (const Config& config : rewritten.configs) {
      INFO(to_string(config));
      AnswerDigest answer;
      const std::string error = error_of([&] { answer = measurer.digest_answer(config, &expected).value(); });
      CHECK(error == "no error");
      CHECK((rewritten.has_atomics ? !change_between(expected, answer) : answer.bits_hash == expected.bits_hash));
      ++compared;
    }
  }
  fmt::print("{}: {} answers compared, at {} sizes\n", home.space().name, compared, problems.size());
  std::fflush(stdout);
}

}  // namespace

TEST_CASE("automatic parameters give the bits of the kernel as written, at round and ragged sizes") {
  GpuMeasurer& measurer = gpu_measurer();
  CompilePool& pool = *measurer.pool();
  std::vector<RewriteCase> cases;
  for (const std::string& path : spaces_to_rewrite()) {
    const auto space = open_space(path);
    const Workload workload(space, make_problem(*space, {}), measurer.gpu());
    const RewriteCase& added = cases.emplace_back(RewriteCase{workload, workload.baseline().value(), {}});
    submit_variants(pool, workload, {&added.written, 1}, exact_compiler(*space));
    submit_reference(pool, workload);
  }
  for (RewriteCase& each : cases) {
    const std::vector<KernelProfile> kernels = profile_kernels(pool, each.workload, each.written);
    each.configs = every_transformation(each.written, kernels);
    each.has_atomics =
        std::ranges::any_of(kernels, [](const KernelProfile& kernel) { return kernel.survey.has_atomics; });
    submit_variants(pool, each.workload, each.configs, exact_compiler(each.workload.space()));
  }
  for (const RewriteCase& each : cases) {
    INFO(each.workload.space().name);
    CHECK_NOTHROW(compare_answers(measurer, each));
  }
}

TEST_CASE("a plain kernel is stored with automatic parameters, beside its best variant as written") {
  const Result result = tune_on_gpu(project_path("tools/bench/plain/grey")).tuning.result;
  REQUIRE_MESSAGE(result.automatic, result.automatic_search->why_none);
  CHECK(result.automatic_search->rejected == 0);
  CHECK(result.automatic->valid_at_other_sizes);
  CHECK(!has_automatic(result.best.config));
}

}  // namespace memtune
