#include "ptx/code_summary.h"

#include "support/support.h"

namespace memtune {
namespace {

TEST_CASE("a summary has the parameters' bytes and the registers that instructions read, and none of a comment's") {
  const CodeSummary code(R"(
.visible .entry blur(.param .u64 blur_param_0, .param .align 8 .b8 blur_param_1[32], .param .align 4 .b8 blur_param_2[64],
                     .param .u32 blur_param_3, .param .u32 blur_param_10) {
  ld.param.u64 %rd1, [blur_param_0];
  ld.param.v2.u32 {%r1, %r2}, [blur_param_1+8];
  mov.b64 %rd2, blur_param_2;
  ld.param.u32 %r3, [blur_param_10];
  mov.u32 %r4, %ntid.x;
  mov.u64 %rd3, %clock64;
  red.global.add.u32 [%rd1+4], 1;
  // atom.global.add.u32 %r5, [blur_param_3], %ntid.y;
  ret;
})");
  CHECK(code.may_load(0, 0, 8));
  CHECK(!code.may_load(1, 0));
  CHECK(code.may_load(1, 15));
  CHECK(!code.may_load(1, 16));
  CHECK(!code.may_load(1, 8, 8));
  CHECK(code.may_load(2, 40, 8));
  CHECK(!code.may_load(3, 0));
  CHECK(code.reads("ntid", 0));
  CHECK(!code.reads("ntid", 1));
  CHECK(!code.reads("tid", 0));
  CHECK(code.reads("clock"));
  CHECK(!code.has_atomics());
  CHECK(CodeSummary(".entry k() { @%p1 atom.global.add.u32 %r1, [%rd1], 1; }").has_atomics());
}

}  // namespace
}  // namespace memtune
