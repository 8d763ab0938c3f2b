#include "capture/capture.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "capture/buffer_layout.h"
#include "capture/captured_problem.h"
#include "capture/kernel_build.h"
#include "capture/stricter_checks.h"
#include "formats/catalog.h"
#include "formats/space_reader.h"
#include "injected/kernel_names.h"
#include "measure/footprints.h"

namespace memtune {
namespace {

// A shape with less of the kernel's threads than this is not worth its data.
constexpr double least_share_of_threads = 0.02;
// An answer that follows a clock can equal the program's by chance, but not this many times.
constexpr int replays_with_clock = 8;

// The replay went otherwise than the program's launch, which another layout of its buffers may mend.
struct ReplayFailure {
  std::string what;
  bool is_stray = false;
  bool has_crashed = false;
};

void require_passed(const Trial& replay) {
  if (!replay.is_ok()) throw ReplayFailure{.what = replay.detail, .has_crashed = replay.outcome == Outcome::crashed};
}

class Capturer {
 public:
  Capturer(const CaptureRequest& request, const ProgramRecord& record, CompilePool& pool, Replayer& replayer)
      : request_(request),
        record_(record),
        pool_(pool),
        replayer_(replayer),
        gpu_(replayer.gpu()),
        trial_folder_(request.work_folder / "trial"),
        made_folder_(request.work_folder / "made") {}

  Capture run() {
    const std::vector<const RecordedLaunch*> launches = typical_launches(record_);
    kernel_ = compile_captured_kernel(request_.settings, record_, launches[0]->shape, pool_, gpu_, request_.work_folder,
                                      notes_);
    keep(reproduce(*launches[0]));
    for (const RecordedLaunch* launch : std::span(launches).subspan(1)) {
      if (launch->shape.threads_in_all() >= least_share_of_threads * launches[0]->shape.threads_in_all())
        add_further(*launch);
    }
    return finish();
  }

 private:
  LaunchPlan plan_for(std::span<const CapturedCall> calls, const SizeRelations& sizes) const {
    return plan_launch(kernel_, calls, sizes, gpu_, grid_follows_block_);
  }

  // A space of that call alone. Its data is written only afterwards, which spares opening it the hashing of that.
  Workload trial_workload(const CapturedCall& call, LaunchPlan& plan) const {
    const SizeRelations sizes(kernel_, {&call, 1}, record_.shapes);
    plan = plan_for({&call, 1}, sizes);
    const CapturedSpace space =
        captured_space({request_.origin.name, "", trial_folder_}, kernel_, {&call, 1}, sizes, plan);
    remove_all(trial_folder_);
    write_new_file(trial_folder_ / "space.yaml", space.text);
    Workload workload(open_space(trial_folder_.string()), space.problems[0], gpu_);
    write_buffer_files(call, trial_folder_ / space.data_folders[0]);
    return workload;
  }

  // For each of the call's buffers; none if they cannot be known.
  std::vector<Footprint> footprints_of(const CapturedCall& call) {
    LaunchPlan plan;
    const Workload workload = trial_workload(call, plan);
    std::vector<Config> configs{plan.baseline()};
    if (calls_.empty()) std::ranges::copy(plan.probes(), std::back_inserter(configs));
    // Others may be waiting for the GPU, so all that will be needed is compiled before it is taken.
    const std::vector<PendingVariant> builds =
        submit_variants(pool_, workload, configs, exact_compiler(workload.space()));
    const BuiltVariant baseline = collect(pool_, workload, builds[0], CacheMode::warm);
    if (baseline.failure) throw job_error("the program's launch cannot be repeated: {}", baseline.failure->detail);
    replayer_.prepare(baseline.runnable);
    for (const PendingVariant& build : builds) {
      if (!build.failure) build.compiled.wait();
    }
    WatchReport report;
    try {
      report = replayer_.observe(workload, baseline.runnable);
    } catch (const Error& error) {
      if (error.code() == ExitCode::no_gpu) throw;
      return {};  // The replay still shows whether it is right.
    }
    if (report.stray_access) throw ReplayFailure{"it " + *report.stray_access, true};
    std::vector<Footprint> footprints;
    if (!are_all_accesses_seen(baseline.runnable)) return footprints;
    for (const CapturedBuffer& buffer : call.buffers)
      footprints.push_back(report.footprints.at(std::ranges::find(workload.buffers(), buffer.name, &Buffer::name) -
                                                workload.buffers().begin()));
    return footprints;
  }

