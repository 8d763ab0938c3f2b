#include "expression/element_type.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/names.h"
#include "runtime/number.h"

namespace memtune {
namespace {

struct TypeFacts {
  int size;
  int digits;
  std::string_view spellings;  // the first is the one to write
  bool is_float = false;
};

const TypeFacts& facts_of(ElementType type) {
  static constexpr std::array<TypeFacts, names_of(ElementType{}).size()> table{{
      {1, 7, "signed char,char,int8_t,int8"},
      {1, 8, "unsigned char,uint8_t,uint8,uchar"},
      {2, 15, "short,int16_t,int16"},
      {2, 16, "unsigned short,uint16_t,uint16,ushort"},
      {4, 31, "int,int32_t,int32"},
      {4, 32, "unsigned int,unsigned,uint32_t,uint32,uint"},
      {8, 63, "long long,long,int64_t,int64,ptrdiff_t"},
      {8, 64, "unsigned long long,unsigned long,uint64_t,uint64,ulong,size_t"},
      {2, 11, "__half,half,float16,fp16", true},
      {2, 8, "__nv_bfloat16,nv_bfloat16,bfloat16", true},
      {4, 24, "float,float32,fp32", true},
      {8, 53, "double,float64,fp64", true},
      {1, 1, "bool"},
      {1, 4, "__nv_fp8_e4m3,float8_e4m3fn", true},
      {1, 3, "__nv_fp8_e5m2,float8_e5m2", true},
  }};
  return table.at(static_cast<std::size_t>(type));
}

// The formats of 8 and 16 bits are a sign, an exponent and `fraction` stored bits.
struct NarrowFormat {
  explicit NarrowFormat(ElementType type)
      : sign(1U << (8 * size_of(type) - 1)),
        fraction(digits_of(type) - 1),
        bias(static_cast<int>(sign >> (fraction + 1)) - 1),
        has_infinity(type != ElementType::f8e4m3) {}
  std::uint64_t sign;
  int fraction;
  int bias;
  bool has_infinity;  // without it, the largest exponent holds numbers and one NaN
};

double decode_narrow(NarrowFormat format, std::uint64_t bits) {
  const int field = static_cast<int>((bits & (format.sign - 1)) >> format.fraction);
  const auto stored = static_cast<double>(bits & ((1U << format.fraction) - 1));
  const double significand = std::ldexp(stored, -format.fraction) + (field > 0 ? 1 : 0);
  double magnitude = std::ldexp(significand, std::max(field, 1) - format.bias);
  if (format.has_infinity && field == 2 * format.bias + 1) magnitude = stored == 0 ? INFINITY : NAN;
  if ((~bits & (format.sign - 1)) == 0) magnitude = NAN;
  return (bits & format.sign) != 0 ? -magnitude : magnitude;
}

double largest_float(ElementType type) {
  switch (type) {
    case ElementType::f8e4m3: return 448;
    case ElementType::f8e5m2: return 57344;
    case ElementType::f16: return 65504;
    case ElementType::bf16: return 0x1.FEp127;
    default: return 0x1.FFFFFFp127;
  }
}

}  // namespace

std::optional<ElementType> find_type(std::string_view name) {
  if (name.starts_with("std::")) name.remove_prefix(5);
  const auto names = names_of(ElementType{});
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (name == names[i]) return static_cast<ElementType>(i);
  }
  for (std::size_t i = 0; i < names.size(); ++i) {
    const auto spellings = split(facts_of(static_cast<ElementType>(i)).spellings, ',');
    if (std::ranges::count(spellings, name) > 0) return static_cast<ElementType>(i);
  }
  return std::nullopt;
}

ElementType to_type(const Value& value) {
  const std::string name = to_string(value);
  if (const auto type = find_type(name)) return *type;
  return parse_name<ElementType>(name, "type");
}

int size_of(ElementType type) { return facts_of(type).size; }
int digits_of(ElementType type) { return facts_of(type).digits; }
bool is_float(ElementType type) { return facts_of(type).is_float; }
bool is_signed(ElementType type) { return is_float(type) || digits_of(type) == 8 * size_of(type) - 1; }
std::string cpp_name(ElementType type) { return std::string(split(facts_of(type).spellings, ',').front()); }

std::string_view cuda_header_of(ElementType type) {
  switch (type) {
    case ElementType::f16: return "cuda_fp16.h";
    case ElementType::bf16: return "cuda_bf16.h";
    case ElementType::f8e4m3:
    case ElementType::f8e5m2: return "cuda_fp8.h";
    default: return "";
  }
}

std::string cpp_spelling(const Value& value) {
  std::string text = to_string(value);
  const auto type = std::holds_alternative<Symbol>(value) ? find_type(text) : std::nullopt;
  return type && name_of(*type) == text ? cpp_name(*type) : text;
}

std::uint64_t encode(ElementType type, const Value& value) {
  const auto misfit = [&] { return input_error("{} does not fit the type {}", to_string(value), name_of(type)); };
  if (is_float(type)) {
    const double real = to_real(value);
    if (type == ElementType::f64) return std::bit_cast<std::uint64_t>(real);
    if (!(std::abs(real) <= largest_float(type))) throw misfit();
    if (type == ElementType::f32) return std::bit_cast<std::uint32_t>(static_cast<float>(real));
    return runtime::detail::narrow_float_bits(real, size_of(type), NarrowFormat(type).fraction);
  }
  const std::int64_t integer = to_integer(value);
  if (integer < 0 && !is_signed(type)) throw misfit();
  if (digits_of(type) < 63 && (integer < 0 ? ~integer : integer) >> digits_of(type) != 0) throw misfit();
  return static_cast<std::uint64_t>(integer) & (UINT64_MAX >> (64 - 8 * size_of(type)));
}

double decode_real(ElementType type, std::uint64_t bits) {
  if (type == ElementType::f64) return std::bit_cast<double>(bits);
  if (type == ElementType::f32) return std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  return decode_narrow(NarrowFormat(type), bits);
}

std::string describe_element(ElementType type, std::uint64_t bits) {
  if (type == ElementType::f64) return fmt::format("{}", std::bit_cast<double>(bits));
  if (type == ElementType::f32) return fmt::format("{}", std::bit_cast<float>(static_cast<std::uint32_t>(bits)));
  if (is_float(type)) return fmt::format("{:.6g}", decode_narrow(NarrowFormat(type), bits));
  const int spare = 64 - 8 * size_of(type);
  return is_signed(type) ? std::to_string(static_cast<std::int64_t>(bits << spare) >> spare) : std::to_string(bits);
}

}  // namespace memtune
