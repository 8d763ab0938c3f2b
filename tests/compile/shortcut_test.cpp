// What the search's compiles leave out, and that the machine code is the same without it.
#include <cstdlib>

#include "compile/compile_pool.h"
#include "compile/nvrtc_program.h"
#include "compile/precompiled_headers.h"
#include "support/support.h"

namespace memtune {

TEST_CASE("a program compiles to the same code after precompiled headers, which are not read again and leave no file") {
  const TempFolder folder;
  const Path header = folder.write("include/scale.h", "constexpr int scale = 3;\n");
  const Path temporary = folder / "tmp";
  create_directory(temporary);
  const std::string prefix = "#include <cuda_fp16.h>\n#include <scale.h>\n";
  const std::vector<std::string> options{"-arch=sm_90", "-I" + header.parent_path().string()};
  const auto kernel = [](const std::string& term) {
    return "__global__ void k(__half* data) { *data = *data * __int2half_rn(scale + " + term + "); }";
  };
  std::vector<std::string> capped = options;
  capped.emplace_back("--maxrregcount=24");
  const std::string expected = run_nvrtc(prefix + kernel("2"), {"k"}, capped).cubin;
  REQUIRE(expected != run_nvrtc(prefix + kernel("2"), {"k"}, options).cubin);

  const std::string usual = std::filesystem::temp_directory_path();
  ::setenv("TMPDIR", temporary.c_str(), 1);
  CHECK(run_nvrtc_precompiling(prefix, kernel("1"), {"k"}, options).is_ok());
  ::setenv("TMPDIR", usual.c_str(), 1);
  CHECK(is_empty(temporary));
  CHECK_CONTAINS(run_nvrtc_precompiling(prefix, kernel("unknown"), {"k"}, options).log, "\"unknown\" is undefined");

  // NVRTC goes by the header's time stamp, so this edit shows only if it is parsed again.
  const auto written = last_write_time(header);
  folder.write("include/scale.h", "constexpr int scale = 4;\n");
  last_write_time(header, written);
  const std::string cubin = run_nvrtc_precompiling(prefix, kernel("2"), {"k"}, capped).cubin;
  if (space(temporary).available < gibibyte * available_cores()) {
    MESSAGE("skipped in part: the temporary folder has no room for precompiled headers");
  } else {
    CHECK(cubin == expected);
  }
}

TEST_CASE("only the kernels that an entry can reach are compiled") {
  const TempFolder folder;
  const Source source = read_source(folder.write("k.cu", R"(
    extern "C" __global__ void unrelated(int* out) {
      #pragma unroll
      for (int i = 0; i < 4; ++i) out[i] = i;
      #define FROM_INSIDE 5
    }
    __global__ void named_by_macro(int* out) { *out = FROM_INSIDE; }
    #define OTHER named_by_macro
    __global__ void k(int* out) {
      #pragma unroll
      for (int i = 0; i < V; ++i) out[i] = FROM_INSIDE;
    })"),
                                    {});
  CompilePool pool(folder / "cache", 1);
  const Build build{.source = &source, .macros = {{"V", "2"}}, .entries = {"k", "OTHER"}};
  const Compiled compiled = pool.submit(build, "sm_90").get();
  REQUIRE_MESSAGE(compiled.is_ok(), compiled.log);
  const std::string cubin = read_file(pool.module_path(compiled));
  CHECK(cubin.find("named_by_macro") != std::string::npos);
  CHECK(cubin.find("unrelated") == std::string::npos);
}

}  // namespace memtune
