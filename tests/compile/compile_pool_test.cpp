#include "compile/compile_pool.h"

#include "compile/signature.h"
#include "device_link/protocol.h"
#include "formats/catalog.h"
#include "support/support.h"

namespace memtune {
namespace {

// A source on disk, and a cache of its own.
struct Kitchen {
  TempFolder folder;
  std::deque<Source> sources;

  Path cache() const { return folder / "cache"; }
  Build build(const std::string& text, const std::string& entry = "k") {
    return {.source = &sources.emplace_back(read_source(folder.write("k.cu", text), {})), .entries = {entry}};
  }
  Compiled compile(const Build& build) const { return CompilePool(cache(), 1).submit(build, "sm_90").get(); }
  bool is_cached(const Build& build, const std::string& architecture = "sm_90") const {
    return CompilePool(cache(), 1).count_uncompiled({&build, 1}, architecture) == 0;
  }
  // With one worker, they share a program.
  std::vector<Compiled> compile_each(const Build& build, const std::vector<std::string>& values) const {
    std::vector<Build> builds(values.size(), build);
    for (std::size_t i = 0; i < values.size(); ++i) builds[i].macros = {{"V", values[i]}};
    CompilePool pool(cache(), 1);
    std::vector<Compiled> results;
    for (const auto& future : pool.submit(builds, "sm_90")) results.push_back(future.get());
    return results;
  }
};

}  // namespace

TEST_CASE_FIXTURE(Kitchen, "variants share a program, and a bad one fails alone, at its own line") {
  const Build kernel = build("extern \"C\" __global__ void k(int* out) {\n  static_assert(V != 3);\n  *out = V;\n}");
  const auto good = compile_each(kernel, {"1", "2"});
  CHECK(good[0].module == good[1].module);
  CHECK(good[0].kernels[0].symbol != good[1].kernels[0].symbol);

  const auto mixed = compile_each(kernel, {"4", "3", "5"});
  CHECK(mixed[0].is_ok());
  CHECK(mixed[2].is_ok());
  CHECK_CONTAINS(mixed[1].first_error(), "k.cu(2): error: static assertion");
}

TEST_CASE_FIXTURE(Kitchen, "one variant's macros do not reach the next") {
  folder.write("twice.h", "#pragma once\nconstexpr int twice = 2 * V;");
  Build kernel = build(R"(
    #include "twice.h"
    #ifndef FIXED
    #define FIXED 0
    #endif
    #if V == 1
    #define ONLY_FIRST
    #endif
    #ifdef ONLY_FIRST
    static_assert(V == 1);
    #endif
    static_assert(twice == 2 * V && FIXED == 7);
    __global__ void k(int* out) { *out = twice; })");
  kernel.defines = {{"FIXED", "7"}};
  const auto results = compile_each(kernel, {"1", "2", "3"});
  REQUIRE(results[0].is_ok());
  CHECK(results[1].module == results[0].module);
  CHECK(results[2].module == results[0].module);
}

TEST_CASE_FIXTURE(Kitchen, "a source that cannot stand in a namespace compiles as it is") {
  CHECK(compile(build("#define GLOBAL(x) ::x\n__device__ int f() { return 1; } __global__ void k(int* out) { *out = "
                      "GLOBAL(f)(); }"))
            .is_ok());
}

TEST_CASE_FIXTURE(Kitchen, "a kernel that streams both its loads and its stores is marked") {
  const auto results = compile_each(build(R"(__global__ void k(float4* out, const float4* in) {
    const float4 value = V & 1 ? __ldcs(in) : *in;
    if (V & 2) __stcs(out, value); else *out = value;
  })"),
                                    {"1", "2", "3"});
  CHECK_FALSE(results[0].kernels.at(0).streams_both_ways);
  CHECK_FALSE(results[1].kernels.at(0).streams_both_ways);
  CHECK(results[2].kernels.at(0).streams_both_ways);
}

TEST_CASE_FIXTURE(Kitchen, "an asynchronous copy is as wide as it says") {
  const auto results = compile_each(build(R"(__global__ void k(const float* in) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2; cp.async.commit_group;" ::"r"(0), "l"(in), "n"(V));
  })"),
                                    {"4", "16"});
  CHECK(results[0].kernels.at(0).load_width == 4);
  CHECK(results[1].kernels.at(0).load_width == 16);
}

TEST_CASE_FIXTURE(Kitchen, "the same machine code has the same hash, and what it refers to counts") {
  const auto plain = compile_each(build("__global__ void k(int* out) { *out = V / 2; }"), {"2", "3", "4"});
  CHECK_FALSE(plain[0].kernels[0].code_hash.empty());
  CHECK(plain[0].kernels[0].code_hash == plain[1].kernels[0].code_hash);
  CHECK(plain[0].kernels[0].code_hash != plain[2].kernels[0].code_hash);
  CHECK(compile_each(build("__global__ void k(int* out) { *out = V / 2; } "), {"2"})[0].kernels[0].code_hash ==
        plain[0].kernels[0].code_hash);

  for (const std::string memory : {"__device__", "__constant__"}) {
    const auto tables = compile_each(
        build(memory + " int t[2] = {V / 2, 7}; __global__ void k(int* out) { *out = t[*out]; }"), {"2", "3", "4"});
    CHECK(tables[0].code_hash() == tables[1].code_hash());
    CHECK(tables[0].code_hash() != tables[2].code_hash());
  }
}

