#include <algorithm>

#include "base/text.h"
#include "source/host_code.h"
#include "source/source_instance.h"
#include "support/space_text.h"

namespace memtune {
namespace {

// The line that the compiler would report for `part`, going by the #line directives.
std::string reported_place(const std::string& text, const std::string& part) {
  const std::size_t position = text.find(part);
  REQUIRE(position != std::string::npos);
  const std::size_t mark = text.rfind("#line ", position);
  const std::size_t quote = text.find('"', mark);
  const auto lines_below = std::count(text.begin() + mark, text.begin() + position, '\n') - 1;
  return fmt::format("{}:{}", text.substr(quote + 1, text.find('"', quote + 1) - quote - 1),
                     std::stoi(text.substr(mark + 6)) + lines_below);
}

// Names that begin with `host` must go and those that begin with `kept` must stay, each on its line.
void check_host_code_goes(const std::string& text) {
  Source source{.text = text};
  remove_host_code(source, {"kept_by_the_space"});
  CAPTURE(source.text);
  const auto before = split(text, '\n');
  const auto after = split(source.text, '\n');
  REQUIRE(before.size() == after.size());
  CHECK(std::ranges::none_of(source.words, [](const std::string& word) { return word.starts_with("host_"); }));
  for (std::size_t i = 0; i < before.size(); ++i) {
    if (before[i].find("kept") != std::string::npos && before[i].find(" host_") == std::string::npos)
      CHECK(after[i] == before[i]);
  }
}

}  // namespace

TEST_CASE("local includes are written in once, and lines keep their places") {
  const TempFolder folder;
  folder.write("once.cuh", "#pragma once\n#include \"k.cu\"\nint once_body;");
  folder.write("inc/sub/guarded.h", "#ifndef G\n#define G\n#include \"near.h\"\nint guarded_body;\n#endif\n");
  folder.write("inc/sub/near.h", "int near_body;\n");
  const Path path = folder.write(
      "k.cu",
      "#include \"once.cuh\"\n#include <sub/guarded.h>\n// #include \"missing.h\"\n#include \"once.cuh\"\n"
      "#include <sub/guarded.h>\n#include <cuda_fp16.h>\nint last; // remark\nchar text[] = \"quoted\";\n");
  const Source source = read_source(path, std::array{folder / "inc"});
  CHECK(source.files.size() == 4);
  CHECK((source.system_includes == std::vector<std::string>{"cuda_fp16.h"}));
  CHECK(source.text.find("once_body") == source.text.rfind("once_body"));
  CHECK(source.text.find("guarded_body") == source.text.rfind("guarded_body"));
  CHECK(reported_place(source.text, "once_body") == "once.cuh:3");
  CHECK(reported_place(source.text, "guarded_body") == "sub/guarded.h:4");
  CHECK(reported_place(source.text, "int last") == "k.cu:7");
  CHECK(source.words.contains("near_body"));
  CHECK_FALSE(source.words.contains("remark"));
  CHECK_FALSE(source.words.contains("quoted"));
  CHECK_FALSE(source.chooses_includes);
}

TEST_CASE("a file that a macro names, or that the source asks after, is part of it") {
  const TempFolder folder;
  const Path path =
      folder.write("k.cu", "#define NAME \"named.h\"\n#include NAME\n#if __has_include(\"site.h\")\n#endif\n");
  std::set<std::string> digests;
  for (const auto& [name, text] : {std::pair("named.h", "1"), {"named.h", "2"}, {"site.h", ""}, {"unrelated.h", ""}}) {
    folder.write(name, text);
    digests.insert(read_source(path, {}).digest);
  }
  CHECK(digests.size() == 3);
}

TEST_CASE("an instance has no C linkage") {
  const Source source{.text = "extern \"C\" void f();\n#define KERNEL extern \"C\"\n"};
  CHECK_CONTAINS(instance_of(source, {}, "v"), "extern \"C++\" void f();\n#define KERNEL extern \"C++\"\n");
}

TEST_CASE("host functions, variables and types are blanked") {
  check_host_code_goes(R"(
const int kept_size = 4, kept_other = 5;
constexpr int kept_twice(int x) { return 2 * x; }
typedef struct { float x; } kept_point;
template <int n> struct kept_traits { static constexpr int value = n; };
template <> struct kept_traits<0> { static constexpr int value = 1; };
enum { kept_red, kept_blue };
struct __align__(8) kept_by_the_space {};
using host_list = std::vector<kept_point>;
const std::string host_title = "a; }";
float* host_data = nullptr;
static host_list host_points(3);
void (*host_callback)(int);
template <typename T, int n = 2> struct host_timer : kept_traits<n> { host_timer() : a{1}, b{2} {} int a, b; };
std::ostream& operator<<(std::ostream& host_stream, kept_point) { return host_stream; }
namespace outer::inner { extern "C" {
__constant__ float kept_table[kept_size];
__global__ void __launch_bounds__(kept_twice(32)) kept_kernel(kept_point* p) { p->x = kept_traits<0>::value + kept_blue; }
__host__ void host_only() {}
} }
void kept_kernel(int host_n) { outer::inner::kept_kernel<<<host_n, 1>>>(nullptr); }
__host__ __device__ inline int kept_both() { return 1; }
auto host_lambda = [] { return 1; };
int main(int host_count, char**) {
#pragma omp parallel for shared(host_count)
  for (;;) [=] __device__(int) {};
}
__device__ int kept_after_main;
)");
}

TEST_CASE("macros and #if branches do not mislead the removal of host code") {
  check_host_code_goes(R"(
#define BOTH __host__ __device__
#define KEPT_INLINE BOTH inline
#define MAKE(name) __device__ int name() { return 0; }
#define PICK(n) kept_pack##n
KEPT_INLINE int kept_helper() { return 1; }
MAKE(kept_made)
int host_after_macro() { return 0; }
struct kept_pack4 {};
float kept_unmarked(float x) { return x; }
struct kept_view {
  float* kept_data;
  __device__ float kept_at(int i) const { return kept_data[i]; }
 public:
  void host_print() const { printf("%p", kept_data); }
};
__global__ void kept_kernel(kept_view v, PICK(4) p) {
#if kept_flag
  if (kept_unmarked(1)) {
#else
  {
#endif
  }
}
void host_launch() {
#ifdef kept_debug
}
#else
}
#endif
)");
}

TEST_CASE("headers that only host code needs go, and those that nvcc would miss come") {
  Source source{.text = "#include <vector>\n#include <cmath>\n#include <cublas_v2.h>\n__device__ uint32_t n;\n",
                .system_includes = {"vector", "cmath", "cublas_v2.h"}};
  remove_host_code(source, {});
  CHECK(source.text == "\n#include <cmath>\n\n__device__ uint32_t n;\n");
  CHECK((source.system_includes == std::vector<std::string>{"cmath", "cstdint"}));
}

TEST_CASE("a source whose brackets do not pair up is left for the compiler to judge") {
  Source source{.text = "int main() {\n"};
  remove_host_code(source, {});
  CHECK(source.text == "int main() {\n");
}

TEST_CASE("a source that does not fit its space is refused at the space's line") {
  const TempFolder folder;
  folder.write("scale.cu", "__global__ void scale(float* out, const float* in, int n) { out[BLOCK] = in[VEC]; }\n");
  const auto error_with = [&](const char* from, const char* to) {
    return error_of([&] { workload_of(folder.write("space.yaml", edited(scale_space, from, to))); });
  };
  CHECK_CONTAINS(error_with("entry: scale", "entry: scael"),
                 "space.yaml:1:35: scale.cu has no kernel 'scael'; did you mean 'scale'?");
  CHECK_CONTAINS(error_with("scale.cu", "absent.cu"), "space.yaml:1:18: cannot read");
  CHECK_CONTAINS(error_with("role: out", "role: in"), "no variant could be verified");
}

}  // namespace memtune
