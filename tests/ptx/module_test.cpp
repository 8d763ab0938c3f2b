#include "ptx/module.h"

#include "support/support.h"

namespace memtune {
namespace {

TEST_CASE("a kernel's stack is unbounded only if it reaches a recursion, a call through a pointer or an alloca") {
  const PtxModule module(R"(
.extern .func (.param .b32 result) vprintf(.param .b64 format, .param .b64 values);
.func odd();
.func even() { call.uni odd, (); ret; }
.func odd() { call.uni even, (); ret; }
.func leaf() { call.uni (result), vprintf, (format, values); ret; }
.func branch() { call.uni leaf, (); call.uni leaf, (); ret; }
.func itself() { call.uni itself, (); ret; }
.entry diamond() { call.uni branch, (); call.uni leaf, (); ret; }
.entry direct() { call.uni leaf, (); call.uni itself, (); ret; }
.entry mutual() { call.uni even, (); ret; }
.entry pointer() { shape : .callprototype ()_ (); call %rd1, (), shape; ret; }
.entry growing() { alloca.u64 %rd1, %rd2, 8; ret; })");
  const auto is_unbounded = [&](const std::string& kernel) { return module.has_unbounded_stack({&kernel, 1}); };
  CHECK(!is_unbounded("diamond"));
  for (const char* kernel : {"direct", "mutual", "pointer", "growing"}) CHECK_MESSAGE(is_unbounded(kernel), kernel);
}

}  // namespace
}  // namespace memtune
