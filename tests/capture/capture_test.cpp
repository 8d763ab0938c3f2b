#include "capture/capture.h"

#include <cstring>

#include "formats/array_file.h"
#include "mock_program.h"
#include "support/stand_in_gpu.h"

namespace memtune {
namespace {

// Says what it is told to. It reads each data file, as a GPU's worker would.
class ScriptedReplayer : public Replayer {
 public:
  const Gpu& gpu() override { return gpu_; }

  WatchReport observe(const Workload& workload, const Runnable& /*runnable*/) override {
    WatchReport report;
    for (const Buffer& buffer : workload.buffers()) {
      if (buffer.fill.kind == FillKind::file) initial_elements(buffer);
      report.footprints.push_back(touches(workload, buffer));
      if (report.footprints.back().end > buffer.bytes_with_padding())
        report.stray_access = "reads past the end of " + buffer.name;
    }
    return report;
  }

  std::vector<Trial> verify(const Workload& workload, std::span<const Config> configs) override {
    if (!accepts(workload)) return {{configs[0], Outcome::wrong}};
    if (needs_any_order && !workload.buffers()[0].is_unordered) return {{configs[0], Outcome::wrong}};
    std::vector<Trial> trials;
    for (const Config& config : configs)
      trials.push_back(
          {config, is_right(workload.call(workload.space().kernel, config).launches[0]) ? Outcome::ok : Outcome::wrong,
           0, "out[3] differs"});
    return trials;
  }

  std::function<Footprint(const Workload&, const Buffer&)> touches = [](const Workload& workload,
                                                                        const Buffer& buffer) {
    const std::int64_t bytes = workload.problem().find("n") != nullptr && !buffer.constant
                                   ? 4 * to_integer(workload.problem().at("n"))
                                   : buffer.bytes_with_padding();
    if (buffer.is_absent) return Footprint{};
    return is_among(buffer.name, "out opaque_0") ? Footprint{0, bytes, 0, bytes} : Footprint{bytes, 0, 0, bytes};
  };
  std::function<bool(const Launch&)> is_right = [](const Launch& /*launch*/) { return true; };
  std::function<bool(const Workload&)> accepts = [](const Workload& /*workload*/) { return true; };
  bool needs_any_order = false;

 private:
  Gpu gpu_ = nominal_gpu();
};

struct Session {
  TempFolder folder;
  ScriptedReplayer replayer;
  Json order{{"launch", 0}, {"shapes", 3}, {"most_bytes", 1 << 20}};
  bool keeps_data = false;
  Path source = project_path("tests/capture/programs/kernels.cu");

  Capture run(const std::string& kernel, const std::string& way) {
    static CompilePool pool(shared_cubin_cache());
    order.update({{"kernel", kernel}, {"variables", variable_symbols(Outline(read_file(source)))}});
    const WorkFolder work(folder / "work");
    const EndedProgram program = run_injected(mock_program(way), order, work.path());
    const ProgramRecord record = read_program_record(program.process_folders);
    if (record.launches.empty()) throw nothing_recorded(record, program, kernel, order.at("launch"));
    return capture({{"made", "", folder / "made"}, {source}, work.path(), keeps_data}, record, pool, replayer);
  }

