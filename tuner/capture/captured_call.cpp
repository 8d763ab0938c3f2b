#include "capture/captured_call.h"

#include <algorithm>
#include <cstring>

#include "expression/vector_type.h"
#include "init/name_hints.h"
#include "injected/kernel_names.h"

namespace memtune {
namespace {

using ValueKind = CapturedValue::Kind;

CppType element_type(ElementType type) { return {CppType::Kind::element, name_of(type), size_of(type), size_of(type)}; }

class ParameterDecoder {
 public:
  ParameterDecoder(const CapturedKernel& kernel, const RecordedLaunch& launch) : kernel_(kernel), launch_(launch) {
    for (const KernelVariable& variable : kernel.variables) taken_.insert(variable.name);
  }

  std::vector<CapturedParameter> decode() {
    std::vector<CapturedParameter> parameters;
    for (const CppType& type : kernel_.parameters) parameters.push_back({take_name(type.own_name, taken_)});
    for (position_ = 0; position_ < parameters.size(); ++position_) {
      const CppType& type = kernel_.parameters[position_];
      parameter_ = &parameters[position_];
      const auto bytes = std::ssize(launch_.shape.parameters[position_]);
      const bool is_understood = type.kind != CppType::Kind::unknown && type.bytes == bytes;
      parameter_->is_struct = !is_understood || type.kind == CppType::Kind::structure;
      is_understood ? add(type, parameter_->name, 0) : add_words(bytes);
    }
    return parameters;
  }

 private:
  std::uint64_t word_at(std::int64_t at) const { return bits_at(launch_.shape.parameters[position_], at, 8); }

  void push(CapturedValue value) {
    if (parameter_->is_struct)
      value.name = take_name(taken_.contains(value.name) ? parameter_->name + "_" + value.name : value.name, taken_);
    // A space names the lanes of a list after it.
    for (std::int64_t lane = 0; value.kind == ValueKind::scalar && lane < value.lanes(); ++lane)
      taken_.insert({fmt::format("{}_{}", value.name, lane), fmt::format("{}_{}", value.name, "xyzw"[lane % 4])});
    parameter_->values.push_back(std::move(value));
  }

  Error refusal(const std::string& name, std::string_view what) const {
    return input_error("'{}' of {} is {}, which cannot be captured", name, plain_name_of(kernel_.entry), what);
  }

  void add_texture(const std::string& name, std::int64_t at) {
    const auto texture = std::ranges::find(launch_.textures, word_at(at), &RecordedTexture::handle);
    // A handle that the program never made is one that this launch does not use.
    if (texture == launch_.textures.end()) return push({ValueKind::scalar, name, element_type(ElementType::i64), at});
    if (!texture->type) throw refusal(name, "a layered, cube-mapped, mipmapped or compressed texture");
    CppType texel = element_type(*texture->type);
    if (const int lanes = texture->reading.lanes; lanes > 1) {
      const auto vector = vector_of(*texture->type, lanes);
      if (!vector) throw refusal(name, "a texture of four halves");
      texel = {CppType::Kind::vector, vector->cpp_name, lanes * texel.bytes};
    }
    push({ValueKind::texture, name, texel, at, 0, static_cast<std::uint64_t>(texture - launch_.textures.begin())});
  }

  // Returns whether one lies there.
  bool add_tensor_map(const std::string& name, std::int64_t at) {
    using enum ElementType;
    // In the order of CUtensorMapDataType, as far as a space has them.
    static constexpr ElementType types[] = {u8, u16, u32, i32, u64, i64, f16, f32, f64, bf16};
    const auto& maps = launch_.tensor_maps;
    const auto map =
        std::ranges::find_if(maps, [&](const auto& each) { return each.parameter == position_ && each.at == at; });
    if (map == maps.end()) return false;
    if (!map->is_plain || map->type >= std::ssize(types))
      throw refusal(name, "a tensor map that is interleaved, skips elements or converts them");
    push({ValueKind::tensor_map, name, element_type(types[map->type]), at, 0,
          static_cast<std::uint64_t>(map - maps.begin())});
    return true;
  }

