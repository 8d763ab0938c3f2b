#include <boost/algorithm/string/replace.hpp>

#include "formats/array_file.h"
#include "formats/catalog.h"
#include "support/space_text.h"

namespace memtune {
namespace {

std::string ktt_style() { return read_file(project_path("tests/fuzz/seeds/t1/ktt_style.json")); }

struct T1Folder : TempFolder {
  Workload open(const std::string& text) const {
    write("k.cu", "__global__ void k(const float4* a, float* out, int n) { T x = W; }\n");
    write("out.bin", std::string(32, 'x'));
    return workload_of(write("k.json", text));
  }
};

}  // namespace

TEST_CASE("a T1 file as KTT reads it") {
  const T1Folder folder;
  const Workload workload = folder.open(ktt_style());
  CHECK(workload.variants().size() == 12);
  CHECK(workload.space().budget.evaluations == 3);
  CHECK(workload.space().options.empty());
  // The default of B breaks the condition, so it gives way.
  const Config baseline = workload.baseline().value();
  CHECK(to_string(baseline) == "B=32 W=4 T=double");
  const Launch launch = workload.call(workload.space().kernel, baseline).launches.at(0);
  CHECK((launch.grid == Extent{8, 3, 1}));
  CHECK(launch.shared_bytes == 16);
  CHECK(launch.operands.at(2).bits == 7);
  CHECK(workload.buffers()[0].elements() == 32);
  CHECK(workload.buffers()[0].fill.text == "2 * i");
  CHECK(workload.buffers()[1].elements() == 8);
  CHECK(workload.buffers()[1].tolerance->relative == 0.5);
  CHECK(workload.buffers()[1].expected_file == folder / "out.bin");

  const std::string generated =
      edited(ktt_style(), R"("BinaryRaw", "DataSource": "out.bin")", R"("Generator", "DataSource": "i + 3")");
  const std::string answer = expected_elements(folder.open(generated).buffers()[1]);
  CHECK(answer.substr(4, 4) == std::string("\0\0\x80\x40", 4));  // 4.0f

  const std::string saved = "\xEF\xBB\xBF" + boost::replace_all_copy(ktt_style(), "\n", "\r\n\t");
  CHECK(meaning_of(folder.open(edited(saved, "\"[1, 2, 4]\"", "[1, 2, 4]"))) == meaning_of(workload));
}

TEST_CASE("a T1 file as Kernel Tuner reads it") {
  const Workload workload = workload_of(project_path("examples/t1/fir.json"));
  CHECK(workload.variants().size() == 28);
  const Config config = workload.baseline().value().with({{"tile_size_x", 4}});
  const Launch launch = workload.call(workload.space().kernel, config).launches.at(0);
  CHECK((launch.grid == Extent{15625, 1, 1}));
  CHECK(launch.operands.size() == 4);
  const std::vector<Buffer>& buffers = workload.buffers();
  CHECK(buffers[1].elements() == 16'000'008);
  CHECK(buffers[2].constant);
  CHECK(buffers[2].fill.stream == buffers[3].fill.stream);
  CHECK(workload.bytes() == 4 * (32'000'008 + 9));
  CHECK((workload.space().defines == std::vector<Macro>{{"kernel_tuner", "1"}}));
}

TEST_CASE("what a T1 file may say and memtune cannot do is refused by name, but can be counted") {
  const T1Folder folder;
  const std::array<const char*, 3> cases[] = {
      {"\"CUDA\"", "\"OpenCL\"", "k.json:10:15: the Language 'OpenCL' is not supported"},
      {"Generator", "Script", "'Script' is not supported"},
      {"\"Scalar\"", "\"Local\"", "'Local' is not supported"},
      {"float4", "custom", "'custom' is not supported"},
      {"SideBySideRelativeComparison", "AbsoluteDifference", "AbsoluteDifference"},
      {"SharedMemory", "SharedMemroy", "did you mean 'SharedMemory'?"},
      {"\"TargetName\": \"out\"", "\"TargetName\": \"ou\"", "did you mean 'out'?"},
      {"k.cu", "absent.cu", "cannot read"}};
  for (const auto& refused : cases) {
    CHECK_CONTAINS(error_of([&] { folder.open(edited(ktt_style(), refused[0], refused[1])); }), refused[2]);
    CHECK(Workload(open_space(folder / "k.json", Reading::without_sources), {}, nominal_gpu()).variants().size() == 12);
  }
  CHECK_CONTAINS(error_of([&] { folder.open(edited(ktt_style(), "B * W", "B * w")); }),
                 "k.json:7:54: unknown name 'w'");
  CHECK_CONTAINS(error_of([&] { folder.open(edited(ktt_style(), "0.25}", "0.25,}")); }), "line 8");
  CHECK_CONTAINS(error_of([&] { folder.open("{\"results\": []}"); }), "no ConfigurationSpace");
}

TEST_CASE("an item of CompilerOptions may hold no option, or several") {
  const T1Folder folder;
  const auto opened = [&](const char* options) {
    return folder.open(edited(ktt_style(), R"("-std=c++11", "-DX=1")", options));
  };
  CHECK(opened(R"("")").space().options.empty());
  const Workload workload =
      opened(R"(" -DA=2 -DC=1  --use_fast_math", "-D", "E=unsigned int", "--ftz true -std=c++11")");
  CHECK((workload.space().defines == std::vector<Macro>{{"A", "2"}, {"C", "1"}, {"E", "unsigned int"}}));
  CHECK((workload.space().options == std::vector<std::string>{"--use_fast_math", "--ftz=true"}));
}

TEST_CASE("keys that the schema allows and memtune does not know are ignored") {
  const T1Folder folder;
  const std::string annotated =
      boost::replace_all_copy(ktt_style(), "{", R"({"Note": {"by": ["me \ud83d\ude00 \\ud83d"]}, )");
  CHECK(meaning_of(folder.open(annotated)) == meaning_of(folder.open(ktt_style())));
  CHECK_CONTAINS(error_of([&] { folder.open(edited(annotated, "Conditions", "Conditons")); }),
                 "did you mean 'Conditions'?");
}

TEST_CASE("an output of a T1 file that states no threshold has the automatic tolerance") {
  CHECK(workload_of(project_path("examples/t1/fir.json")).buffers()[0].tolerance->is_automatic);
}

TEST_CASE("KTT's type names, defaultSize and relative comparison") {
  const T1Folder folder;
  std::string text =
      edited(ktt_style(), "\"KernelFile\"", R"("KernelTypeNames": ["float", "unsigned int"], "KernelFile")");
  text = edited(text, R"({"X": "B"})", R"({"X": "defaultSize * B"})");
  const Workload workload = folder.open(text);
  CHECK(workload.space().kernel.steps.at(0).entry == "k<float, unsigned int>");
  CHECK(meaning_of(workload) == meaning_of(folder.open(ktt_style())));
  CHECK(workload.buffers()[1].tolerance->absolute == 1e-4);
}

TEST_CASE("a Constant argument that has no symbol is passed as a pointer, and a Symbol that has none is refused") {
  const T1Folder folder;
  const Workload workload = folder.open(edited(ktt_style(), "\"Vector\"", R"("Vector", "MemType": "Constant")"));
  CHECK(workload.buffers().size() == 2);
  CHECK_FALSE(workload.buffers()[0].constant);
  CHECK_CONTAINS(error_of([&] { folder.open(edited(ktt_style(), "\"Vector\"", "\"Symbol\"")); }),
                 "declares no __constant__ 'a'");
}

TEST_CASE("conditions may use sets, any, all, bool and pow") {
  const T1Folder folder;
  // In Python, 4 of the 30 combinations meet this.
  const std::string condition = "B in {32, 64, 64} and any(W == w for w in [1, 4]) and all([bool(W), pow(W, 2) > 1])";
  CHECK(folder.open(edited(ktt_style(), "64 <= B * W <= 256 and 6 % (B / 32) == 0", condition)).variants().size() == 4);
}

}  // namespace memtune
