// Pieces of CUDA C++ that a tool which rewrites a source, or compiles it beside other code, can get wrong.
#pragma once

#include <string_view>

namespace memtune {

// In each text, @ makes a name unique, and $ is a tuned value. A term may use `x`, a float, and `i`, an unsigned.
struct LanguageFeature {
  std::string_view before_kernel;
  std::string_view term;
  std::string_view after_kernel;
  std::string_view header;  // the text of "header@.h"
};

// One that has a $ tunes the name N@.
inline constexpr LanguageFeature language_features[] = {
    {"#define N@ $", "N@"},
    {"#define N@ $u", "(N@ - 100) / 1e9f"},
    {"#ifndef N@\n#define N@ $\n#define OTHER@ 3\n#endif", "N@ * OTHER@"},
    {"#define N@ 8\n__device__ float early@() { return N@; }\n#undef N@\n#define N@ $", "early@() * x + N@",
     "#undef N@\n#define N@ 1"},
    {"#ifdef SITE@\n#define N@ SITE@\n#elif defined(REAL@)\n#define N@ 2.0f\n#else\n#define N@ $\n#endif", "i / N@"},
    {"#ifndef N@\n#ifdef REAL@\n#define N@ 2.0f\n#else\n#define N@ $u\n#endif\n#endif", "(N@ - 100) / 7"},
    {"#ifdef REAL@\n#define N@ 2.0f\n#elif defined(__linux__)\n#define N@ $u\n#endif\n#include <cstddef>",
     "(N@ - 100) / 7"},
    {"#define N@ ((size_t)$)", "(i * N@ * 100000007) >> 33"},
    {"#define N@ $\n#define JOIN@(a, b) a##b\n#define NAME@(n) JOIN@(value@_, n)\nconstexpr int value@_3 = 1, value@_5 "
     "= 2;",
     "NAME@(N@)"},
    {"#define N@ $\n#if N@ > 4\nconstexpr float big@ = 1;\n#else\nconstexpr float big@ = 2;\n#endif", "big@ * x"},
    {"constexpr size_t N@ = $;", "(i * N@ * 100000007) >> 33"},
    {"const int N@ = $;\n__device__ int own@() { const int N@ = 9; return N@; }", "own@() * x + N@"},
    {"static const unsigned char A@ = 1, N@ = $, B@ = 2;", "sizeof(N@) + N@ * B@ + A@"},
    {"constexpr auto N@{$.0f};", "x / N@"},
    {"enum { First@, N@ = $, Next@ };", "Next@"},
    {"struct Policy@ { static constexpr int N@ = $; };", "Policy@::N@"},
    {"namespace a@ { constexpr int N@ = 1; }\nnamespace b@ { constexpr int N@ = $; }", "b@::N@"},
    {"#include \"header@.h\"\n#include \"header@.h\"", "twice@()", "",
     "#ifndef GUARD@\n#define GUARD@\n#define N@ $\n__device__ inline int twice@() { return 2 * N@; }\n#endif"},
    {"#include \"header@.h\"\n#include \"header@.h\"", "N@", "", "#pragma once\nconstexpr long N@ = $;"},
    {"#define FILE@ \"header@.h\"\n#include FILE@", "named@", "", "constexpr int named@ = 7;"},
    {"#if __has_include(\"header@.h\")\n#include \"header@.h\"\n#else\n#define GAIN@ 3\n#endif", "GAIN@", "",
     "#define GAIN@ 5"},
    {"#if __has_include(\"absent@.h\")\n#define GAIN@ 5\n#else\n#define GAIN@ 3\n#endif", "GAIN@"},
    {"template <class T> constexpr T gain@ = T(1);\ntemplate <> constexpr float gain@<float> = 4;", "gain@<float>"},
    {"template <class T> struct Width@ { static constexpr int v = 1; };\ntemplate <> struct alignas(16) Width@<float> "
     "{ static constexpr int v = 4; };",
     "Width@<float>::v"},
    {"constexpr int half@(int v) { return v / 2; }\n__host__ __device__ constexpr float half@(float v) { return v / 2; "
     "}\nconstexpr float h@ = half@(7);",
     "h@"},
    {"template <class T> __device__ float first@(T) { return 0; }\ntemplate <class T> __device__ float use@(T a) { "
     "return first@(a); }\n__device__ float first@(float4 a) { return a.x; }",
     "use@(make_float4(x, 0, 0, 0))"},
    {"#include <cstdint>\ntemplate <class T> struct Is@ { static constexpr int v = 4; };\ntemplate <> struct "
     "Is@<uint64_t> { static constexpr int v = 8; };",
     "Is@<size_t>::v"},
    {"", "pow(x, 3)"},
    {"#define NDEBUG\n#include <cassert>\n__device__ float checked@(float v) { assert(v > 0); return v; }",
     "checked@(x)"},
    {"#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && defined(__linux__)\nconstexpr int order@ = 1;\n#else\nconstexpr "
     "int order@ = 2;\n#endif",
     "order@"},
    {"#ifdef __CUDACC_RTC__\nconstexpr int who@ = 1;\n#else\nconstexpr int who@ = 2;\n#endif", "who@"},
    {"struct Coarse@ { __device__ Coarse@(float) {} __device__ operator float() const { return 0; } };\n__device__ "
     "Coarse@ erfcinvf(Coarse@ v) { return v; }",
     "erfcinvf(x)"},
    {"__device__ float global@(float v) { return v + 1; }\n#define GLOBAL@(name) ::name", "GLOBAL@(global@)(x)"},
    {"__device__ float2 operator*(float2 a, int) { return {a.y, a.x}; }", "(make_float2(x, 1) * 2).y"},
    {"#include <strings.h>\nint compare@(char** v) { return strcasecmp(v[0], v[1]); }", "1"},
    {"#include <type_traits>\nstruct Own@ {};\nnamespace std { template <> struct common_type<Own@, int> { using type "
     "= char; }; }",
     "sizeof(std::common_type_t<Own@, int>)"},
    {"#include <climits>\n__device__ int which@(long) { return 1; }\n__device__ int which@(long long) { return 2; }",
     "which@(LONG_MAX)"},
    {"#pragma pack(push, 1)\nstruct Packed@ { char a; int b; };\n#pragma pack(pop)", "sizeof(Packed@)"},
    {"constexpr int line@ = __LINE__;", "line@"},
    {"__device__ float later@(float);", "later@(x)", "__device__ float later@(float v) { return v * v; }"},
    {"template <int n> __global__ void other@() {}\ntemplate <class T> void launch@(T*) { other@<4><<<1, 1>>>(); }",
     "2", "template void launch@<float>(float*);"},
    {"namespace { __device__ float hidden@(float v) { return 3 * v; } }\ninline namespace v@ { constexpr int version@ "
     "= 2; }",
     "hidden@(x) * version@"},
    {"constexpr char text@[] = R\"x(#include \"no.h\" */ )\" })x\";\nconstexpr int length@ = sizeof text@;", "length@"},
};

}  // namespace memtune