  void add_pointer(const CppType& pointee, const std::string& name, std::int64_t at) {
    const bool is_rows = pointee.kind == CppType::Kind::pointer && word_at(at) != 0;
    if (pointee.kind == CppType::Kind::texture || pointee.kind == CppType::Kind::surface ||
        pointee.kind == CppType::Kind::tensor_map)
      throw refusal(name, "a pointer to a " + pointee.name);
    push({is_rows ? ValueKind::rows : ValueKind::pointer, name, (is_rows ? pointee.parts[0] : pointee).as_elements(),
          at, 0, word_at(at)});
  }

  void add(const CppType& type, const std::string& name, std::int64_t at) {
    using Kind = CppType::Kind;
    if (type.count > 0 && type.kind != Kind::element && type.kind != Kind::vector) {
      CppType one = type;
      one.count = 0;
      for (std::int64_t i = 0; i < type.count; ++i) add(one, fmt::format("{}_{}", name, i), at + i * type.bytes);
      return;
    }
    switch (type.kind) {
      case Kind::pointer: return add_pointer(type.parts[0], name, at);
      case Kind::texture: return add_texture(name, at);
      case Kind::surface: throw refusal(name, "a surface");
      case Kind::function: throw refusal(name, "a pointer to a function");
      case Kind::tensor_map:
        if (!add_tensor_map(name, at))
          throw refusal(name, "a tensor map that cuTensorMapEncodeTiled did not make as it is");
        return;
      case Kind::structure:
        for (const CppType& member : type.parts)
          add(member, &type == &kernel_.parameters[position_] ? member.own_name : name + "_" + member.own_name,
              at + member.offset);
        return;
      default: break;
    }
    // An address may be passed as an integer, as a CUdeviceptr is.
    const bool is_address =
        type.count == 0 && is_among(type.name, "u64 i64") && launch_.region_of(word_at(at)) != nullptr;
    if (is_address) return add_pointer({}, name, at);
    push({ValueKind::scalar, name, type.as_elements(), at, type.count});
  }

  // For a type whose members the source does not show.
  void add_words(std::int64_t bytes) {
    // Narrower words show more of what a struct holds, but a space takes only so many.
    constexpr std::int64_t most_bytes_in_narrow_words = 256;
    for (std::int64_t at = 0; at < bytes;) {
      const std::string name = fmt::format("{}_{}", parameter_->name, at);
      const bool is_word = at % 8 == 0 && bytes - at >= 8;
      if (is_word && add_tensor_map(name, at)) {
        at += 128;
      } else if (is_word && launch_.region_of(word_at(at)) != nullptr && kernel_.code.may_load(position_, at, 8)) {
        // Padding and unused fields may hold stale addresses, but the code does not load those as 64 bits.
        add_pointer({}, name, std::exchange(at, at + 8));
      } else {
        const ElementType type = is_word && bytes > most_bytes_in_narrow_words ? ElementType::i64
                                 : bytes - at >= 4                             ? ElementType::i32
                                                                               : ElementType::u8;
        push({ValueKind::scalar, name, element_type(type), std::exchange(at, at + size_of(type))});
      }
    }
  }

  const CapturedKernel& kernel_;
  const RecordedLaunch& launch_;
  std::set<std::string> taken_;
  std::size_t position_ = 0;
  CapturedParameter* parameter_ = nullptr;
};

}  // namespace

ElementType CapturedValue::lane() const {
  return type.kind == CppType::Kind::vector ? find_vector_type(type.name)->lane : *find_type(type.name);
}

std::int64_t CapturedValue::lanes() const { return type.bytes / size_of(lane()) * std::max<std::int64_t>(count, 1); }

std::int64_t CapturedValue::bytes() const {
  return kind == Kind::scalar ? lanes() * size_of(lane()) : kind == Kind::tensor_map ? 128 : 8;
}

CapturedCall decode_parameters(const CapturedKernel& kernel, const RecordedLaunch& launch) {
  return {&launch, ParameterDecoder(kernel, launch).decode()};
}

std::uint64_t bits_at(const ParameterBytes& bytes, std::int64_t at, std::int64_t size) {
  std::uint64_t bits = 0;
  if (at + size <= std::ssize(bytes)) std::memcpy(&bits, bytes.data() + at, size);
  return bits;
}

}  // namespace memtune