TEST_CASE_FIXTURE(Kitchen, "a kernel's parameters and its wait are read from the compile") {
  const Compiled compiled = compile(build(R"(
    namespace image {
    enum class Mode { a, b };
    template <typename T, Mode mode> __global__ void k(T* out, const float4* in, short s, double2 pair) {
      asm volatile("griddepcontrol.wait;");
      *out = in->x + s + pair.x;
    }
    })",
                                          "image::k<float, image::Mode::b>"));
  REQUIRE(compiled.is_ok());
  CHECK(compiled.kernels[0].parameter_sizes == std::vector{8, 8, 2, 16});
  CHECK(compiled.kernels[0].parameter_types == std::vector<std::string>{"float*", "float4 const*", "short", "double2"});
  CHECK(compiled.kernels[0].waits_for_previous_grid);
  CHECK_CONTAINS(compile(build("__global__ void other() {}")).first_error(), "\"k\" is undefined");
}

TEST_CASE_FIXTURE(Kitchen, "the cache is keyed by everything that decides the code") {
  folder.write("value.h", "#define VALUE 1");
  const std::string text = "#include \"value.h\"\n__global__ void k(int* out) { *out = VALUE; }";
  const Build first = build(text);
  CHECK_FALSE(is_cached(first));
  REQUIRE(compile(first).is_ok());
  CHECK(is_cached(build(text)));
  CHECK_FALSE(is_cached(first, "sm_80"));
  CHECK_FALSE(is_cached(build(text + "\n// edited")));
  Build changed = first;
  changed.options = {"--use_fast_math"};
  CHECK_FALSE(is_cached(changed));
  changed = first;
  changed.macros = {{"V", "1"}};
  CHECK_FALSE(is_cached(changed));
  folder.write("value.h", "#define VALUE 2");
  CHECK_FALSE(is_cached(build(text)));
}

TEST_CASE_FIXTURE(Kitchen, "a source with a Latin-1 comment is cached like any other") {
  const Build kernel = build(
      "// Gr\xF6\xDF"
      "e\n__global__ void k() {}");
  REQUIRE(compile(kernel).is_ok());
  CHECK(is_cached(kernel));
}

TEST_CASE_FIXTURE(Kitchen, "a damaged cache is compiled again") {
  const Build kernel = build("__global__ void k(int* out) { *out = 1; }");
  const Path module = CubinCache(cache()).module_path(compile(kernel).module);
  const std::string cubin = read_file(module);
  replace_file(module, cubin.substr(0, 100));
  CHECK(read_file(CubinCache(cache()).module_path(compile(kernel).module)) == cubin);
  replace_file(cache() / "cubins" / (cache_key(kernel, "sm_90") + ".json"), "{\"mod");
  CHECK(compile(kernel).is_ok());
}

TEST_CASE_FIXTURE(Kitchen, "options that cannot be honoured are refused by name") {
  Build kernel = build("__global__ void k() {}");
  for (const std::string option : {"-I/somewhere", "-arch=sm_80", "-Ofc=max"}) {
    kernel.options = {option};
    CHECK_CONTAINS(error_of([&] { compile(kernel); }), option);
  }
  kernel.options = {"--no-such-option"};
  CHECK_CONTAINS(compile(kernel).first_error(), "--no-such-option");
  kernel.options = {};
  CHECK_CONTAINS(error_of([&] { CompilePool(cache(), 1).submit(kernel, "sm_51"); }), "cannot compile for sm_51");
}

TEST_CASE_FIXTURE(Kitchen, "a space's arguments are held to the kernel's parameters") {
  folder.write("k.cu", "__global__ void k(float* out, long long n) { *out = n; }");
  const auto mismatch_of = [&](const std::string& arguments) {
    const Workload workload = workload_of(folder.write(
        "k.yaml", "kernel: {source: k.cu, entry: k}\nlaunch: {grid: 1, block: 1}\narguments: [" + arguments + "]"));
    const Build built = workload.build(workload.space().kernel, {});
    return signature_mismatch(workload, built, workload.call(workload.space().kernel, {}), compile(built))
        .value_or("fits");
  };
  const std::string out = "{name: out, type: f32, role: out, count: 1}";
  CHECK(mismatch_of(out + ", {name: n, type: i64, value: 1}") == "fits");
  CHECK_CONTAINS(mismatch_of(out), "takes 2 arguments (float*, long long), but the space passes 1");
  CHECK_CONTAINS(mismatch_of(out + ", {name: n, type: i32, value: 1}"),
                 "'n' is a scalar i32, but parameter 2 of k is long long");
  CHECK_CONTAINS(mismatch_of(out + ", {name: n, type: f64, value: 1}"), "'n' is a scalar f64");
  CHECK_CONTAINS(mismatch_of("{name: n, type: i64, value: 1}, " + out), "parameter 1 of k is float*");
  CHECK_CONTAINS(mismatch_of("{name: out, type: f64, role: out, count: 1}, {name: n, type: i64, value: 1}"),
                 "a buffer of f64");
}

TEST_CASE_FIXTURE(Kitchen, "the support kernels and every built-in compile from sm_75 to sm_120") {
  CompilePool pool(cache());
  std::deque<Workload> workloads;
  std::vector<Build> builds = support_kernel_builds();
  Random random;
  for (const std::string& name : builtin_names()) {
    const Workload& workload = workloads.emplace_back(workload_of(name));
    const VariantSet variants = workload.variants();
    for (int i = 0; i < 3; ++i)
      builds.push_back(workload.build(workload.space().kernel, variants.config_of(*variants.sample(random))));
  }
  for (const std::string architecture : {"sm_75", "sm_120"}) {
    for (const auto& future : pool.submit(builds, architecture)) CHECK_MESSAGE(future.get().is_ok(), future.get().log);
  }
}

}  // namespace memtune
