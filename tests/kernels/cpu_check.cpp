#include "kernels/cpu_check.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <set>

#include "base/error.h"
#include "base/text.h"
#include "formats/catalog.h"
#include "kernels/cpu_library.h"
#include "kernels/fenced_memory.h"
#include "kernels/host_buffers.h"
#include "space/fallback.h"
#include "space/problem.h"

// The sanitizer does not know of the fibers' stacks, and its leak check needs ptrace, which containers often forbid.
extern "C" const char* __asan_default_options() {
  return "detect_leaks=0:detect_stack_use_after_return=0:malloc_context_size=0:quarantine_size_mb=16:print_legend=0";
}

namespace memtune {
namespace {

using cpu_grid::Order;
using Contents = std::vector<std::vector<unsigned char>>;  // for each buffer

constexpr int candidates_per_draw = 24;
constexpr unsigned seconds_per_call = 120;

struct CpuCall {
  std::string label;
  Call call;
  std::vector<std::size_t> kernels;
};

struct ProblemCalls {
  Workload workload;
  CpuCall reference;
  std::vector<CpuCall> variants;
};

bool can_launch(const Workload& workload, const Config& config) {
  return workload.allows(config) && !exceeded_limit(workload.call(workload.space().kernel, config), workload.gpu());
}

class VariantSample {
 public:
  std::vector<Config> configs;

  void add(const Config& config) {
    if (std::ranges::count(configs, config) == 0) configs.push_back(config);
    covered_.insert(config.begin(), config.end());
  }

  // Adds the one of several random variants that has most values not yet seen. Returns whether there was any.
  bool draw(const VariantSet& variants, std::span<const Workload> runnable) {
    std::optional<Config> best;
    std::ptrdiff_t most = -1;
    for (int i = 0; i < candidates_per_draw && !variants.empty(); ++i) {
      const Config config = variants.config_of(variants.sample(random_).value());
      const auto unseen = std::ranges::count_if(config, [&](const auto& entry) { return !covered_.contains(entry); }) -
                          std::ranges::count(configs, config) + 1;
      if (unseen <= most) continue;
      if (std::ranges::none_of(runnable, [&](const Workload& at) { return can_launch(at, config); })) continue;
      best = config;
      most = unseen;
    }
    if (best) add(*best);
    return best.has_value();
  }

