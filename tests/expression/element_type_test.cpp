#include "support/support.h"

namespace memtune {

TEST_CASE("a type is known by its C++ and NumPy spellings") {
  CHECK(find_type("float") == ElementType::f32);
  CHECK(find_type("std::uint8_t") == ElementType::u8);
  CHECK(find_type("size_t") == ElementType::u64);
  CHECK(find_type("bfloat16") == ElementType::bf16);
  CHECK_FALSE(find_type("float4"));
  CHECK(cpp_spelling(Symbol("f16")) == "__half");
  CHECK(cpp_spelling(Symbol("half")) == "half");
}

TEST_CASE("an integer fits its type or is refused") {
  CHECK(encode(ElementType::i8, -128) == 0x80);
  CHECK(encode(ElementType::u32, 4294967295) == 0xFFFFFFFF);
  CHECK(describe_element(ElementType::i16, encode(ElementType::i16, -2)) == "-2");
  const std::pair<ElementType, Value> misfits[] = {
      {ElementType::i8, 128},         {ElementType::i8, -129},   {ElementType::u64, -1},  {ElementType::boolean, 2},
      {ElementType::i32, 2147483648}, {ElementType::f16, 70000}, {ElementType::f32, 1e39}};
  for (const auto& misfit : misfits)
    CHECK_CONTAINS(error_of([&] { encode(misfit.first, misfit.second); }), "does not fit");
}

TEST_CASE("16-bit floats round to nearest, ties to even") {
  CHECK(encode(ElementType::f16, 1) == 0x3C00);
  CHECK(encode(ElementType::f16, 2049) == 0x6800);
  CHECK(encode(ElementType::f16, 2051) == 0x6802);
  CHECK(encode(ElementType::f16, -0x1p-24) == 0x8001);
  CHECK(encode(ElementType::bf16, -2.5) == 0xC020);
  CHECK(describe_element(ElementType::f16, 0x7E00) == "nan");
}

TEST_CASE("every finite f16 survives being described and encoded") {
  for (std::uint64_t bits = 0; bits < 0x7C00; ++bits) {
    if (encode(ElementType::f16, parse_value(describe_element(ElementType::f16, bits))) != bits) FAIL("bits ", bits);
  }
}

}  // namespace memtune
