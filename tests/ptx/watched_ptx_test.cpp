#include "ptx/watched_ptx.h"

#include "base/shell.h"
#include "base/text.h"
#include "compile/toolkit.h"
#include "ptx/statements.h"
#include "support/support.h"

namespace memtune {
namespace {

// ptxas must accept the result, where there is one to ask.
std::string watched_body(const std::string& body) {
  const std::string ptx = R"(.version 8.5
.target sm_90
.address_size 64
.global .align 4 .b8 range[16] = {1, 0, 0, 0};
.global .align 4 .b8 idle[16];
.extern .shared .align 16 .b8 dynamic[];
.shared .align 4 .b8 unused[64];
.visible .entry other() { ret; }
.visible .entry k(.param .u64 k_param) .maxntid 128, 1, 1 .minnctapersm 8
{
  .reg .pred %p<2>; .reg .b32 %r<8>; .reg .b64 %rd<3>;
  .shared .align 4 .b8 tile[256];  // a comment; with { marks
  ld.param.u64 %rd1, [k_param];
  mov.u32 %r1, dynamic; setp.eq.u32 %p1, %r1, 0;
$L_start: )" + body + "\nret;\n}\n";
  std::string watched = watched_ptx(ptx, std::array{std::string("k")});
  if (toolkit().nvcc.empty()) {
    MESSAGE("skipped assembling it: the toolkit has no ptxas");
    return watched;
  }
  const TempFolder folder;
  const ShellReply reply = run_in_shell({toolkit().nvcc.parent_path() / "ptxas", "-O0", "-arch=sm_90",
                                         folder.write("k.ptx", watched), "-o", folder / "k.cubin"});
  CHECK_MESSAGE(reply.exit_code == 0, reply.output);
  CHECK(watched.find("%begin, idle") == std::string::npos);
  CHECK((watched.find("%begin, range") != std::string::npos) == (body.find("range") != std::string::npos));
  return watched.substr(0, watched.find("// The routines"));
}

}  // namespace

TEST_CASE("PTX is split at its statements, wherever its lines end") {
  std::vector<std::string> texts;
  for (const PtxStatement& each :
       ptx_statements(".loc 1 2 3\n{ .reg .pred p; /* ; */ again : @!p ld.v2.f32 {a,b},\n[x+-4]; }"))
    texts.push_back(each.text);
  CHECK(texts == std::vector<std::string>{".loc 1 2 3\n", "{", ".reg .pred p;",
                                          "again :", "@!p ld.v2.f32 {a,b},\n[x+-4];", "}"});
  const PtxInstruction load = parse_instruction(texts[4]);
  CHECK(load.guard == "@!p");
  CHECK(load.operands == std::vector<std::string>{"{a,b}", "[x+-4]"});
  CHECK(parse_variable(".visible .global .align 8 .v2 .f64 table[3][2] = {1};").bytes == 96);
  CHECK(parse_variable(".extern .func (.param .b64 r) malloc(.param .b64 n);").space.empty());
}

TEST_CASE("every form of access to global memory is checked, with its size") {
  const std::string text = watched_body(R"(
    @!%p1 ld.global.nc.L2::128B.v4.u32 {%r2, %r3, %r4, %r5}, [%rd1+-16];
    st.u8 [%rd1+3], %r2;
    atom.global.add.noftz.f16x2 %r6, [%rd1+8], %r2;
    cp.async.cg.shared.global [%r1], [%rd1+32], 16, %r3;
    cp.async.ca.shared.global [%r1], [%rd1+48], 8, %p1;
    ld.global.u32 %r7, [range+4];
    ld.shared::cta.u32 %r7, [%r1];)");
  CHECK_CONTAINS(text, "%rd1, -16; mov.b32 memtune_bytes, 16;");
  CHECK_CONTAINS(text, "@!%p1 call (memtune_allowed), memtune_allows, (memtune_at, memtune_bytes, 0);");
  CHECK_CONTAINS(text, "%rd1, 3; mov.b32 memtune_bytes, 1;");
  CHECK_CONTAINS(text, "memtune_allows_generic, (memtune_at, memtune_bytes, 1);");
  CHECK_CONTAINS(text, "%rd1, 8; mov.b32 memtune_bytes, 4;");
  CHECK_CONTAINS(text, "%rd1, 32; mov.b32 memtune_bytes, %r3;");
  CHECK_CONTAINS(text, "@%p1 mov.b32 memtune_bytes, 0;");
  CHECK(split(text, '@').size() - 1 == 7);  // five accesses, the guard of the first, and the copy's predicate
}

TEST_CASE("a warp is gathered before a barrier that its threads may reach apart") {
  const std::string text = watched_body("barrier.sync 0; @%p1 barrier.sync 1, 64; barrier.sync.aligned 0;");
  CHECK_CONTAINS(text, "bar.warp.sync -1;\nbarrier.sync 0; call memtune_after_barrier");
  CHECK_CONTAINS(text, "@%p1 bar.warp.sync -1;\n@%p1 barrier.sync 1, 64;");
  CHECK_CONTAINS(text, "memtune_park, (1);\nbarrier.sync.aligned 0;");
}

TEST_CASE("warps take turns at the whole block's barriers, and shared memory starts poisoned") {
  const std::string text = watched_body("bar.sync 0; bar.sync 1, 64; bar.warp.sync -1; st.shared.u32 [tile], %r1;");
  CHECK_CONTAINS(text, "bar.sync 0; call memtune_after_barrier");
  CHECK_CONTAINS(text, "bar.sync 1, 64; call memtune_park, (-1);");
  CHECK_CONTAINS(text, "\nbar.warp.sync -1;\n call memtune_linger, ();\nst.shared");
  CHECK_CONTAINS(text, "tile; mov.u32 memtune_bytes, 256;");
  CHECK_CONTAINS(text, "dynamic; mov.u32 memtune_bytes, %dynamic_smem_size;");
  for (const char* absent : {"memtune_start, unused", "other", "minnctapersm"})
    CHECK(text.find(absent) == std::string::npos);
}

TEST_CASE("every jump back can end a loop that waits for a thread that has strayed, and no other jump pays for that") {
  const std::string text = watched_body(R"(
    @%p1 bra $L_end;
    { inner : @%p1 bra.uni inner; }
    @!%p1 bra $L_start;
    $L_end:)");
  CHECK_CONTAINS(text, "$L_start:\n@%p1 bra $L_end;");
  CHECK_CONTAINS(text, "call memtune_leave_after_stray, (); }\n@%p1 bra.uni inner;");
  CHECK_CONTAINS(text, "call memtune_leave_after_stray, (); }\n@!%p1 bra $L_start;");
}

TEST_CASE("an atomic is watched as a read and a write, also where it is the barrier of a cooperative launch") {
  CHECK_CONTAINS(watched_body("mov.u32 %r2, %envreg2; atom.global.add.u32 %r3, [%rd1+4], 1;"), "memtune_bytes, 3)");
}

}  // namespace memtune