  // Gives the trials of the probes, which are tried for the first call only.
  std::vector<Trial> replay(const CapturedCall& call, LaunchPlan& plan) {
    const Workload workload = trial_workload(call, plan);
    std::vector<Config> configs{plan.baseline()};
    if (calls_.empty()) std::ranges::copy(plan.probes(), std::back_inserter(configs));
    std::vector<Trial> trials = replayer_.verify(workload, configs);
    require_passed(trials[0]);
    plan.narrow(trials);
    return trials;
  }

  Trial replay_baseline(const CapturedCall& call) {
    LaunchPlan plan;
    const Workload workload = trial_workload(call, plan);
    return replayer_.verify(workload, std::vector{plan.baseline()})[0];
  }

  void replay_and_probe(const CapturedCall& call) {
    if (calls_.empty()) grid_follows_block_ = true;
    LaunchPlan plan;
    std::vector<Trial> trials = replay(call, plan);
    if (!calls_.empty()) return;
    probed_ = std::move(trials);
    if (!plan.may_want_fixed_grid()) return;
    grid_follows_block_ = false;
    trials = replay(call, plan);
    const auto is_free_block = [](const PlannedParameter& each) { return each.shapes_block && each.values.size() > 1; };
    grid_follows_block_ = std::ranges::none_of(plan.parameters, is_free_block);
    if (!grid_follows_block_) probed_ = std::move(trials);
  }

  // Where atomics hand out the places in an output, no two runs fill it in one order. As few outputs as will do are
  // then compared by their values alone. Returns whether that reproduces the launch.
  bool loosen_order(CapturedCall& call) {
    // A few elements are more likely different results than one list.
    constexpr std::int64_t least_listed = 32;
    std::vector<CapturedBuffer*> lists;
    for (CapturedBuffer& buffer : call.buffers) {
      buffer.is_unordered =
          buffer.has_answer && buffer.kind == CapturedBuffer::Kind::plain && buffer.count() >= least_listed;
      if (buffer.is_unordered) lists.push_back(&buffer);
    }
    const auto passes = [&] { return replay_baseline(call).is_ok(); };
    if (lists.empty() || !passes()) return false;
    for (CapturedBuffer* list : lists) {
      const bool is_last = std::ranges::count(lists, true, &CapturedBuffer::is_unordered) == 1;
      list->is_unordered = false;
      list->is_unordered = is_last || !passes();
      if (list->is_unordered)
        call.notes.push_back(fmt::format(
            "atomics decide the order of '{}', so only its values are compared; a 'checker' can judge their places",
            list->name));
    }
    return true;
  }

  // A check must be able to fail: a variant that does nothing may not pass it.
  void require_effect(const CapturedCall& call) const {
    const auto shows_effect = [](const CapturedBuffer& each) {
      return each.has_answer && (each.is_changed || !each.is_read);
    };
    if (std::ranges::any_of(call.buffers, shows_effect)) return;
    throw job_error(
        "launch {} of {} changes nothing in the buffers that it is passed, so no variant could be verified{}",
        call.launch->number, plain_name_of(kernel_.entry),
        record_.launches.size() > 1 ? "; choose another with --launch" : "");
  }

  Error failure_of(const RecordedLaunch& launch, const ReplayFailure& mismatch) const {
    const bool holds_addresses = std::ranges::any_of(launch.regions, &RecordedMemory::holds_addresses);
    const char* cause =
        holds_addresses ? "Its buffers hold pointers to other memory, which cannot be captured unless they are a plain "
                          "array of pointers"
        : mismatch.is_stray
            ? "The kernel goes far outside the memory that it is passed; run the program under compute-sanitizer"
        : mismatch.has_crashed && kernel_.has_unbounded_stack
            ? "Its calls have no fixed depth, and probably need more than CUDA's default stack, which is all that "
              "memtune gives a kernel"
        : kernel_.code.reads_clock() ? "The kernel reads a clock, so no two runs agree"
        : kernel_.code.has_atomics()
            ? "The order of its atomics may decide the answer; write a space with 'order: any' or a "
              "'checker' (memtune init)"
            : "The program may have been built with other flags (give -D or --option=--use_fast_math), or "
              "the kernel has a race";
    return job_error(
        "nothing was written, since the replay of launch {} of {} does not give the program's answer: {}. {}",
        launch.number, plain_name_of(kernel_.entry), mismatch.what, cause);
  }

