#include "compile/nvrtc_program.h"
#include "header/header_support.h"

namespace memtune {

// Where the two differed, a header's kernel ran up to 26% slower than the one that was tuned.
TEST_CASE("nvcc gives the built-ins the machine code that NVRTC gave them in tuning") {
  if (toolkit().version() != "13.0") {
    MESSAGE("skipped: the two compilers are known to agree in CUDA 13.0 only");
    return;
  }
  const std::vector<std::pair<std::string, std::vector<std::string>>> sources{
      {"transpose.cu",
       {"transpose_tiled<4, 4, 32, 256, 16, 512, Layout::swizzled, false, 32, Streaming::loads, true>",
        "transpose_tiled<4, 2, 32, 128, 32, 256, Layout::padded, false, 32, Streaming::none, true>",
        "transpose_narrow<2, false, 512, 32, 256, Layout::swizzled, Streaming::both, true>",
        "transpose_narrow<4, true, 512, 256, 256, Layout::plain, Streaming::none, false>"}},
      {"row_sum.cu", {"row_sum_by_lanes<float, 4, 8, true, true>"}},
      {"column_sum.cu", {"column_sum_by_tiles<float, 4, true, 4, 512, true, true>"}}};
  const TempFolder folder;
  const std::string include = "-I" + project_path("kernel_templates").string();
  for (const auto& [file, entries] : sources) {
    std::string text = fmt::format("#include \"{}\"\n", file);
    const NvrtcOutput tuned = run_nvrtc(text, entries, {"--gpu-architecture=sm_90", include});
    REQUIRE_MESSAGE(!tuned.cubin.empty(), tuned.log);

    for (std::size_t i = 0; i < entries.size(); ++i) text += fmt::format("auto use_{} = &{};\n", i, entries[i]);
    folder.write("k.cu", text);
    const Shell shell = shell_in(folder, fmt::format("{} -ccbin {} -arch=sm_90 -cubin {} k.cu", MEMTUNE_NVCC,
                                                     MEMTUNE_HOST_COMPILER, shell_word(include)));
    REQUIRE_MESSAGE(shell.succeeded, shell.output);
    folder.write("tuned.cubin", tuned.cubin);

    for (const std::string& symbol : tuned.symbols) {
      const auto code_in = [&](const char* cubin) {
        return shell_in(folder, fmt::format("readelf -x .text.{} {} | grep '^  0x'", symbol, cubin));
      };
      const Shell built = code_in("k.cubin");
      REQUIRE_MESSAGE(built.succeeded, built.output);
      CHECK_MESSAGE((built.output == code_in("tuned.cubin").output), symbol);
    }
  }
}

}  // namespace memtune