  std::string text() const { return read_file(folder / "made/space.yaml"); }
  Workload workload(const Problem& problem = {}) const { return workload_of(folder / "made", problem); }
};

template <typename T>
T element(const std::string& bytes, std::size_t i) {
  T value{};
  std::memcpy(&value, &bytes.at(i * sizeof value), sizeof value);
  return value;
}

}  // namespace

TEST_CASE("capture writes a template's instantiation, a struct's fields, a variable, and the source's constants") {
  Session session;
  session.replayer.is_right = [](const Launch& launch) { return launch.block[0] <= 64; };
  session.run("blur", "blur");
  for (const char* part :
       {"entry: \"image::blur<float, per_thread>\"", "macros: [TILE]", "TILE: [16, 32, 64]", "128 does not give",
        "# RADIUS: [1]", "grid: \"ceil_div(n, TILE * per_thread)\"", "block: TILE\n",
        "{name: out, type: f32, role: out, count: n, expected:", "{name: bias, type: f32, role: in, count: 0}",
        "{name: range, type: float2, value: [0.1, -2]}", "- n == 1000"})
    CHECK_CONTAINS(session.text(), part);
  const Workload workload = session.workload();
  const Launch launch = workload.call(workload.space().kernel, workload.baseline().value()).launches.at(0);
  CHECK(launch.operands.at(1).size == 40);
  CHECK(launch.operands.at(2).fields.at(3).bits == 0xFF);  // of minus infinity
  CHECK(element<float>(expected_elements(workload.buffers().at(0)), 999) == 3);
  CHECK(workload.buffers().back().constant);
  CHECK(element<float>(initial_elements(workload.buffers().back()), 1) == 2);
}

TEST_CASE("tensors that share an allocation get their own extents") {
  Session session;
  const Capture made = session.run("shift", "pooled");
  CHECK(made.data_bytes == 8000);
  const Workload workload = session.workload();
  CHECK(element<int>(initial_elements(workload.buffers().at(1)), 0) == 128);
  CHECK(element<int>(expected_elements(workload.buffers().at(0)), 999) == 128 + 999 + 7);
  CHECK_CONTAINS(session.text(), "grid: \"ceil_div(n, threads)\"");
  CHECK_FALSE(exists(session.folder / "work"));
}

TEST_CASE("pointers whose accesses cross become views of one buffer, and reads outside get padding") {
  for (const std::int64_t first_read : {4 * 1099, -4}) {
    Session session;
    session.replayer.touches = [&](const Workload& /*workload*/, const Buffer& buffer) {
      const std::int64_t margin = (buffer.bytes_with_padding() - 20000) / 2;
      return margin < 0 || margin + first_read < 0 ? Footprint{.end = INT64_MAX}
                                                   : Footprint{8, 4, margin + first_read, margin + 4 * 1101};
    };
    const Capture made = session.run("shift", "overlapping");
    const Workload workload = session.workload();
    const Launch launch = workload.call(workload.space().kernel, workload.baseline().value()).launches.at(0);
    REQUIRE(workload.buffers().size() == 1);
    CHECK(launch.operands[1].bits % 256 == 4 * 1099 % 256);
    CHECK(element<int>(initial_elements(workload.buffers()[0]), launch.operands[1].bits / 4) == 1099);
    CHECK(element<int>(expected_elements(workload.buffers()[0]), launch.operands[0].bits / 4) == 1099 + 7);
    CHECK(made.notes.size() == (first_read < 0 ? 1 : 0));
  }
}

TEST_CASE("each weighty shape is one problem of the space, from a launch near its middle") {
  Session session;
  const Capture made = session.run("shift", "sizes");
  CHECK(made.launches == std::vector<std::int64_t>{8, 21});
  REQUIRE(made.problems.size() == 2);
  CHECK(to_string(made.problems[0]) == "n=1000 step=8");
  CHECK(element<int>(expected_elements(session.workload(made.problems[1]).buffers()[0]), 3999) == 4000);
  CHECK_FALSE(session.workload({{"n", 2000}}).baseline());
}

TEST_CASE("a struct that the source does not explain keeps its words, and a stale address in it is no buffer") {
  Session session;
  session.run("gather", "gather");
  for (const char* part :
       {"{name: opaque_0, type: u8, role: out, count: 128,", "{name: opaque_8, type: i32,", "- opaque_16 == 5\n",
        "shape: [2, 32], pointers: true", "shape: [10], texture: {flat: true}"})
    CHECK_CONTAINS(session.text(), part);
  CHECK(element<float>(initial_elements(session.workload().buffers().at(1)), 32) == 2);
}

TEST_CASE("a variable that the kernel changes is an output, and a list that atomics fill is compared in any order") {
  Session session;
  session.replayer.touches = [](const Workload& /*workload*/, const Buffer& buffer) {
    return buffer.constant ? Footprint{} : Footprint{0, 256, 0, 256};
  };
  session.replayer.needs_any_order = true;
  session.run("tally", "tally");
  const Workload workload = session.workload();
  const Buffer& total = workload.buffers().at(1);
  CHECK(workload.buffers()[0].is_unordered);
  CHECK((total.constant && total.role == Role::inout && !total.is_unordered));
  CHECK(std::pair(element<int>(initial_elements(total), 0), element<int>(expected_elements(total), 0)) ==
        std::pair(5, 69));
}

TEST_CASE("a header is held to an integer that nothing was seen to follow, unless the program varied it") {
  Session steady;
  steady.run("shift", "pooled");
  CHECK(steady.workload().baseline());
  CHECK_FALSE(steady.workload({{"step", 8}}).baseline());
  Session varied;
  varied.run("shift", "offsets");
  CHECK_CONTAINS(varied.text(), "{name: step, type: i32, value: 7}");
}

TEST_CASE("a buffer asks for no more alignment than its pointer had in any launch") {
  Session session;
  session.run("shift", "offsets");
  const Workload workload = session.workload();
  CHECK(workload.call(workload.space().kernel, workload.baseline().value()).alignments ==
        std::vector<std::int64_t>{32, 8});
}

TEST_CASE("a buffer that pointers share is as aligned as any of them always was") {
  Session session;
  session.replayer.accepts = [](const Workload& workload) { return workload.buffers().size() == 1; };
  session.replayer.touches = [](const Workload& /*workload*/, const Buffer& buffer) {
    return Footprint{4000, 4000, 0, buffer.bytes_with_padding()};
  };
  session.run("shift", "neighbours");
  CHECK(session.text().find("align") == std::string::npos);
}

TEST_CASE("the space's checks are as strict as the baseline can pass") {
  Session session;
  session.replayer.touches = [](const Workload& /*workload*/, const Buffer& buffer) {
    constexpr std::int64_t row = std::int64_t{4} * 64;
    return buffer.name == "out" ? Footprint{0, 62 * row, row, 63 * row} : Footprint{64 * row, 0, 0, 64 * row};
  };
  bool answer_was_required = false;
  bool takes_random_data = true;
  session.replayer.accepts = [&](const Workload& workload) {
    answer_was_required = answer_was_required || workload.buffers()[0].has_stated_answer();
    return takes_random_data || workload.buffers()[1].fill.kind == FillKind::file;
  };
  SUBCASE("an output that is written in part is poisoned, and equal sizes stay equal") {
    CHECK(session.run("smooth", "ramp").notes.empty());
    CHECK_CONTAINS(session.text(), "fill: {file: data/in.bin}");
    CHECK_CONTAINS(session.text(), "- rows == cols ");
  }
  SUBCASE("an input of one value is varied") {
    const Capture made = session.run("smooth", "flat");
    CHECK_CONTAINS(session.text(), "fill: {range: [-4, -2]}");
    CHECK_CONTAINS(made.notes.at(0), "--keep-data");
    CHECK(entries_of(made.folder).size() == 1);
  }
  for (bool* reason : {&session.keeps_data, &takes_random_data}) {
    SUBCASE(reason == &takes_random_data ? "unless the kernel fails on that" : "unless the user keeps it") {
      *reason = !*reason;
      const Capture made = session.run("smooth", "flat");
      CHECK_CONTAINS(made.notes.at(0), session.keeps_data ? "may pass" : "tried and failed");
      CHECK_CONTAINS(made.notes.back(), "may pass");
      CHECK_CONTAINS(session.text(), "fill: {file: data/in.bin}");
    }
  }
  CHECK(answer_was_required);
  CHECK(session.workload().buffers()[0].role == Role::out);
}

TEST_CASE("equal integers are varied where nothing else varies, and a folder that appears meanwhile is left alone") {
  Session session;
  session.folder.write("made/mine", "");
  const Capture made = session.run("shift", "zeros");
  CHECK(entries_of(session.folder / "made").size() == 1);
  CHECK(workload_of(made.folder).buffers().at(1).fill.kind == FillKind::range);
}

TEST_CASE("a large data file is streamed as it would be read whole") {
  const TempFolder folder;
  std::string bytes(9'000'000, '\0');
  for (std::size_t i = 0; i < bytes.size(); i += 1001) bytes[i] = static_cast<char>(i / 1001);
  Buffer buffer{.name = "in", .type = ElementType::u8, .extent = {1, 1, std::ssize(bytes)}, .pitch = std::ssize(bytes)};
  buffer.expected_file = folder.write("in.bin", bytes);
  std::string streamed;
  int pieces = 0;
  const PieceSink sink = [&](std::int64_t offset, std::string_view piece) {
    CHECK(offset == std::ssize(streamed));
    streamed += piece;
    ++pieces;
  };
  stream_expected_elements(buffer, sink);
  CHECK((pieces > 1 && streamed == bytes));
  buffer.expected_file = folder.write("long.bin", bytes + "x");
  CHECK_CONTAINS(error_of([&] { stream_expected_elements(buffer, sink); }), "it holds 9000001 bytes");
}

TEST_CASE("a grid that must not follow the block is found by trying") {
  Session session;
  session.replayer.is_right = [](const Launch& launch) { return launch.grid[0] == 4; };
  session.run("shift", "pooled");
  CHECK_CONTAINS(session.text(), "grid: \"ceil_div(n, 256)\"");
  CHECK(session.workload().variants().size() == 6);
}

TEST_CASE("a kernel that reads a clock must give the program's answer time after time") {
  Session session;
  session.source = session.folder.write("timed.cu", R"(
extern "C" __global__ void shift(int* out, const int* in, int n, int step) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) out[i] = in[i] + step + clock() % 2;
})");
  int replays = 0;
  session.replayer.accepts = [&](const Workload& /*workload*/) { return ++replays <= 3; };
  CHECK_CONTAINS(error_of([&] { session.run("shift", "sizes"); }), "The kernel reads a clock");
  session.replayer.accepts = [](const Workload& /*workload*/) { return true; };
  CHECK_CONTAINS(session.run("shift", "sizes").notes.at(0), "the kernel reads a clock");
}