 private:
  Random random_{std::uint64_t(number_from_environment("MEMTUNE_TEST_SEED", 1))};
  std::set<Bindings::Entry> covered_;
};

bool offers(const Workload& workload, const Config& pinned) {
  return std::ranges::all_of(workload.axes(), [&](const Axis& axis) {
    const Value* const wanted = pinned.find(axis.name);
    return !wanted || std::ranges::count(axis.values, *wanted) > 0;
  });
}

// The first workloads are those of `check.problems`.
std::vector<Config> sample_variants(const CpuCheck& check, const std::vector<Workload>& workloads) {
  const auto runnable = std::span(workloads).first(check.problems.size());
  VariantSample sample;
  std::vector<VariantSet> sets;
  for (const Workload& workload : workloads) {
    const std::optional<Config> baseline = workload.baseline();
    if (!baseline || !can_launch(workload, *baseline)) {
      throw job_error("the baseline cannot run at {}", to_string(workload.problem()));
    }
    sample.add(*baseline);
    for (const Config& fallback : fallbacks_of(workload)) sample.add(fallback);
    sets.push_back(workload.variants());
  }
  for (const Config& pinned : check.including) {
    const auto supplies = [&](const Workload& at) {
      return offers(at, pinned) && sample.draw(at.variants(pinned), runnable);
    };
    if (std::ranges::none_of(workloads, supplies)) throw job_error("no variant has {}", to_string(pinned));
  }
  const int draws = number_from_environment("MEMTUNE_TEST_VARIANTS", check.variants);
  for (int i = 0; i < draws; ++i) sample.draw(sets[sets.size() - 1 - i % sets.size()], runnable);
  // --set can pin what is not worth trying, so that must be right too. Each method takes its turn.
  const int slow_draws = number_from_environment("MEMTUNE_TEST_SLOW_VARIANTS", check.variants / 3);
  for (int i = 0; i < slow_draws && !workloads[0].space().speed_rules().empty(); ++i) {
    const Workload& workload = workloads[i % workloads.size()];
    const Axis method = workload.axes()[0];
    const std::size_t turn = (i + i / workloads.size()) % method.values.size();
    sample.draw(workload.valid_variants({{method.name, method.values[method.values.size() - 1 - turn]}}), runnable);
  }
  return sample.configs;
}

cpu_grid::Index grid_index(const Extent& extent) {
  return {unsigned(extent[0]), unsigned(extent[1]), unsigned(extent[2])};
}

void run_launch(const Launch& launch, const cpu_grid::Kernel& kernel, std::span<const FencedMemory> memory,
                Order order) {
  std::vector<unsigned long long> operands;
  for (const Operand& operand : launch.operands) {
    if (kernel.operand_sizes[operands.size()] != operand.size) {
      throw job_error("'{}' does not match the kernel's parameter", operand.name);
    }
    operands.push_back(operand.buffer < 0 ? operand.bits
                                          : reinterpret_cast<std::uintptr_t>(memory[operand.buffer].bytes().data()));
  }
  if (kernel.operand_sizes[operands.size()] != 0) throw job_error("the kernel has more parameters than arguments");
  cpu_grid::launch(kernel, operands.data(), grid_index(launch.grid), grid_index(launch.block), launch.shared_bytes,
                   order);
}

// Returns the outputs. What is not an input starts as `poison`.
Contents run_call(const CpuLibrary& library, const std::vector<Buffer>& buffers, const CpuCall& job,
                  const Contents& inputs, Order order, unsigned char poison) {
  // The log keeps only the latest call, which is the one that a sanitizer's report is about.
  if (ftruncate(STDERR_FILENO, 0) != 0 || lseek(STDERR_FILENO, 0, SEEK_SET) != 0)
    throw job_error("cannot clear the log");
  fmt::print(stderr, "{}, in {} order:\n", job.label, order == Order::forward ? "forward" : "reverse");
  alarm(seconds_per_call);

  std::vector<FencedMemory> memory;
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const bool is_scratch = buffers[i].role == Role::scratch;
    memory.emplace_back(is_scratch ? job.call.scratch_bytes[i] : buffers[i].bytes_with_padding(),
                        job.call.alignments[i], poison);
    std::copy(inputs[i].begin(), inputs[i].end(), memory[i].bytes().data());
  }
  auto kernel = job.kernels.begin();
  for (const Launch& launch : job.call.launches) {
    if (launch.zeroes < 0) {
      run_launch(launch, library.at(*kernel++), memory, order);
    } else {
      std::memset(memory[launch.zeroes].bytes().data(), 0, memory[launch.zeroes].bytes().size());
    }
  }

  Contents outputs(buffers.size());
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const Buffer& buffer = buffers[i];
    const std::span<const unsigned char> bytes = memory[i].bytes();
    if (!memory[i].front_is_intact()) throw job_error("a write before the start of '{}'", buffer.name);
    if (buffer.role == Role::in && std::memcmp(bytes.data(), inputs[i].data(), bytes.size()) != 0) {
      throw job_error("the input '{}' was changed", buffer.name);
    }
    if (!is_output(buffer.role)) continue;
    if (!padding_is_unchanged(buffer, bytes, buffer.role == Role::out ? poison : inputs[i].back())) {
      throw job_error("the padding of '{}' was changed", buffer.name);
    }
    outputs[i].assign(bytes.data(), bytes.data() + bytes.size());
  }
  return outputs;
}