  // The strictest first.
  std::vector<CapturedCall> stricter_forms(const CapturedCall& call) const {
    const std::optional<CapturedCall> poisoned = with_poisoned_outputs(call);
    std::vector<CapturedCall> forms;
    if (auto varied = request_.keeps_data ? std::nullopt : with_varied_inputs(poisoned.value_or(call)))
      forms.push_back(std::move(*varied));
    if (poisoned) forms.push_back(*poisoned);
    return forms;
  }

  // Other data may lead a kernel astray, leave it nothing to do, or show a race in it. The user should hear of that.
  bool passes_as_judge(CapturedCall& form, std::vector<std::string>& notes) {
    std::vector<std::string> varied;
    for (const CapturedBuffer& buffer : form.buffers) {
      if (!buffer.random_range.empty()) varied.push_back(buffer.name);
    }
    std::optional<std::string> failure;
    try {
      if (!varied.empty()) footprints_of(form);
      replay_and_probe(form);
    } catch (const ReplayFailure& mismatch) {
      failure = mismatch.what;
    } catch (const Error& error) {
      if (error.code() == ExitCode::no_gpu) throw;
      failure = error.what();
    }
    if (varied.empty()) return !failure;
    notes.push_back(
        failure ? fmt::format("random values in '{}' were tried and failed: {}", fmt::join(varied, "' and '"),
                              excerpt(*failure, 300))
                : fmt::format("the program has nearly all one value in '{}', on which a wrong variant could pass, so "
                              "the space has random values there; --keep-data keeps the program's",
                              fmt::join(varied, "' and '")));
    return !failure;
  }

  // Requires the program's answer of the baseline, and gives the strictest form of the call that the baseline passes.
  CapturedCall checked(CapturedCall call) {
    // The probes are for the form that is kept.
    const bool is_strictest = stricter_forms(call).empty();
    const auto require_answer = [&] {
      if (is_strictest) return replay_and_probe(call);
      require_passed(replay_baseline(call));
    };
    try {
      require_answer();
    } catch (const ReplayFailure&) {
      if (!kernel_.code.has_atomics() || !loosen_order(call)) throw;
      require_answer();
    }
    for (int replays = 1; kernel_.code.reads_clock() && replays < replays_with_clock; ++replays)
      require_passed(replay_baseline(call));
    if (kernel_.code.reads_clock())
      call.notes.emplace_back(
          "the kernel reads a clock; if its answer follows that, tuning will find no correct variant");
    if (is_strictest) return call;
    for (CapturedCall& form : stricter_forms(call)) {
      if (!passes_as_judge(form, call.notes)) continue;
      form.notes = call.notes;
      return std::move(form);
    }
    // A buffer that is not poisoned shows only what the launch changed in it.
    for (CapturedBuffer& buffer : call.buffers) buffer.is_read = buffer.is_read || buffer.role == Role::inout;
    require_effect(call);
    replay_and_probe(call);
    return call;
  }

  // Its data is then in the trial's folder.
  CapturedCall reproduce(const RecordedLaunch& launch) {
    std::optional<ReplayFailure> last;
    bool shares_allocations = false;
    for (const Layout layout : {Layout::split, Layout::whole, Layout::padded}) {
      if (layout == Layout::whole ? !shares_allocations : layout == Layout::padded && !last->is_stray) continue;
      CapturedCall call = decode_parameters(kernel_, launch);
      lay_out_buffers(call, kernel_, layout);
      if (layout == Layout::split) shares_allocations = differs_from_split(call);
      if (std::ranges::count(call.buffers, Role::inout, &CapturedBuffer::role) == 0) require_effect(call);
      try {
        settle_buffers(call, footprints_of(call), SizeRelations(kernel_, {&call, 1}));
        // A pointer that marks another's end gives an empty range once the two are parted.
        if (layout == Layout::split && shares_allocations &&
            std::ranges::none_of(call.buffers, &CapturedBuffer::has_answer))
          throw ReplayFailure{"it writes nothing"};
        require_effect(call);
        return checked(std::move(call));
      } catch (const ReplayFailure& mismatch) {
        last = layout == Layout::padded
                   ? ReplayFailure{fmt::format("{}; with zeros around its buffers, {}", last->what, mismatch.what),
                                   mismatch.is_stray}
                   : mismatch;
      }
    }
    throw failure_of(launch, *last);
  }