TEST_CASE("a long wait for the GPU is explained while it lasts") {
  Session session;
  session.order.update({{"kernel", "shift"}, {"variables", Json::array()}});
  const WorkFolder work(session.folder / "work");
  const EndedProgram program = run_injected(mock_program("waiting"), session.order, work.path());
  CHECK(program.exit_code == 0);
  CHECK(read_program_record(program.process_folders).launches.size() == 1);
}

TEST_CASE("what cannot be captured is named, and nothing is written") {
  Session session;
  const auto failure = [&](const std::string& kernel, const std::string& way) {
    return error_of([&] { session.run(kernel, way); });
  };
  CHECK_CONTAINS(failure("shift", "no_cuda"), "never started CUDA (it ended with the code 7)");
  CHECK_CONTAINS(failure("shfit", "pooled"), "did you mean 'shift'?");
  CHECK_CONTAINS(failure("shift", "graph"), "outside a CUDA graph");
  session.replayer.is_right = [](const Launch& /*launch*/) { return false; };
  CHECK_CONTAINS(failure("blur", "blur"), "does not give the program's answer: out[3] differs");
  session.replayer.touches = [](const Workload& /*workload*/, const Buffer& /*buffer*/) {
    return Footprint{4000, 4000, 0, 4000};
  };
  CHECK_CONTAINS(failure("shift", "idle"), "changes nothing");
  session.order["most_bytes"] = 1000;
  CHECK_CONTAINS(failure("shift", "pooled"), "raise --max-data");
  session.order["launch"] = 2;
  CHECK_CONTAINS(failure("shift", "pooled"), "there is no launch 2");
  CHECK(entries_of(session.folder.path()).empty());
}

}  // namespace memtune
