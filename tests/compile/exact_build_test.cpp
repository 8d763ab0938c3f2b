// Exact builds: what they notice, what they fall back on, and what they say of a source's variables.
#include "compile/compile_pool.h"
#include "compile/signature.h"
#include "support/support.h"

namespace memtune {
namespace {

struct ExactProject {
  TempFolder folder;

  Workload workload(const std::string& source, const std::string& kernel_keys = "",
                    const std::string& arguments = "") const {
    folder.write("k.cu", source);
    return workload_of(folder.write(
        "k.yaml",
        "kernel: {source: k.cu, entry: k" + kernel_keys +
            "}\nparameters: {BLOCK_THREADS: [32]}\n"
            "launch: {grid: 1, block: BLOCK_THREADS}\narguments: [{name: out, type: f32, role: out, count: 1}" +
            arguments + "]"));
  }
  Compiled compile(const Workload& of, Compiler compiler = Compiler::nvcc,
                   const std::string& architecture = "sm_90") const {
    Build build = of.build(of.space().kernel, *of.baseline());
    build.compiler = compiler;
    return CompilePool(folder / "cache", 1).submit(build, architecture).get();
  }
  std::string mismatch(const Workload& of) const {
    const Compiled compiled = compile(of, Compiler::nvrtc);
    REQUIRE_MESSAGE(compiled.is_ok(), compiled.log);
    const Program& program = of.space().kernel;
    return signature_mismatch(of, of.build(program, *of.baseline()), of.call(program, *of.baseline()), compiled)
        .value_or("fits");
  }
};

std::string writing(const std::string& value) { return "\n__global__ void k(float* out) { *out = " + value + "; }\n"; }

}  // namespace

TEST_CASE_FIXTURE(ExactProject, "the cache notices every file that a compile looked at or for") {
  // memtune does not read what lies under -isystem, so only nvcc can say that it was used.
  folder.write("system/library.h", "#define GAIN 1");
  const std::string source =
      "#include <library.h>\n#if __has_include(<site.h>)\n#include <site.h>\n#endif" + writing("GAIN");
  const auto hash = [&] {
    const Compiled compiled = compile(workload(source, ", options: ['-isystem=" + (folder / "system").string() + "']"));
    REQUIRE_MESSAGE(compiled.compiler.starts_with("nvcc 1"), compiled.log);
    return compiled.code_hash();
  };
  std::set hashes{hash(), hash()};
  folder.write("system/library.h", "#define GAIN 20");
  hashes.insert(hash());
  folder.write("system/site.h", "#undef GAIN\n#define GAIN 3");
  hashes.insert(hash());
  CHECK(hashes.size() == 3);
}

TEST_CASE_FIXTURE(ExactProject, "a type that the space names and the source does not declare gets its header") {
  const auto stored_bytes = [&](const std::string& source, const std::string& entry, const std::string& type,
                                Compiler compiler) {
    folder.write("k.cu", source + " __global__ void k(T* out) { *out = T(1.f); }");
    const Workload generic = workload_of(folder.write(
        "k.yaml", fmt::format("kernel: {{source: k.cu, entry: {0}}}\nparameters: {{T: [{1}]}}\nlaunch: {{grid: 1, "
                              "block: 1}}\narguments: [{{name: out, type: u8, role: out, count: 8}}]",
                              entry, type)));
    const Compiled compiled = compile(generic, compiler);
    REQUIRE_MESSAGE(compiled.is_ok(), compiled.log);
    CHECK(compiled.compiler.starts_with("nvcc") == (compiler == Compiler::nvcc));
    return compiled.kernels[0].store_width;
  };
  for (const Compiler compiler : {Compiler::shortcut, Compiler::nvrtc, Compiler::nvcc}) {
    CHECK(stored_bytes("template <typename T>", "k<T>", "bf16", compiler) == 2);
    CHECK(stored_bytes("using T = float;", "k", "f8e4m3", compiler) == 1);
    CHECK(stored_bytes("#include <cuda_fp16.h>\ntemplate <typename T>", "k<T>", "bf16", compiler) == 2);
    CHECK(stored_bytes("", "k", "f16", compiler) == 2);
    CHECK(stored_bytes("struct half { double wide; __device__ half(float x) : wide(x) {} };", "k", "half", compiler) ==
          8);
  }
}

TEST_CASE_FIXTURE(ExactProject, "no compiler looks in the working directory") {
  folder.write("elsewhere/stray.h", "#define GAIN 1");
  const Workload asking = workload("#include \"stray.h\"" + writing("GAIN"));
  const Path before = std::filesystem::current_path();
  std::filesystem::current_path(folder / "elsewhere");
  for (const Compiler compiler : {Compiler::shortcut, Compiler::nvcc})
    CHECK(is_header_missing(compile(asking, compiler).log));
  std::filesystem::current_path(before);
}

TEST_CASE_FIXTURE(ExactProject, "an exact build compiles the text that was read, in a folder of any name") {
  folder.write("a b$(x)'/value.h", "#define BLOCK_THREADS 8\n#define GAIN 1");
  std::filesystem::create_directory_symlink("a b$(x)'", folder / "link");
  const Workload read = workload("#include \"link/value.h\"" + writing("GAIN + BLOCK_THREADS"));
  folder.write("a b$(x)'/value.h", "#error saved meanwhile");
  for (const Compiler compiler : {Compiler::nvrtc, Compiler::nvcc}) {
    const Compiled compiled = compile(read, compiler);
    REQUIRE_MESSAGE(compiled.is_ok(), compiled.log);
    CHECK(compiled.code_hash() == compile(workload(writing("33")), Compiler::nvrtc).code_hash());
  }
}

TEST_CASE_FIXTURE(ExactProject, "system headers do not see a tuned name, and #pragma unroll does") {
  folder.write("system/library.h", "template <int BLOCK_THREADS> struct Sum {};");
  const Compiled compiled =
      compile(workload("#include <library.h>\n__global__ void k(float* out) {\n#pragma unroll BLOCK_THREADS\nfor (int "
                       "i = 0; i < *out; ++i) out[i + 1] = sizeof(Sum<BLOCK_THREADS>); }",
                       ", options: ['-isystem=" + (folder / "system").string() + "']"));
  CHECK_MESSAGE(compiled.compiler.starts_with("nvcc"), compiled.log);
}

TEST_CASE_FIXTURE(ExactProject, "NVRTC builds what only it takes, and nvcc's error stands for the rest") {
  CHECK(compile(workload("float unmarked() { return 1; }" + writing("unmarked()"))).compiler.starts_with("NVRTC 1"));
  CHECK_CONTAINS(compile(workload("int main() {}\n" + writing("missing"))).first_error(),
                 "k.cu(3): error: identifier \"missing\"");
}

TEST_CASE_FIXTURE(ExactProject, "NVRTC does not stand in with another branch of the source") {
  const std::string rest = "#endif\n#ifndef SCALE\n#define SCALE 1\n#endif\n" + writing("SCALE");
  for (const std::string condition : {"#ifdef __linux__\n", "#ifndef __CUDACC_RTC__\n"})
    CHECK_CONTAINS(compile(workload(condition + "#include \"scale.h\"\n" + rest)).first_error(), "scale.h");
  CHECK_CONTAINS(compile(workload("#ifdef __GNUC__\n#define SCALE 3\nint host = mistake;\n" + rest)).first_error(),
                 "mistake");
  folder.write("library/scale.h", "#define SCALE 3\n");
  CHECK(compile(workload("#ifdef __linux__\n#include <scale.h>\n" + rest, ", options: [-isystem library]")).is_ok());
  // With no host compiler, it is all that there is.
  CHECK(compile(workload(writing("1"), ", options: [-ccbin=/absent/g++]")).compiler.starts_with("NVRTC"));
}

TEST_CASE_FIXTURE(ExactProject, "a target with a letter is taken where the source needs or asks for it") {
  const auto target = [&](const Workload& of, const std::string& architecture = "sm_90") {
    return compile(of, Compiler::nvrtc, architecture).target;
  };
  CHECK(target(workload("__global__ void k(float*) { asm volatile(\"wgmma.fence.sync.aligned;\"); }")) == "sm_90a");
  const Workload asking = workload("#ifdef __CUDA_ARCH_FEAT_SM90_ALL\n#endif" + writing("1"));
  CHECK(target(asking) == "sm_90a");
  CHECK(target(asking, "sm_80") == "sm_80");
  CHECK(target(workload(writing("1"), ", options: [-arch=sm_90a]"), "sm_100") == "sm_100a");
  CHECK(target(workload(writing("1"))) == "sm_90");
  CHECK(target(workload(writing("1")), nominal_gpu("sm_90a").architecture()) == "sm_90a");
}

TEST_CASE_FIXTURE(ExactProject, "a variable that the host must fill is an argument, of the variable's size") {
  const std::string table = "namespace fir { __device__ float gain[4]; }" + writing("fir::gain[threadIdx.x]");
  const auto gain = [](int count) {
    return ", {name: gain, type: f32, role: in, constant: true, count: " + std::to_string(count) + "}";
  };
  CHECK_CONTAINS(mismatch(workload(table)), "uses the variable 'gain', which the host must fill");
  CHECK(mismatch(workload(table, "", gain(4))) == "fits");
  CHECK_CONTAINS(mismatch(workload(table, "", gain(1))), "make the count 4");
  CHECK_CONTAINS(error_of([&] { workload("__constant__ float gains[4];" + writing("1"), "", gain(4)); }),
                 "no __constant__ or __device__ variable 'gain'; did you mean 'gains'?");

  const std::string preset = "__constant__ float gain[2] = {1, 2};" + writing("gain[threadIdx.x]");
  CHECK(mismatch(workload(preset)) == "fits");
  const auto is_filled_by = [&](const std::string& host_code) {
    return workload(preset + host_code).space().kernel.source.written_by_host.contains("gain");
  };
  CHECK(is_filled_by("void set(float* g) { cudaMemcpyToSymbol(gain, g, 8); }"));
  CHECK(is_filled_by("void set(float* g) { some_wrapper(gain, g); }"));
  CHECK(is_filled_by("\n#define SET(g) cudaMemcpyToSymbol(gain, g, sizeof(gain))\nvoid set(float* g) { SET(g); }"));
  CHECK_FALSE(is_filled_by("void get(float* g) { cudaMemcpyFromSymbol(g, gain, sizeof(gain)); }"));
  CHECK_FALSE(
      is_filled_by("struct S { int gain; int f() { return gain; } }; int g(S s, int gain) { return s.gain + gain; }"));
  CHECK(mismatch(workload("__device__ unsigned done[8];" + writing("atomicInc(&done[threadIdx.x], 9)"))) == "fits");
  CHECK(mismatch(workload("__device__ float of_another_kernel[4];" + writing("1"))) == "fits");
}

}  // namespace memtune
