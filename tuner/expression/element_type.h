#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "expression/value.h"

namespace memtune {

enum class ElementType { i8, u8, i16, u16, i32, u32, i64, u64, f16, bf16, f32, f64, boolean, f8e4m3, f8e5m2 };

constexpr auto names_of(ElementType /*tag*/) {
  return std::array{"i8",  "u8",   "i16", "u16", "i32",  "u32",    "i64",   "u64",
                    "f16", "bf16", "f32", "f64", "bool", "f8e4m3", "f8e5m2"};
}

// Takes memtune's names and their C++ and NumPy spellings.
std::optional<ElementType> find_type(std::string_view name);
ElementType to_type(const Value& value);

int size_of(ElementType type);
bool is_float(ElementType type);
bool is_signed(ElementType type);
// The bits of a float's significand, or of an integer without its sign.
int digits_of(ElementType type);
std::string cpp_name(ElementType type);
// The header of CUDA's that declares it; empty for a type of C++ itself.
std::string_view cuda_header_of(ElementType type);

// A value as C++ source: a type by its C++ name, anything else as it is written.
std::string cpp_spelling(const Value& value);

// The bits of `value` as that type, in the low bytes. Throws if it does not fit.
std::uint64_t encode(ElementType type, const Value& value);
// The value of a float with those bits.
double decode_real(ElementType type, std::uint64_t bits);
std::string describe_element(ElementType type, std::uint64_t bits);

}  // namespace memtune
