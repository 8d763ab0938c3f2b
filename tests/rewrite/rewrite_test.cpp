#include "rewrite/rewrite.h"

#include <cstring>
#include <random>

#include "base/names.h"
#include "base/shell.h"
#include "compile/nvrtc_program.h"
#include "compile/toolkit.h"
#include "ptx/module.h"
#include "rewrite/ptx_machine.h"
#include "support/support.h"

namespace memtune {
namespace {

std::string ptx_of_test_kernel(const std::string& name) {
  static const std::string all = [] {
    const CompilerOutput output =
        run_nvrtc(read_file(project_path("tests/rewrite/kernels.cu")), {}, {"--gpu-architecture=compute_90"});
    REQUIRE_MESSAGE(output.is_ok(), output.log);
    return output.ptx;
  }();
  static const PtxModule module(all);
  return module.only({&name, 1});
}

enum class Mapping { elements, strides, rows, plane, depth };

struct TestKernel {
  std::string name;
  Mapping mapping = Mapping::elements;
  Extent block{64, 1, 1};
};

struct TestShape {
  int rows;
  int cols;
  int misalignment = 0;  // in bytes
};

Config automatic_from(std::string_view text) {
  Config config;
  for (const std::string_view setting : split(text, ' ')) {
    if (setting.empty()) continue;
    const auto sides = split(setting, '=');
    config.set("auto." + std::string(sides[0]), parse_value(sides[1]));
  }
  return config;
}

KernelRewrite rewrite_for(const TestKernel& kernel, std::string_view parameters) {
  return {automatic_from(parameters),
          kernel.block,
          {{"out", {{0, 0, Role::inout}}}, {"in", {{0, 1, Role::in}}}, {"rows"}, {"cols"}}};
}

RewriteSurvey survey_of(const std::string& name) {
  return survey_for_rewriting(ptx_of_test_kernel(name), name, rewrite_for({name}, ""));
}

std::string rewritten_text(const TestKernel& kernel, std::string_view parameters) {
  const KernelRewrite rewrite = rewrite_for(kernel, parameters);
  return rewrite_module(ptx_of_test_kernel(kernel.name), {&kernel.name, 1}, {&rewrite, 1}).ptx;
}

struct MachineOutcome {
  std::vector<std::uint8_t> out;
  MachineCounts counts;
};

MachineOutcome outcome_of(const TestKernel& kernel, const std::string& ptx, std::string_view parameters,
                          TestShape shape) {
  const auto blocks = [&](int size, int axis) { return (size - 1) / kernel.block[axis] + 1; };
  const std::array<Extent, 5> grids{{{blocks(shape.rows * shape.cols, 0), 1, 1},
                                     {3, 1, 1},
                                     {shape.rows, 1, 1},
                                     {blocks(shape.cols, 0), blocks(shape.rows, 1), 1},
                                     {blocks(shape.cols, 0), 1, blocks(shape.rows, 2)}}};
  MachineLaunch launch{grids[static_cast<int>(kernel.mapping)], kernel.block,
                       kernel.name == "row_tree" ? 4 * kernel.block[0] + 4 : 0};
  const auto pass = [&](auto value) {
    std::memcpy(launch.parameters.emplace_back(sizeof value).data(), &value, sizeof value);
  };
  std::vector<MachineBuffer> buffers;
  std::mt19937 random(1);
  for (const std::uint64_t start : {1ULL << 40, 2ULL << 40}) {
    MachineBuffer& buffer = buffers.emplace_back(MachineBuffer{start + shape.misalignment, {}});
    for (int i = 0; i < 4 * shape.rows * shape.cols; ++i) buffer.bytes.push_back(static_cast<std::uint8_t>(random()));
    pass(buffer.address);
  }
  pass(shape.rows);
  pass(shape.cols);
  if (const Regrid regrid = automatic_of(automatic_from(parameters), 0).regrid; regrid.is_restructured) {
    for (const std::int64_t extent : launch.grid) pass(static_cast<int>(extent));
    pass(shape.rows * shape.cols % 4 == 0 ? 3 : 0);
    REQUIRE(regrid.apply(launch.grid, launch.block, launch.shared_bytes, 2));
  }
  const MachineCounts counts = run_on_cpu(ptx, kernel.name, launch, buffers);
  return {buffers[0].bytes, counts};
}

const std::vector<TestKernel>& test_kernels() {
  using enum Mapping;
  static const std::vector<TestKernel> kernels{{"scale"},
                                               {"bytes", elements, {96, 1, 1}},
                                               {"halves_in_place"},
                                               {"swap_channels"},
                                               {"pairs"},
                                               {"every_other"},
                                               {"by_data"},
                                               {"pick_rows"},
                                               {"local_table"},
                                               {"count"},
                                               {"written_twice"},
                                               {"guarded_assembly"},
                                               {"reloads_its_bound"},
                                               {"parameter_at_two_widths"},
                                               {"shared_window", elements, {256, 1, 1}},
                                               {"shuffles", elements, {128, 1, 1}},
                                               {"votes"},
                                               {"strides", strides},
                                               {"shared_counts", strides},
                                               {"row_tree", rows, {128, 1, 1}},
                                               {"row_shuffles", rows, {128, 1, 1}},
                                               {"row_a_warp", rows},
                                               {"turn", plane, {8, 4, 1}},
                                               {"interior", plane, {16, 4, 1}},
                                               {"clamped", plane, {16, 2, 1}},
                                               {"window", plane, {8, 4, 1}},
                                               {"turn_tile", plane, {16, 16, 1}},
                                               {"planes", depth, {16, 1, 2}}};
  return kernels;
}

const TestKernel& test_kernel(std::string_view name) {
  return *std::ranges::find(test_kernels(), name, &TestKernel::name);
}

// Nothing where they do not apply to the kernel or its block.
std::optional<std::string> rewritten_if_possible(const TestKernel& kernel, std::string_view parameters) {
  try {
    return rewritten_text(kernel, parameters);
  } catch (const Error&) {
    return std::nullopt;
  }
}

MachineCounts counts_with(const std::string& name, std::string_view parameters, TestShape shape = {16, 64}) {
  return outcome_of(test_kernel(name), rewritten_text(test_kernel(name), parameters), parameters, shape).counts;
}

}  // namespace

TEST_CASE("a rewritten kernel gives the same bits at round, ragged and misaligned problems") {
  const std::vector<TestShape> shapes{{8, 40}, {7, 37}, {4, 24, 4}, {1, 1}};
  for (const TestKernel& kernel : test_kernels()) {
    std::vector<std::vector<std::uint8_t>> expected;
    for (const TestShape& shape : shapes)
      expected.push_back(outcome_of(kernel, ptx_of_test_kernel(kernel.name), "", shape).out);
    int applied = 0;
    for (const std::string_view parameters :
         {"threads_x=4 multiples=out+in+rows+cols", "threads_x=8 packed_x=4 loads=no_allocate stores=streaming",
          "threads_x=2 blocks_x=2 multiples=in+cols dependent=1", "blocks_x=4 persistent=1 loads=read_only",
          "threads_x=4 threads_y=2 packed_y=2 multiples=out+in+rows+cols",
          "threads_x=2 threads_y=2 blocks_y=2 band_y=2",
          "threads_z=2 blocks_z=2 packed_x=2 band_z=2 band_y=2 persistent=1", "persistent=1 resident_blocks=2"}) {
      const auto ptx = rewritten_if_possible(kernel, parameters);
      applied += ptx ? 1 : 0;
      for (std::size_t i = 0; ptx && i < shapes.size(); ++i) {
        INFO(kernel.name, " with ", parameters, " at ", shapes[i].rows, " x ", shapes[i].cols);
        bool is_same = false;
        CHECK_NOTHROW(is_same = outcome_of(kernel, *ptx, parameters, shapes[i]).out == expected[i]);
        CHECK(is_same);
      }
    }
    CHECK_MESSAGE(applied >= (kernel.name == "votes" ? 2 : 4), kernel.name);
  }
}

// Run it with --no-skip after a change to the rewriter. It takes minutes.
TEST_CASE("random automatic parameters give the same bits, and assemble" * doctest::skip()) {
  std::mt19937 random(std::random_device{}());
  const auto pick = [&](std::initializer_list<const char*> choices) {
    return choices.begin()[random() % choices.size()];
  };
  const TempFolder folder;
  for (int turn = 0; turn < 600; ++turn) {
    const TestKernel& kernel = test_kernels()[turn % test_kernels().size()];
    std::string parameters = fmt::format("threads_x={} multiples={}", pick({"1", "2", "4", "8", "16"}),
                                         pick({"none", "in+out", "rows+cols", "in+out+rows+cols", "in+out+cols"}));
    for (const char* name :
         {"threads_y", "threads_z", "blocks_x", "blocks_y", "blocks_z", "packed_x", "packed_y", "band_y", "band_z"}) {
      if (random() % 5 == 0) parameters += fmt::format(" {}={}", name, pick({"2", "4"}));
    }
    parameters += pick({"", "", " persistent=1", " loads=read_only", " loads=streaming dependent=1",
                        " registers=32 loads=no_allocate"});
    const auto ptx = rewritten_if_possible(kernel, parameters);
    if (!ptx) continue;
    INFO(kernel.name, " with ", parameters);
    if (turn % 5 == 0) {
      const ShellReply reply = run_in_shell({toolkit().nvcc.parent_path() / "ptxas", "-arch=sm_90",
                                             folder.write("k.ptx", *ptx), "-o", folder / "k.cubin"});
      CHECK_MESSAGE((reply.exit_code == 0 || reply.output.find("too much shared") != std::string::npos), reply.output);
    }
    for (const int unit : {1, 16}) {
      const auto size = [&](unsigned most) { return unit * static_cast<int>(1 + random() % (most / unit)); };
      const TestShape shape{size(20), size(100), random() % 4 == 0 ? 4 : 0};
      INFO(shape.rows, " x ", shape.cols, " + ", shape.misalignment);
      bool is_same = false;
      CHECK_NOTHROW(is_same = outcome_of(kernel, *ptx, parameters, shape).out ==
                              outcome_of(kernel, ptx_of_test_kernel(kernel.name), "", shape).out);
      CHECK(is_same);
    }
  }
}

TEST_CASE("neighbouring threads' accesses become wide ones") {
  constexpr int elements = 16 * 64;
  for (const char* multiples : {"", " multiples=out+in+rows+cols"}) {
    INFO(multiples);
    const auto counts = [&](const std::string& name, const std::string& parameters) {
      return counts_with(name, parameters + multiples);
    };
    CHECK(counts("scale", "threads_x=4").loads == elements / 4);
    CHECK(counts("scale", "threads_x=4").stores == elements / 4);
    CHECK(counts("bytes", "threads_x=16").loads == elements / 16);
    CHECK(counts("bytes", "threads_x=16").stores == elements / 16);
    CHECK(counts("swap_channels", "threads_x=16").loads == 3 * elements / 16);
    CHECK(counts("strides", "threads_x=8").stores == elements / 8);
    CHECK(counts("row_tree", "threads_x=4").loads == 2 * elements / 4);
    CHECK(counts("turn", "threads_x=4 threads_y=4").loads == elements / 4);
    CHECK(counts("turn", "threads_x=4 threads_y=4").stores == elements / 4);
  }
  // A row's number is loaded once for four columns, and a stencil's rows once for both of the rows that use them.
  CHECK(counts_with("pick_rows", "threads_x=4 multiples=out+in+cols").loads == 2 * elements / 4);
  CHECK(counts_with("clamped", "threads_x=8 threads_y=2 multiples=out+in+rows+cols").loads <= 3 * 6 * elements / 16);
  CHECK(counts_with("interior", "threads_x=4 multiples=out+in+cols").loads <= 5 * elements / 4);
}

TEST_CASE("merged blocks issue all their loads before they use one") {
  CHECK(counts_with("scale", "").waits_for_loads == 16 * 64);
  CHECK(counts_with("scale", "blocks_x=4").waits_for_loads == 16 * 64 / 4);
  CHECK(counts_with("turn", "blocks_y=4").waits_for_loads == 16 * 64 / 4);
}

TEST_CASE("what cannot be shown to be safe is refused, with the reason") {
  using enum Transformation;
  const auto obstacle = [](const std::string& name, Transformation transformation) {
    const RewriteSurvey survey = survey_of(name);
    return survey.allows(transformation) ? "none" : survey.obstacles.at(transformation);
  };
  for (const Transformation each : {threads_x, blocks, band, persistent, loads, dependent, resources}) {
    CHECK_CONTAINS(obstacle("waits_by_atomic", each), "its blocks may wait for each other");
    CHECK_CONTAINS(obstacle("waits_by_volatile", each), "its blocks may wait for each other");
    CHECK_CONTAINS(obstacle("waits_by_plain_load", each), "reads one address until that changes");
    CHECK_CONTAINS(obstacle("waits_by_assembly", each), "reads one address until that changes");
    CHECK_CONTAINS(obstacle("hands_over", each), "orders its accesses by atomics");
    CHECK(obstacle("scale", each) == "none");
  }
  CHECK_CONTAINS(obstacle("returns_early", blocks), "return before a barrier");
  CHECK_CONTAINS(obstacle("returns_early", persistent), "return before a barrier");
  CHECK(obstacle("returns_early", dependent) == "none");
  CHECK_CONTAINS(obstacle("shuffles_in_part", threads_x), "may skip a shuffle");
  CHECK_CONTAINS(obstacle("votes", threads_x), "vote");
  CHECK_CONTAINS(obstacle("shared_window", packed), "their own block");
  CHECK_CONTAINS(obstacle("in_step", threads_x), "volatile");
  CHECK_CONTAINS(obstacle("writes_anywhere", loads), "buffer is unknown");
  CHECK_CONTAINS(obstacle("asks_who_is_active", blocks), "activemask");
  CHECK_CONTAINS(obstacle("other_precision", blocks), "0d3FF8");
  CHECK_CONTAINS(obstacle("deals_registers", resources), "deals its registers out");
  CHECK_CONTAINS(obstacle("calls", band), "not inlined");
  CHECK_CONTAINS(error_of([] { rewritten_text({"returns_early"}, "threads_x=2"); }),
                 "threads_x cannot be applied, because");
}

TEST_CASE("only a buffer that nothing can write is read as read-only") {
  CHECK_CONTAINS(rewritten_text({"scale"}, "loads=read_only"), "ld.global.nc");
  // A caller may pass one buffer for both.
  KernelRewrite aliased = rewrite_for({"scale"}, "");
  aliased.facts[1].pointers = aliased.facts[0].pointers;
  CHECK(!survey_for_rewriting(ptx_of_test_kernel("scale"), "scale", aliased).allows(Transformation::loads));
}

TEST_CASE("the assembler is left no choice of what to fuse") {
  const std::string ptx = rewritten_text({"products"}, "persistent=1");
  CHECK(ptx.find("mul.f32") == std::string::npos);
  CHECK(ptx.find("sub.f32") == std::string::npos);
  CHECK(ptx.find("neg.f32") < ptx.find("fma.rn.f32"));
  CHECK_CONTAINS(ptx, "mul.rn.f32");
  CHECK_CONTAINS(ptx, "add.f32");
}

TEST_CASE("a dependent launch waits before any access, and leaves the read-only path") {
  for (const auto& [name, parameters] :
       {std::pair("calls", "dependent=1"), std::pair("scale", "dependent=1 loads=no_allocate")}) {
    const std::string ptx = rewritten_text({name}, parameters);
    CHECK(ptx.find("griddepcontrol.wait") < ptx.find("ld.global"));
    CHECK(ptx.find(".nc") == std::string::npos);
  }
}

TEST_CASE("the machine on the CPU objects to what a wrong rewrite would do") {
  const TestKernel& window = test_kernel("shared_window");
  const auto objection = [&](const TestKernel& kernel, std::string_view parameters, std::string_view from,
                             std::string_view to, TestShape shape) {
    std::string ptx = rewritten_text(kernel, parameters);
    REQUIRE(ptx.rfind(from) != std::string::npos);
    ptx.replace(ptx.rfind(from), from.size(), to);
    try {
      outcome_of(kernel, ptx, parameters, shape);
    } catch (const std::runtime_error& error) {
      return std::string(error.what());
    }
    return std::string("none");
  };
  CHECK_CONTAINS(objection(window, "persistent=1", "bar.sync 0;", "", {16, 64}), "races");
  CHECK_CONTAINS(objection(test_kernel("scale"), "threads_x=4", "ld.global.f32", "ld.global.f64", {4, 16, 8}),
                 "misaligned");
  CHECK_CONTAINS(objection(test_kernel("scale"), "persistent=1", "setp.lt.s32", "setp.ne.s32", {3, 7}), "outside");
}

}  // namespace memtune
