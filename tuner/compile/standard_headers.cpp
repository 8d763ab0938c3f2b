#include "compile/standard_headers.h"

#include <fmt/format.h>

#include <vector>

#include "base/text.h"
#include "source/cpp_tokens.h"

namespace memtune {
namespace {

// The 64-bit types are long long, as libcu++ declares them under NVRTC; a second, different typedef would be an error.
constexpr std::string_view prelude_text = R"text(
typedef signed char int8_t; typedef short int16_t; typedef int int32_t; typedef long long int64_t;
typedef unsigned char uint8_t; typedef unsigned short uint16_t; typedef unsigned uint32_t; typedef unsigned long long uint64_t;
typedef int64_t intptr_t; typedef uint64_t uintptr_t; typedef long ssize_t;
typedef unsigned short ushort; typedef unsigned uint; typedef unsigned long ulong;
#define offsetof(type, member) __INTADDR__(&((type*)0)->member)
#define CHAR_BIT 8
#define SCHAR_MIN (-128)
#define SCHAR_MAX 127
#define UCHAR_MAX 255
#define SHRT_MIN (-SHRT_MAX - 1)
#define SHRT_MAX 0x7fff
#define USHRT_MAX 0xffff
#define INT_MIN (-INT_MAX - 1)
#define INT_MAX 0x7fffffff
#define UINT_MAX 0xffffffff
#define LONG_MIN LLONG_MIN
#define LONG_MAX LLONG_MAX
#define ULONG_MAX ULLONG_MAX
#define LLONG_MIN (-LLONG_MAX - 1)
#define LLONG_MAX 0x7fffffffffffffffLL
#define ULLONG_MAX 0xffffffffffffffffULL
#define INT8_MIN SCHAR_MIN
#define INT8_MAX SCHAR_MAX
#define INT16_MIN SHRT_MIN
#define INT16_MAX SHRT_MAX
#define INT32_MIN INT_MIN
#define INT32_MAX INT_MAX
#define INT64_MIN LLONG_MIN
#define INT64_MAX LLONG_MAX
#define UINT8_MAX UCHAR_MAX
#define UINT16_MAX USHRT_MAX
#define UINT32_MAX UINT_MAX
#define UINT64_MAX ULLONG_MAX
#define SIZE_MAX ULLONG_MAX
#define INT64_C(number) number##LL
#define UINT32_C(number) number##U
#define UINT64_C(number) number##ULL
#define FLT_MIN 1.17549435e-38f
#define FLT_MAX 3.40282347e+38f
#define FLT_EPSILON 1.19209290e-7f
#define DBL_MIN 2.2250738585072014e-308
#define DBL_MAX 1.7976931348623157e+308
#define DBL_EPSILON 2.2204460492503131e-16
#define INFINITY __builtin_bit_cast(float, 0x7f800000U)
#define NAN __builtin_bit_cast(float, 0x7fc00000U)
#define HUGE_VALF INFINITY
#define HUGE_VAL __builtin_bit_cast(double, 0x7ff0000000000000ULL)
#define M_E 2.71828182845904523536
#define M_LOG2E 1.44269504088896340736
#define M_LOG10E 0.434294481903251827651
#define M_LN2 0.693147180559945309417
#define M_LN10 2.30258509299404568402
#define M_PI 3.14159265358979323846
#define M_PI_2 1.57079632679489661923
#define M_PI_4 0.785398163397448309616
#define M_1_PI 0.318309886183790671538
#define M_2_PI 0.636619772367581343076
#define M_2_SQRTPI 1.12837916709551257390
#define M_SQRT2 1.41421356237309504880
#define M_SQRT1_2 0.707106781186547524401
)text";

// NVRTC declares these itself, outside std.
constexpr std::string_view names_for_std =
    "size_t ptrdiff_t int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t intptr_t uintptr_t printf "
    "memcpy "
    "memset abs fabs fmin fmax fmod fma fdim floor ceil trunc round lround rint nearbyint remainder sqrt cbrt hypot "
    "pow "
    "exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh erf erfc "
    "lgamma tgamma ldexp frexp modf copysign nextafter signbit isnan isinf isfinite fabsf fminf fmaxf sqrtf expf logf";

// The prelude has what kernels use of the first, and they use nothing of the rest.
constexpr std::string_view empty_headers =
    "cstdint stdint.h cinttypes inttypes.h climits limits.h cfloat float.h cmath math.h cassert assert.h cstdio "
    "stdio.h "
    "cstdlib stdlib.h cstring string.h stdbool.h cstdarg stdarg.h ctime time.h cctype ctype.h cerrno errno.h malloc.h "
    "memory.h iostream istream ostream iomanip fstream sstream string string_view vector deque list map set "
    "unordered_map unordered_set queue stack memory numeric random stdexcept exception thread mutex filesystem "
    "iterator "
    "new initializer_list cstddef stddef.h";

// These are libcu++'s, which take up to a second to compile; so is whatever else in std a source then uses.
constexpr std::string_view forwarded_headers = "limits utility array tuple functional complex bit optional span";

// Most kernels that include <type_traits> want only these, and are spared that second.
constexpr std::string_view few_traits_text = R"text(#pragma once
#if defined(MEMTUNE_FEW_TRAITS) && __cplusplus >= 201703L
namespace std {
template <class T, T v> struct integral_constant {
  static constexpr T value = v; using value_type = T; using type = integral_constant;
  constexpr operator T() const { return v; } constexpr T operator()() const { return v; }
};
template <bool v> using bool_constant = integral_constant<bool, v>;
using true_type = bool_constant<true>; using false_type = bool_constant<false>;
template <class A, class B> constexpr bool is_same_v = false;
template <class A> constexpr bool is_same_v<A, A> = true;
template <class A, class B> struct is_same : bool_constant<is_same_v<A, B>> {};
template <bool, class A, class B> struct conditional { using type = A; };
template <class A, class B> struct conditional<false, A, B> { using type = B; };
template <bool v, class A, class B> using conditional_t = typename conditional<v, A, B>::type;
template <bool, class T = void> struct enable_if {};
template <class T> struct enable_if<true, T> { using type = T; };
template <bool v, class T = void> using enable_if_t = typename enable_if<v, T>::type;
template <class T, class... Any> constexpr bool memtune_is_one_of = (is_same_v<const volatile T, const volatile Any> || ...);
template <class T> constexpr bool is_floating_point_v = memtune_is_one_of<T, float, double, long double>;
template <class T> constexpr bool is_integral_v = memtune_is_one_of<T, bool, char, signed char, unsigned char, wchar_t,
    char16_t, char32_t, short, unsigned short, int, unsigned, long, unsigned long, long long, unsigned long long>;
template <class T> struct is_floating_point : bool_constant<is_floating_point_v<T>> {};
template <class T> struct is_integral : bool_constant<is_integral_v<T>> {};
}
#else
#include <cuda/std/type_traits>
namespace std { using namespace ::cuda::std; }
#endif
)text";

