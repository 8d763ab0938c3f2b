#include "space/cuda_functions.h"

#include "base/text.h"

namespace memtune {
namespace {

// Each stem with each ending. Spaces separate both, and so a leading space is an empty ending.
struct Family {
  std::string_view stems;
  std::string_view endings;
  bool is_device_only = false;  // as are all that begin with __
};

constexpr Family families[] = {
    {"acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh cospi erf erfc erfcinv erfcx erfinv exp exp10 "
     "exp2 expm1 fabs fdim floor fma fmax fmin fmod frexp hypot ilogb j0 j1 jn ldexp lgamma llrint llround log log10 "
     "log1p log2 logb lrint lround modf nan nearbyint nextafter normcdf normcdfinv pow rcbrt remainder remquo rint "
     "round rsqrt scalbln scalbn sin sincos sincospi sinh sinpi sqrt tan tanh tgamma trunc y0 y1 yn",
     " f"},
    {"abs labs llabs min max umin umax llmin llmax ullmin ullmax isfinite isinf isnan signbit memcpy memset "
     "malloc free printf clock",
     ""},
    {"cyl_bessel_i0 cyl_bessel_i1 norm norm3d norm4d rhypot rnorm rnorm3d rnorm4d", " f", true},
    {"clock64 fdividef", "", true},
    {"atomicAdd atomicSub atomicExch atomicMin atomicMax atomicInc atomicDec atomicCAS atomicAnd atomicOr atomicXor",
     ""},
    {"make_char make_uchar make_short make_ushort make_int make_uint make_long make_ulong make_longlong make_ulonglong "
     "make_float make_double",
     "1 2 3 4"},
    {"tex1D tex2D tex3D", " Lod Grad"},
    {"tex1Dfetch tex1DLayered tex2DLayered tex2Dgather texCubemap", ""},
    {"surf1D surf2D surf3D", "read write"},
    {"__shfl __shfl_up __shfl_down __shfl_xor __ballot __any __all", "_sync"},
    {"__ldg __ldca __ldcg __ldcs __ldlu __ldcv __stwb __stcg __stcs __stwt", ""},
    {"__cos __exp __exp10 __fdivide __log __log10 __log2 __pow __saturate __sin __sincos __tan", "f"},
    {"__brev __clz __ffs __popc", " ll"},
    {"__byte_perm __funnelshift_l __funnelshift_r __hadd __rhadd __uhadd __urhadd __mul24 "
     "__umul24 __mulhi __umulhi __mul64hi __umul64hi __sad __usad __float_as_int __float_as_uint __int_as_float "
     "__uint_as_float __double_as_longlong __longlong_as_double",
     ""},
    {"__fadd __fsub __fmul __fdiv __fmaf __frcp __fsqrt __dadd __dsub __dmul __ddiv __fma __drcp __dsqrt __float2int "
     "__float2uint __int2float __uint2float __double2float __double2int",
     "_rn _rz _ru _rd"}};

}  // namespace

const std::vector<CudaFunction>& cuda_functions() {
  static const std::vector<CudaFunction> all = [] {
    std::vector<CudaFunction> names;
    for (const auto& [stems, endings, is_device_only] : families) {
      for (const std::string_view stem : split(stems, ' ')) {
        for (const std::string_view ending : split(endings, ' '))
          names.push_back({std::string(stem).append(ending), is_device_only || stem.starts_with("__")});
      }
    }
    return names;
  }();
  return all;
}

}  // namespace memtune
