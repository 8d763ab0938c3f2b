#include "source/tuned_names.h"

#include <boost/algorithm/string/replace.hpp>

#include "support/support.h"

namespace memtune {
namespace {

// The source as a build with N at that value sees it. What is defined before it begins stands in front, in brackets.
std::string with_n(const std::string& text, const std::string& value = "64",
                   const std::map<std::string, std::string>& fixed = {}) {
  const TempFolder folder;
  const Source source = with_values_open(read_source(folder.write("k.cu", text), {}), {{"N"}, fixed, {"k"}});
  std::string edited = source.files[0].text;
  const std::vector<Macro> macros = macros_for(source, std::vector<Macro>{{"N", value}});
  if (!macros.empty() && macros.back().name == "N") edited.insert(0, "[N " + macros.back().value + "]");
  for (const Macro& macro : macros) {
    if (macro.name != "N") boost::replace_all(edited, macro.name, macro.value);
  }
  boost::replace_all(edited, "  ", " ");
  return edited;
}

TEST_CASE("a tuned value keeps its type") {
  CHECK(with_n("#define N 32") == "#define N 64");
  CHECK(with_n("#define N (32UL) // why") == "#define N 64UL // why");
  CHECK(with_n("#define N 1.5f") == "#define N 64.0f");
  CHECK(with_n("#define N 1e3", "0.5") == "#define N 0.5");
  CHECK(with_n("#define N true", "0") == "#define N false");
  CHECK(with_n("#define N size_t(1) \\\n<< 5\nint x;") == "#define N (0 ? (size_t(1) << 5) : 64)\\\n\nint x;");
  CHECK(with_n("#define N float", "double") == "#define N double");
  CHECK(with_n("constexpr auto N = 32u;") == "constexpr auto N = 64u;");
  CHECK(with_n("constexpr Edge N = Edge::wrap;", "clamp") == "constexpr Edge N = Edge::clamp;");
}

TEST_CASE("each branch of an #if keeps its own type, since only the compiler knows which is taken") {
  CHECK(with_n("#ifdef SITE\n#define N SITE\n#elif A\n#define N 1.5f\n#else\n#define N 2\n#endif") ==
        "#ifdef SITE\n#define N (0 ? (SITE) : 64)\n#elif A\n#define N 64.0f\n#else\n#define N 64\n#endif");
  CHECK(with_n("#if A\n#define N 1.5f\n#elif B\n#define N 2u\n#endif") ==
        "[N 64]#if A\n#define N 64.0f\n#elif B\n#define N 64u\n#endif");
  // Defining N beforehand would hide them all.
  CHECK(
      with_n(
          "#ifndef N\n#if A\n#define N 1u\n#else\n#if B\n#define N 2.0\n#else\n#define N 3\n#endif\n#endif\n#endif") ==
      "#ifndef N\n#if A\n#define N 64u\n#else\n#if B\n#define N 64.0\n#else\n#define N 64\n#endif\n#endif\n#endif");
}

TEST_CASE("a definition in a branch that may not be taken does not hide the one outside") {
  const auto with_branch = [](const std::string& test, const std::string& outer, const std::string& inner) {
    return fmt::format(
        "constexpr int N = {};\n__global__ void k(int* o) {{\n{}\nconstexpr int N = {};\n#endif\n*o = N; }}", outer,
        test, inner);
  };
  for (const std::string test : {"#ifdef X", "#if __CUDA_ARCH__ < 800", "#if defined(X) && Y"})
    CHECK(with_n(with_branch(test, "3", "5")) == with_branch(test, "64", "64"));
  for (const std::string test : {"#if 0", "#define ON 0\n#if ON || 2 < 1", "#if 1\n#else"})
    CHECK(with_n(with_branch(test, "3", "5")) == with_branch(test, "64", "5"));
  for (const std::string test : {"#if 1", "#define ON 2\n#if !(ON <= 1) && defined ON", "#ifndef X"})
    CHECK(with_n(with_branch(test, "3", "5")) == with_branch(test, "3", "64"));
  CHECK(
      with_n(
          "const int N = 3; __global__ void k() {\n#if _A\nconst int N = 1;\n#else\nconst int N = 2;\n#endif\nN; }") ==
      "const int N = 3; __global__ void k() {\n#if _A\nconst int N = 64;\n#else\nconst int N = 64;\n#endif\nN; }");
  CHECK(with_n("const int N = 3;\n#ifdef X\nnamespace v { const int N = 5;\n#endif\n__global__ void k() { N; }\n#ifdef "
               "X\n}\n#endif")
            .starts_with("const int N = 64;"));
}

TEST_CASE("a source that limits a macro's value limits the tuned value too") {
  const std::string kernel = "\n__global__ void k(int* o) { *o = N; }";
  for (const std::string test : {"#if N > 48", "#define BYTES (4 * N)\n#if BYTES > 192", "#if N <= 48\n#else",
                                 "#if A\n#elif defined(N) && N > 48", "#if N > 48\n#define LARGE\n#endif\n#ifdef LARGE",
                                 "#if N > 48\n#undef N\n#endif\n#ifndef N"}) {
    const std::string limit = test + "\n#undef N\n#define N 48\n#endif" + kernel;
    CHECK(with_n("#define N 32u\n" + limit) == "#define N 64u\n" + limit);
    CHECK(with_n(limit) == "[N 64]" + limit);
  }
  CHECK(with_n("#if !N\n#define N 32u\n#endif" + kernel).ends_with("#define N 64u\n#endif" + kernel));
  CHECK(with_n("#if defined(N)\n#undef N\n#endif\n#define N 32u" + kernel).ends_with("#define N 64u" + kernel));
}

TEST_CASE("a macro that push_macro puts away is the kernel's again after pop_macro") {
  const std::string helper =
      "#pragma push_macro(\"N\")\n#undef N\n#define N 8\n__device__ int f() { return N; }\n#pragma pop_macro(\"N\")\n";
  const std::string kernel = "__global__ void k(int* o) { *o = N + f(); }\n";
  CHECK(with_n("#define N 32\n" + helper + kernel) == "#define N 64\n" + helper + kernel);
  CHECK(with_n("#define N 32\n" + kernel + helper) == "#define N 64\n" + kernel + helper);
}

TEST_CASE("a helper's constant is never tuned in place of one that a branch may hide it with") {
  const auto source = [](const std::string& test, int own) {
    return fmt::format(
        "const int N = 5; __device__ int f() {{ return N; }} __global__ void k() {{\n{}\nconst int N = "
        "{};\n#endif\nf() * N; }}",
        test, own);
  };
  CHECK(with_n(source("#if X == 2", 3), "64", {{"X", "2"}}) == source("#if X == 2", 64));
  for (const std::string test :
       {"#if __CUDA_ARCH__ >= 800", "#ifdef INT_MAX", "#undef assert\n#include <cassert>\n#ifdef assert"})
    CHECK_THROWS_WITH(with_n(source(test, 3)), doctest::Contains("'N' is 3 in a branch of an #if in k, and 5 outside"));
  CHECK(with_n("#define N 5\nint a = N;\n#ifndef KEEP\n#undef N\n#define N 3\n#endif\n__global__ void k() { N; }")
            .find("#define N 5\n") != std::string::npos);
}

TEST_CASE("a value that is spread over the branches of an #if is replaced in all of them") {
  CHECK(with_n("const int N =\n#ifdef X\n5;\n#else\n3;\n#endif\nint x;") == "const int N = 64;\n\n\n\n\n\nint x;");
  CHECK(with_n("const int N = 2 *\n#if _A\n5\n#else\n3\n#endif\n;") == "const int N = 64\n\n\n\n\n\n;");
  CHECK(with_n("enum {\n#if _A\nN = 5\n#else\nN = 3\n#endif\n, B };") ==
        "enum {\n#if _A\nN = 64\n#else\nN = 64\n#endif\n, B };");
  CHECK(with_n("enum { N = 3\n#if _A\n, B\n#endif\n};") == "enum { N = 64\n#if _A\n, B\n#endif\n};");
  CHECK_THROWS_WITH(with_n("const int N =\n#if _A\n5; int x;\n#else\n3;\n#endif\nint y;"),
                    doctest::Contains("'N' is spread over the branches"));
}

TEST_CASE("where a kernel writes both the plain name and a qualified one, the plain one is tuned") {
  const std::string both = "const int N = {}; namespace a {{ const int N = {}; }} __global__ void k() {{ {} }}";
  const auto source = [&](int plain, int qualified, const char* body) {
    return fmt::format(fmt::runtime(both), plain, qualified, body);
  };
  CHECK(with_n(source(3, 5, "N + a::N;")) == source(64, 5, "N + a::N;"));
  CHECK(with_n(source(3, 5, "a::N;")) == source(3, 64, "a::N;"));
  CHECK(with_n(source(3, 5, "using a::N; N;")) == source(3, 64, "using a::N; N;"));
}

TEST_CASE("a constant of any spelling is tuned in place") {
  CHECK(with_n("static size_t const M = 1, N = 1 << 5, O = 2;") == "static size_t const M = 1, N = 64, O = 2;");
  CHECK(with_n("constexpr std::uint32_t N{32};") == "constexpr std::uint32_t N{ 64};");
  CHECK(with_n("const int N(32);") == "const int N( 64);");
  CHECK(with_n("const int N = Pick<1, 2>::value, O = 3 < 4;") == "const int N = 64, O = 3 < 4;");
  CHECK(with_n("enum { M, N, O };") == "enum { M, N = 64, O };");
  CHECK(with_n("enum class E : long { N = f(1, 2) };") == "enum class E : long { N = 64 };");
  CHECK(with_n("struct C { public: static constexpr int N = 32; };") ==
        "struct C { public: static constexpr int N = 64; };");
  CHECK(with_n("template <class T> constexpr int N = sizeof(T);") == "template <class T> constexpr int N = 64;");
  CHECK(with_n("using N = std::int32_t;", "float") == "using N = float;");
  CHECK(with_n("typedef unsigned int N;", "float") == "typedef float N;");
  CHECK(with_n("constexpr int N [[maybe_unused]] = 4;") == "constexpr int N [[maybe_unused]] = 64;");
  CHECK(with_n("const int N __attribute__((unused)) = 4;") == "const int N __attribute__((unused)) = 64;");
  CHECK(with_n("struct C { static const int N; }; const int C::N = 4;") ==
        "struct C { static const int N; }; const int C::N = 64;");
}

TEST_CASE("a variable that is given a number and never changes is a constant") {
  for (const std::string text :
       {"CONSTANT int N = 32;", "__constant__ int N = 32;", "struct C { int N = 32; };",
        "template <int N = 32> __device__ void f();", "__global__ void k() { int N = 32; f(N <= 2, N == 1); }"})
    CHECK(with_n(text) == boost::replace_all_copy(text, "32", "64"));
  for (const std::string change : {"N = 1", "N <<= 1", "N += 2", "++N", "N--", "f(&N)"}) {
    const std::string text = "__global__ void k() { int N = 32; " + change + "; }";
    CHECK(with_n(text) == text);
  }
}

TEST_CASE("a value in a file that a macro names is tuned") {
  const TempFolder folder;
  folder.write("config.h", "#define N 32u");
  const Path path = folder.write("k.cu", "#define CONFIG \"config.h\"\n#include CONFIG\nint a[N];");
  const Source source = with_values_open(read_source(path, {}), {{"N"}, {}, {"k"}});
  const Macro macro = macros_for(source, std::vector<Macro>{{"N", "64"}}).at(0);
  CHECK(source.files.at(1).text == "#define N  " + macro.name);
  CHECK(macro.value == "64u");
}

TEST_CASE("what is tuned is the name that the kernel sees") {
  const std::string kernel = " __global__ void k() { f(N); }";
  const std::string helper = " __device__ void f(int) { const int N = 4; }";
  CHECK(with_n("const int N = 32;" + helper + kernel) == "const int N = 64;" + helper + kernel);
  CHECK(with_n("const int N = 1; __global__ void k() { const int N = 2; }") ==
        "const int N = 1; __global__ void k() { const int N = 64; }");
  CHECK(with_n("const int N = 1; namespace a { const int N = 2;" + kernel + " }") ==
        "const int N = 1; namespace a { const int N = 64;" + kernel + " }");
  const std::string two = "struct A { enum { N = 1 }; }; struct B { enum { N = 2 }; };";
  CHECK_CONTAINS(with_n(two + " __global__ void k() { f(B::N); }"), "N = 1 }; }; struct B { enum { N = 64 }");
  CHECK_CONTAINS(error_of([&] { with_n(two + " __global__ void k() { f<B>(); }"); }),
                 "'N' has different values in A and in B");
  CHECK(with_n("#define N 8\n#undef N\n#define N 32\n" + kernel + "\n#undef N\n#define N 2") ==
        "#define N 8\n#undef N\n#define N 64\n" + kernel + "\n#undef N\n#define N 2");
  // In each, the 32 is what the kernel depends on, and the 4 is someone's own.
  for (const std::string text :
       {"#define N 32\n__device__ int f() { return N; }\n#undef N\n__global__ void k() { f(); }",
        "#define N 4\n#undef N\nconst int N = 32; __global__ void k() { f(N); }",
        "const int N = 32; __global__ void k() { f(N); if (a) { const int N = 4; f(N); } }",
        "const int N = 4; __global__ void k(P* p) { f(p->N); const int N = 32; f(N); }",
        "__global__ void k() { const int N = 32; f(N); if (a) { const int N = 4; f(N); } }",
        "__device__ int f() { const int N = 4; }\n#define N 32\n__global__ void k() { f(N); }"})
    CHECK(with_n(text) == boost::replace_all_copy(text, "32", "64"));
}

TEST_CASE("a name is defined before the source only where the source may give it no value") {
  for (const std::string used : {"int a[N];", "void f() { for (; i < M * N; ) for (; i > N; ) return a * N; }",
                                 "void f() { a = b * N; g(a & N, (int)N); }"})
    CHECK(with_n(used) == "[N 64]" + used);
  CHECK(with_n("#ifndef N\n#define N 32\n#define M 1\n#endif") == "#ifndef N\n#define N 64\n#define M 1\n#endif");
  CHECK(with_n("#if A\n#define N 1u\n#else\n#define N 2u\n#endif") ==
        "#if A\n#define N 64u\n#else\n#define N 64u\n#endif");
  CHECK(with_n("#if A\n#define N 1u\n#elif B\n#define N 2u\n#endif") ==
        "[N 64u]#if A\n#define N 64u\n#elif B\n#define N 64u\n#endif");
  CHECK(with_n("#if A\n#define N 1\n#else\n#if B\n#define N 2\n#endif\n#endif").starts_with("[N 64]"));
  const std::string standalone = "#ifndef kernel_tuner\nconst int N = 16;\n#endif";
  CHECK(with_n(standalone, "64", {{"kernel_tuner", "1"}}) == "[N 64]" + standalone);
  CHECK(with_n("#ifdef ALONE\nconst int N = 16;\n#endif") == "[N 64]#ifdef ALONE\nconst int N = 64;\n#endif");
  CHECK(with_n("__global__ void k() { f(N); } int main() { const int N = 5; }") ==
        "[N 64]__global__ void k() { f(N); } int main() { const int N_of_host_code = 64; }");
  for (const char* declared : {"__device__ void f(const int N = 3);", "template <int N> __device__ void f();",
                               "__device__ void f() { dim3 N(4); }", "__device__ void f() { Tile<4> N; }"})
    CHECK(with_n(declared) == declared);
}

}  // namespace
}  // namespace memtune