  void keep(CapturedCall call) {
    if (!calls_.empty() && !are_alike(calls_[0], call)) throw job_error("it differs in more than its sizes");
    const Path data = request_.work_folder / fmt::format("data-{}", calls_.size());
    rename(trial_folder_ / "data", data);
    if (const auto uniform = uniform_inputs(call); !uniform.empty())
      call.notes.push_back(
          fmt::format("the space has nearly all one value in '{}', so a variant that reads the wrong elements may "
                      "pass; capture the program on varied data if you can",
                      fmt::join(uniform, "' and '")));
    for (const std::string& note : call.notes) {
      if (std::ranges::count(notes_, note) == 0) notes_.push_back(note);
    }
    calls_.push_back(std::move(call));
  }

  void add_further(const RecordedLaunch& launch) {
    const LaunchShape& first = calls_[0].launch->shape;
    try {
      if (launch.shape.symbol != first.symbol)
        throw job_error("it is one of {}", kernel_name_of(launch.shape.symbol).entry);
      if (launch.shape.block != first.block || launch.shape.shared_bytes != first.shared_bytes)
        throw job_error("it has another block");
      keep(reproduce(launch));
    } catch (const Error& error) {
      if (error.code() == ExitCode::no_gpu) throw;
      notes_.push_back(fmt::format("launch {0} is left out, and --launch {0} captures it alone: {1}", launch.number,
                                   excerpt(error.what(), 200)));
    }
  }

  // The launches were replayed from spaces of their own, so the one that is kept must come to the same numbers.
  void check_final_space(const CapturedSpace& space, const LaunchPlan& plan) const {
    const auto parsed = std::make_shared<Space>(parse_space(parse_yaml(space.text, "space.yaml"), "space.yaml"));
    for (std::size_t i = 0; i < calls_.size(); ++i) {
      const Workload workload(parsed, space.problems[i], gpu_);
      const Launch launch = workload.call(parsed->kernel, plan.baseline()).launches.at(0);
      const LaunchShape& recorded = calls_[i].launch->shape;
      if (!workload.allows(plan.baseline()) || std::tie(launch.grid, launch.block, launch.shared_bytes) !=
                                                   std::tie(recorded.grid, recorded.block, recorded.shared_bytes))
        throw job_error("the space that was written does not give launch {}; please report this",
                        calls_[i].launch->number);
    }
  }

  Capture finish() {
    const SizeRelations sizes(kernel_, calls_, record_.shapes);
    LaunchPlan plan = plan_for(calls_, sizes);
    plan.narrow(probed_);
    const CapturedSpace space = captured_space(request_.origin, kernel_, calls_, sizes, plan);
    check_final_space(space, plan);
    Capture made{.entry = kernel_.entry, .problems = space.problems, .parameters = plan.parameters, .notes = notes_};
    write_new_file(made_folder_ / "space.yaml", space.text);
    for (std::size_t i = 0; i < calls_.size(); ++i) {
      const Path folder = made_folder_ / space.data_folders[i];
      create_directories(folder.parent_path());
      rename(request_.work_folder / fmt::format("data-{}", i), folder);
      for (const Path& file : entries_of(folder)) made.data_bytes += static_cast<std::int64_t>(file_size(file));
      made.launches.push_back(calls_[i].launch->number);
    }
    // The program's data may be large or private, so it is not committed by accident.
    write_new_file(made_folder_ / "data/.gitignore", "*\n");
    if (made.data_bytes == 0) remove_all(made_folder_ / "data");
    // The program itself may have made a file or a folder of that name. One beside it has the same way to the source.
    made.folder = request_.origin.folder;
    for (int number = 2; exists(symlink_status(made.folder)); ++number)
      made.folder = fmt::format("{}_{}", request_.origin.folder.string(), number);
    rename(made_folder_, made.folder);
    return made;
  }

  const CaptureRequest& request_;
  const ProgramRecord& record_;
  CompilePool& pool_;
  Replayer& replayer_;
  Gpu gpu_;
  Path trial_folder_;
  Path made_folder_;

  CapturedKernel kernel_;
  std::vector<CapturedCall> calls_;  // that have been reproduced
  std::vector<Trial> probed_;
  bool grid_follows_block_ = true;
  std::vector<std::string> notes_;
};

}  // namespace

Capture capture(const CaptureRequest& request, const ProgramRecord& record, CompilePool& pool, Replayer& replayer) {
  return Capturer(request, record, pool, replayer).run();
}

}  // namespace memtune
