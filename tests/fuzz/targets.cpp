// libFuzzer targets for everything that reads a user's file. tools/fuzz builds and runs them.
// A reader may throw an Error. Any other exception, a broken invariant or a sanitizer's report is a finding.
#include <cstdlib>
#include <map>

#include "formats/array_file.h"
#include "formats/recording.h"
#include "formats/space_reader.h"
#include "formats/t1.h"
#include "init/starting_space.h"
#include "results/result_json.h"
#include "source/definitions.h"
#include "source/host_code.h"
#include "source/preprocessor_branches.h"
#include "source/source_instance.h"
#include "space/problem.h"
#include "space/workload.h"

namespace memtune {
namespace {

void require(bool invariant) {
  if (!invariant) std::abort();
}

// For work that must not even throw an Error.
template <typename Work>
auto surely(const Work& work) noexcept {  // NOLINT(bugprone-exception-escape)
  return work();
}

std::string values_or_error(const Expression& expression, const Bindings& scope) {
  try {
    std::string text;
    for (const Value& value : evaluate_list(expression, scope)) text += to_string(value) + " ";
    return text;
  } catch (const Error&) {
    return "error";
  }
}

void fuzz_expression(std::string_view text) {
  const Bindings scope{{"n", 1000}, {"k", -3}, {"x", 0.5}, {"t", Symbol("f16")}};
  const Expression expression = parse_expression(text);
  const std::string values = values_or_error(expression, scope);
  require(values_or_error(parse_expression(to_string(expression)), scope) == values);
  require(values == "error" || values_or_error(substitute(expression, scope), {}) == values);
}

void use_document(const Node& document) {
  const auto space = std::make_shared<Space>(parse_space(document, "fuzzed"));
  const Workload workload(space, make_problem(*space, {}), nominal_gpu());
  workload.bytes();
  double combinations = 1;
  for (const Axis& axis : workload.axes()) combinations *= static_cast<double>(axis.values.size());
  if (combinations > 200) return;
  const VariantSet variants = workload.variants();
  Random random;
  if (const auto variant = variants.sample(random)) require(variants.contains(*variant));
  if (const auto config = workload.baseline()) {
    workload.build(space->kernel, *config);
    exceeded_limit(workload.call(space->kernel, *config), workload.gpu());
  }
}

void fuzz_space(std::string_view text) { use_document(parse_yaml(text, "fuzzed")); }

void fuzz_t1(std::string_view text) { use_document(translate_t1(text, "fuzzed", Reading::whole)); }

void fuzz_npy(std::string_view bytes) {
  const Buffer image{.name = "image", .type = ElementType::u8, .rank = 2, .extent = {1, 24, 100}, .pitch = 100};
  require(std::ssize(array_elements(bytes, image)) == image.elements());
}

void fuzz_recording(std::string_view text) {
  const Recording recording = parse_recording(text, "fuzzed");
  for (const auto& row : recording.rows) require(recording.variants.contains(row.first));
}

void fuzz_result(std::string_view text) {
  const std::string written = json_text(parse_result(text));
  require(surely([&] { return json_text(parse_result(written)); }) == written);
}

void fuzz_source(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) return;  // read_text refuses it
  const Source original{.files = {{"fuzzed"}}, .text = std::string(text)};
  Source source = original;
  remove_host_code(source, {"wanted"});
  remove_fixed_values(source, {"BLOCK_X", "ROWS_PER_THREAD"});
  require(std::ranges::count(source.text, '\n') == std::ranges::count(text, '\n'));
  const Outline outline(text);
  const std::vector<const Declaration*> kernels = outline.kernels();
  macro_definitions(outline, "BLOCK_X", kernels);
  Source whole = original;
  note_host_accesses(whole);
  for (const char* name : {"ROWS_PER_THREAD", "rows", "i"}) {
    for (const Definition& each : constant_definitions(outline, name, kernels))
      BranchChoices(outline.directives(), {{{"BLOCK_Y", "8"}}, {}, true}).leaves_out(each.value.data());
  }
  instance_of(source, std::vector<Macro>{{"UNROLL", "0"}}, "instance");
  starting_space(survey_kernel(original, ""), "fuzzed", {});
}

}  // namespace
}  // namespace memtune

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace memtune;
  static const auto target = [] {
    const std::map<std::string, void (*)(std::string_view)> targets{
        {"expression", fuzz_expression}, {"space", fuzz_space},   {"t1", fuzz_t1},        {"npy", fuzz_npy},
        {"recording", fuzz_recording},   {"result", fuzz_result}, {"source", fuzz_source}};
    const char* name = std::getenv("MEMTUNE_FUZZ_TARGET");
    return targets.at(name != nullptr ? name : "space");
  }();
  try {
    target({reinterpret_cast<const char*>(data), size});
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
