#include "source/cuda_functions.h"

#include "base/text.h"

namespace memtune {
namespace {

// Each stem with each ending. Spaces separate both, and so a leading space is an empty ending.
struct Family {
  std::string_view stems;
  std::string_view endings;
  bool may_be_undeclared = false;  // as are all that begin with __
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
     " _block _system", true},
    {"make_char make_uchar make_short make_ushort make_int make_uint make_long make_ulong make_longlong make_ulonglong "
     "make_float make_double",
     "1 2 3 4"},
    {"make_long4 make_ulong4 make_longlong4 make_ulonglong4 make_double4", "_16a _32a", true},
    {"tex1D tex2D tex3D tex1DLayered tex2DLayered texCubemap texCubemapLayered", " Lod Grad"},
    {"tex1Dfetch tex2Dgather", ""},
    {"surf1D surf2D surf3D surf1DLayered surf2DLayered surfCubemap surfCubemapLayered", "read write"},
    {"__shfl __shfl_up __shfl_down __shfl_xor __ballot __any __all", " _sync"},
    {"__uni __match_any __match_all __reduce_add __reduce_min __reduce_max __reduce_and __reduce_or __reduce_xor "
     "__barrier",
     "_sync"},
    {"__barrier_sync_count __syncthreads_and __syncthreads_or __syncthreads_count __syncwarp __nanosleep "
     "__cluster_map_shared_rank __cluster_map_shared_multicast __cluster_query_shared_rank",
     ""},
    {"__ldg __ldca __ldcg __ldcs __ldlu __ldcv __stwb __stcg __stcs __stwt", ""},
    {"__is", "Global Shared Constant Local GridConstant CtaShared ClusterShared"},
    {"__cvta_generic_to_", "global shared constant local grid_constant"},
    {"__cvta_global __cvta_shared __cvta_constant __cvta_local __cvta_grid_constant", "_to_generic"},
    {"__cos __exp __exp10 __fdivide __log __log10 __log2 __pow __saturate __sin __sincos __tan __tanh", "f"},
    {"__brev __clz __ffs __popc", " ll"},
    {"__byte_perm __funnelshift_l __funnelshift_lc __funnelshift_r __funnelshift_rc __fns __dp2a_lo __dp2a_hi __dp4a "
     "__hadd __rhadd __uhadd __urhadd __mul24 __umul24 __mulhi __umulhi __mul64hi __umul64hi __sad __usad "
     "__float_as_int __float_as_uint __int_as_float __uint_as_float __double_as_longlong __longlong_as_double "
     "__double2hiint __double2loint __hiloint2double __int2double_rn __uint2double_rn __frsqrt_rn",
     ""},
    {"__fadd __fsub __fmul __fdiv __fmaf __fmaf_ieee __frcp __fsqrt __dadd __dsub __dmul __ddiv __fma __drcp __dsqrt "
     "__float2int __float2uint __float2ll __float2ull __int2float __uint2float __ll2float __ull2float __double2float "
     "__double2int __double2uint __double2ll __double2ull __ll2double __ull2double",
     "_rn _rz _ru _rd"},
    {"__vabs __vabsss __vabsdiffs __vabsdiffu __vadd __vaddss __vaddus __vsub __vsubss __vsubus __vneg __vnegss "
     "__vavgs __vavgu __vhaddu __vmaxs __vmaxu __vmins __vminu __vsads __vsadu __vcmpeq __vcmpne __vcmpges __vcmpgeu "
     "__vcmpgts __vcmpgtu __vcmples __vcmpleu __vcmplts __vcmpltu __vseteq __vsetne __vsetges __vsetgeu __vsetgts "
     "__vsetgtu __vsetles __vsetleu __vsetlts __vsetltu",
     "2 4"},
    {"__viaddmax __viaddmin __vibmax __vibmin __vimax3 __vimin3", "_s32 _u32 _s16x2 _u16x2"},
    {"__viaddmax __viaddmin __vimax __vimin __vimax3 __vimin3", "_s32_relu _s16x2_relu"},
    // From cuda_fp16.h, cuda_bf16.h and cuComplex.h. A float converts to what the h functions take.
    {"__float2half __float2bfloat16", " _rn _rz _ru _rd"},
    {"__float2half2_rn __floats2half2_rn __double2half __float2bfloat162_rn __floats2bfloat162_rn __double2bfloat16",
     ""},
    {"hceil hcos hexp hexp10 hexp2 hfloor hlog hlog10 hlog2 hrcp hrint hrsqrt hsin hsqrt htanh htanh_approx htrunc "
     "make_half2 make_bfloat162 make_cuComplex make_cuFloatComplex make_cuDoubleComplex",
     "", true}};

}  // namespace

const std::vector<CudaFunction>& cuda_functions() {
  static const std::vector<CudaFunction> all = [] {
    std::vector<CudaFunction> names;
    for (const auto& [stems, endings, may_be_undeclared] : families) {
      for (const std::string_view stem : split(stems, ' ')) {
        for (const std::string_view ending : split(endings, ' '))
          names.push_back({std::string(stem).append(ending), may_be_undeclared || stem.starts_with("__")});
      }
    }
    return names;
  }();
  return all;
}

}  // namespace memtune