constexpr std::string_view cheap_names =
    "integral_constant bool_constant true_type false_type is_same is_same_v conditional conditional_t enable_if "
    "enable_if_t "
    "is_floating_point is_floating_point_v is_integral is_integral_v min max clamp move forward numeric_limits";

constexpr std::string_view algorithm_text = R"text(#pragma once
namespace std {
template <class T> constexpr const T& min(const T& a, const T& b) { return b < a ? b : a; }
template <class T> constexpr const T& max(const T& a, const T& b) { return a < b ? b : a; }
template <class T> constexpr const T& clamp(const T& x, const T& low, const T& high) { return x < low ? low : high < x ? high : x; }
}
)text";

// The real <cub/cub.cuh> also holds the algorithms that launch kernels, which NVRTC refuses.
constexpr std::string_view cub_parts =
    "block/block_adjacent_difference block/block_discontinuity block/block_exchange block/block_histogram "
    "block/block_load block/block_merge_sort block/block_radix_sort block/block_reduce block/block_scan "
    "block/block_store warp/warp_exchange warp/warp_load warp/warp_merge_sort warp/warp_reduce warp/warp_scan "
    "warp/warp_store thread/thread_load thread/thread_store thread/thread_operators";

std::string for_each_word(std::string_view words, fmt::format_string<std::string_view&> line) {
  std::string text;
  for (std::string_view word : split(words, ' ')) text += fmt::format(line, word);
  return text;
}

std::vector<StandardHeader> make_headers() {
  std::vector<StandardHeader> headers{{"algorithm", std::string(algorithm_text)},
                                      {"type_traits", std::string(few_traits_text)},
                                      {"chrono", "namespace std { namespace chrono {} }\n"},
                                      {"cub/cub.cuh", for_each_word(cub_parts, "#include <cub/{}.cuh>\n")}};
  for (const std::string_view name : split(empty_headers, ' ')) headers.push_back({std::string(name), "\n"});
  for (const std::string_view name : split(forwarded_headers, ' ')) {
    headers.push_back(
        {std::string(name),
         fmt::format("#include <cuda/std/{}>\nnamespace std {{ using namespace ::cuda::std; }}\n", name)});
  }
  return headers;
}

}  // namespace

std::span<const StandardHeader> standard_headers() {
  static const std::vector<StandardHeader> headers = make_headers();
  return headers;
}

const std::string& standard_prelude() {
  static const std::string prelude = fmt::format("{}namespace std {{ {}}}\n#line 1 \"space file\"\n", prelude_text,
                                                 for_each_word(names_for_std, "using ::{}; "));
  return prelude;
}

std::string prelude_for(std::string_view text) {
  bool needs_few = text.find("<type_traits>") != std::string_view::npos;
  for (std::size_t at = text.find("std"); needs_few && at != std::string_view::npos; at = text.find("std", at + 1)) {
    const std::vector<CppToken> tokens = cpp_tokens(text.substr(at, 64));
    if (tokens[0].text != "std" || (at > 0 && is_word_character(text[at - 1]))) continue;
    needs_few = tokens.size() > 2 && tokens[1].text == "::" &&
                (is_among(tokens[2].text, cheap_names) || is_among(tokens[2].text, names_for_std));
  }
  return (needs_few ? "#define MEMTUNE_FEW_TRAITS\n" : "") + standard_prelude();
}

}  // namespace memtune
