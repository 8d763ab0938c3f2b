#include "kernels/forms.h"

namespace memtune {

TEST_CASE("stencil is right for ragged rows, borders and planes") {
  const std::vector checks{
      check_of("stencil", "dtype=u8 channels=3 radius=2 weights=1,4,6,4,1 divisor=256", {"shape=21x171"},
               {"method=tiled vec=16 height=4", "method=marching vec=8"}),
      check_of("stencil", "dtype=u8 op=max border=mirror window=2,3", {"shape=19x48", "shape=1x2"},
               {"method=tiled vec=16 height=4"}),
      check_of("stencil", "footprint=star radius=2 border=wrap", {"shape=7x9x37"}, {"planned=1 vec=4"}),
      check_of("stencil", "dtype=u8 radius=1 weights=1,2,1 divisor=64 border=zero", {"shape=5x9x35"},
               {"planned=0 packing=pairs"}),
      check_of("stencil", "dtype=u8 window=2,5 weights=200,3,0,255,7,1,90,4,4,8 divisor=572", {"shape=9x70"},
               {"packing=dots vec=16 height=2"}),
      check_of("stencil", "dtype=bf16 op=min border=clamp", {"shape=9x45"}, {}),
      check_of("stencil", "dtype=i16 taps=-3,0,1 weights=0.7,-1.9,1.3 border=zero", {"shape=4311"},
               {"method=tiled vec=8 spans=2 block=128"}),
      check_of("stencil", "dtype=f16 out_dtype=f32 border=reflect channels=2 radius=0,1", {"shape=5x23"},
               {"method=tiled"}),
  };
  CHECK(first_fault_among(checks) == "");
}

}  // namespace memtune