void check_problem(const CpuLibrary& library, const ProblemCalls& problem, TestData data) {
  const std::vector<Buffer>& buffers = problem.workload.buffers();
  Contents inputs(buffers.size());
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    if (is_input(buffers[i].role)) inputs[i] = input_bytes(buffers[i], data);
  }
  const auto compare = [&](const Contents& actual, const Contents& expected, bool exactly) {
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      Buffer buffer = buffers[i];
      if (!is_output(buffer.role)) continue;
      if (exactly) buffer.tolerance.reset();
      if (const auto wrong = first_wrong_element(buffer, actual[i], expected[i], data)) {
        throw job_error("{} as in {}", *wrong, exactly ? "the other order" : "the reference");
      }
    }
  };
  // Each run has its own poison, so that an element which is never written cannot match.
  const Contents expected = run_call(library, buffers, problem.reference, inputs, Order::forward, 0x7e);
  for (const CpuCall& variant : problem.variants) {
    const Contents forward = run_call(library, buffers, variant, inputs, Order::forward, 0xff);
    compare(forward, expected, false);
    if (data == TestData::random)
      compare(run_call(library, buffers, variant, inputs, Order::reverse, 0x7b), forward, true);
  }
}

// A sanitizer ends the process that it reports on, so `work` gets one of its own. Returns its log if it fails.
std::string fault_in_child(const Path& log_path, const std::function<void()>& work) {
  const Descriptor log = create_file(log_path);
  const pid_t child = fork();
  if (child == 0) {
    dup2(log.get(), STDERR_FILENO);
    for (const int signal : {SIGABRT, SIGFPE, SIGILL, SIGSEGV}) std::signal(signal, SIG_DFL);  // doctest's handlers
    try {
      work();
    } catch (const std::exception& error) {
      cpu_grid::fail(error.what());
    }
    _exit(0);
  }
  int status = 0;
  if (child < 0 || waitpid(child, &status, 0) != child) throw job_error("cannot run a child process");
  if (status == 0) return "";
  return read_file(log_path).substr(0, 2000) + (WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "");
}

void add_calls(const CpuCheck& check, CpuLibrary& library, std::vector<ProblemCalls>& problems) {
  std::vector<Workload> workloads;
  const auto space = open_space(check.space);
  for (const auto* list : {&check.problems, &check.tuned_at}) {
    for (const Bindings& given : *list)
      workloads.emplace_back(space, make_problem(*space, check.form.with(given)), nominal_gpu());
  }
  const std::vector<Config> configs = sample_variants(check, workloads);
  for (const Workload& workload : std::span(workloads).first(check.problems.size())) {
    const auto call_of = [&](const Program& program, const Config& config, const std::string& name) {
      return CpuCall{name + " at " + to_string(workload.problem()), workload.call(program, config),
                     library.add(workload.build(program, config))};
    };
    const Space& own = workload.space();
    problems.push_back({workload, call_of(own.reference.value(), *workload.baseline(), "the reference")});
    for (const Config& config : configs) {
      if (can_launch(workload, config))
        problems.back().variants.push_back(call_of(own.kernel, config, to_string(config)));
    }
  }
}

}  // namespace

int number_from_environment(const char* name, int otherwise) {
  const char* const text = std::getenv(name);
  if (!text) return otherwise;
  if (const auto number = parse_number<int>(text)) return *number;
  throw input_error("{} must be a whole number, not '{}'", name, excerpt(text));
}

std::string first_fault(const CpuCheck& check) { return first_fault_among({check}); }

std::string first_fault_among(const std::vector<CpuCheck>& checks) {
  CpuLibrary library;
  std::vector<ProblemCalls> problems;
  for (const CpuCheck& check : checks) add_calls(check, library, problems);

  const TempFolder folder;
  return fault_in_child(folder / "run.log", [&] {
    library.compile_and_load(folder.path());
    for (const ProblemCalls& problem : problems) {
      check_problem(library, problem, TestData::random);
      const auto can_hide_a_term = [](const Buffer& buffer) { return buffer.tolerance && buffer.exact_on_integers; };
      if (std::ranges::any_of(problem.workload.buffers(), can_hide_a_term)) {
        check_problem(library, problem, TestData::small_integers);
      }
    }
  });
}

}  // namespace memtune
