#include "kernels/forms.h"

namespace memtune {

TEST_CASE("reduce is right for rows, columns, short slabs and several segments") {
  const std::vector checks{
      check_of("reduce", "axes=0,2 dtype=f16 out_dtype=f32", {"shape=5x3x301", "shape=37x9x5"},
               {"method=rows vec=8", "method=columns vec=8 folded=0"}),
      check_of("reduce", "axes=1 dtype=u8", {"shape=2x9001x3", "shape=41x7x3"},
               {"method=columns folded=1 vec=16 fill=2", "method=staged"}),
      check_of("reduce", "expression=square(a-b) axes=1 op=mean", {"shapes=301x33,33"},
               {"method=staged", "method=rows"}),
      check_of("reduce", "combine=x^y identity=0 dtype=u32", {"shape=20011"}, {"method=rows fill=2"}),
  };
  CHECK(first_fault_among(checks) == "");
}

TEST_CASE("reduce takes the first of equal terms, and a NaN before all") {
  const std::vector checks{
      check_of("reduce", "expression=a>0.999f?0.0f/0.0f:rint(4*a) axes=0,2 op=argmax",
               {"shape=3x5x403", "shape=67x5x3"}, {"method=rows vec=4", "method=columns vec=4"}),
      check_of("reduce", "expression=a>0.99f?0.0f/0.0f:a axes=0 op=min", {"shape=35x36"}, {"method=columns across=8"}),
  };
  CHECK(first_fault_among(checks) == "");
}

}  // namespace memtune
