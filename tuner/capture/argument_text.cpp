#include "capture/argument_text.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "capture/buffer_layout.h"
#include "init/name_hints.h"

namespace memtune {
namespace {

using Kind = CapturedValue::Kind;

std::int64_t alignment_of(const CapturedValue& value) {
  return value.kind == Kind::scalar ? value.type.alignment : value.kind == Kind::tensor_map ? 64 : 8;
}

class ArgumentWriter {
 public:
  ArgumentWriter(const CapturedKernel& kernel, std::span<const CapturedCall> calls, const SizeRelations& sizes,
                 const CapturedProblem& problem)
      : kernel_(kernel), calls_(calls), first_(calls[0]), sizes_(sizes), problem_(problem) {}

  std::string arguments() {
    std::string text = "arguments:\n";
    for (std::size_t position = 0; position < first_.parameters.size(); ++position) {
      const CapturedParameter& parameter = first_.parameters[position];
      text +=
          parameter.is_struct
              ? struct_text(parameter, position)
              : commented(fmt::format("  - {{name: {}, {}}}", parameter.name, keys_of(parameter.values[0], position)),
                          remark_on(parameter.values[0]));
    }
    for (int i = 0; i < std::ssize(first_.buffers); ++i) {
      if (!declared_.contains(i)) text += fmt::format("  - {{name: {}, {}}}\n", first_.buffers[i].name, buffer_keys(i));
    }
    return text;
  }

 private:
  // Without the name and the braces.
  std::string scalar_keys(const CapturedValue& value, std::size_t parameter) const {
    const ElementType lane = value.lane();
    std::vector<std::string> texts;
    std::vector<std::uint64_t> all_bits;
    bool is_writable = true;
    for (std::int64_t at = value.at; at < value.at + value.bytes(); at += size_of(lane)) {
      const std::uint64_t bits =
          all_bits.emplace_back(bits_at(first_.launch->shape.parameters[parameter], at, size_of(lane)));
      const auto number = std::ranges::find_if(
          sizes_.numbers(), [&](const LaunchNumber& each) { return each.parameter == parameter && each.at == at; });
      const bool is_entry = number != sizes_.numbers().end() && problem_.has_entry(number->name);
      texts.push_back(is_entry                                      ? number->name
                      : lane == ElementType::f32 || !is_float(lane) ? describe_element(lane, bits)
                                                                    : fmt::format("{}", decode_real(lane, bits)));
      if (texts.back() == "-0") texts.back() = "-0.0";
      const bool is_past_integers =
          lane == ElementType::u64 ? bits > INT64_MAX : lane == ElementType::i64 && bits == std::uint64_t{1} << 63;
      is_writable = is_writable && (is_float(lane) ? std::isfinite(decode_real(lane, bits))
                                                   : !is_past_integers && (lane != ElementType::boolean || bits < 2));
    }
    if (is_writable)
      return fmt::format(
          fmt::runtime(value.count > 0 || texts.size() > 1 ? "type: {}, value: [{}]" : "type: {}, value: {}"),
          value.type.name, fmt::join(texts, ", "));
    // An infinity has no literal, so its bytes are given.
    std::vector<int> bytes;
    for (const std::uint64_t bits : all_bits) {
      for (int i = 0; i < size_of(lane); ++i) bytes.push_back(static_cast<int>(bits >> (8 * i) & 0xFF));
    }
    return fmt::format("align: {}, fields: [{{name: {}_bytes, type: u8, value: [{}]}}]", value.type.alignment,
                       value.name, fmt::join(bytes, ", "));
  }

  static std::string texture_keys(const RecordedTexture& texture) {
    const Texture& reading = texture.reading;
    std::vector<std::string> keys;
    if (reading.filter != TextureFilter::point) keys.push_back("filter: " + name_of(reading.filter));
    if (reading.address != TextureAddress::clamp) keys.push_back("address: " + name_of(reading.address));
    if (reading.normalized) keys.emplace_back("normalized: true");
    if (reading.scales_integers) keys.emplace_back("scale_integers: true");
    if (reading.is_flat) keys.emplace_back("flat: true");
    return fmt::format("shape: [{}], texture: {}", fmt::join(texture.shape, ", "),
                       keys.empty() ? "true" : fmt::format("{{{}}}", fmt::join(keys, ", ")));
  }

  std::string buffer_keys(int position) {
    const CapturedBuffer& buffer = first_.buffers[position];
    declared_.insert(position);
    std::string text = fmt::format("type: {}, role: {}, ", buffer.elements.name, name_of(buffer.role));
    switch (buffer.kind) {
      case CapturedBuffer::Kind::texture: text += texture_keys(*buffer.texture); break;
      case CapturedBuffer::Kind::rows:
        text +=
            fmt::format("shape: [{}, {}], pointers: true", buffer.slices.size(), yaml_of(problem_.counts[position]));
        break;
      case CapturedBuffer::Kind::variable: text += fmt::format("count: {}, constant: true", buffer.count()); break;
      case CapturedBuffer::Kind::plain: text += "count: " + yaml_of(problem_.counts[position]);
    }
    // Without it a header would refuse the program's own pointer.
    std::int64_t alignment = default_alignment;
    for (const CapturedCall& call : calls_) alignment = std::min(alignment, call.buffers[position].alignment);
    if (alignment < default_alignment) text += fmt::format(", align: {}", alignment);
    const auto file = [folder = problem_.data_folder()](const std::string& name) {
      return folder == "data" ? "data/" + name : json_text(folder + "/" + name);
    };
    if (buffer.has_input_file()) {
      text += fmt::format(", fill: {{file: {}}}", file(input_file_name(buffer)));
    } else if (is_input(buffer.role)) {
      text += buffer.random_range.empty() ? ", fill: 0" : fmt::format(", fill: {{range: {}}}", buffer.random_range);
    }
    if (buffer.is_unordered) text += ", order: any";
    if (buffer.has_answer) text += ", expected: " + file(answer_file_name(buffer));
    if (is_output(buffer.role) && is_float(buffer.lane())) text += ", tolerance: auto";
    return text;
  }

  // Its name, or its declaration if this is the first mention.
  std::string target_of(const CapturedValue& pointer) {
    const std::string& name = first_.buffers[pointer.buffer].name;
    return declared_.contains(pointer.buffer) ? name
                                              : fmt::format("{{name: {}, {}}}", name, buffer_keys(pointer.buffer));
  }

  // A kernel waits for the bytes of its tile, so a box that did not follow the tile's constants would hang it.
  std::string box_text(const RecordedTensorMap& map) const {
    std::vector<std::string> extents;
    for (int axis = 0; axis < std::ssize(map.box); ++axis) {
      const auto likeness = [&](const SourceKnob& knob) {
        return knob.value != map.box[axis]
                   ? 0
                   : 2 + int{axis_in(knob.name) == axis} - int{std::ranges::count(extents, knob.name) > 0};
      };
      const auto knob = std::ranges::max_element(kernel_.knobs, {}, likeness);
      extents.push_back(knob != kernel_.knobs.end() && likeness(*knob) > 0 ? knob->name
                                                                           : std::to_string(map.box[axis]));
    }
    return fmt::format("[{}]", fmt::join(extents.rbegin(), extents.rend(), ", "));
  }

  std::string tensor_map_keys(const CapturedValue& value) {
    const RecordedTensorMap& map = first_.launch->tensor_maps[value.target];
    if (value.offset != 0 || first_.buffers[value.buffer].elements.name != value.type.name)
      throw input_error("the tensor map '{}' shares its memory with another pointer, which cannot be captured",
                        value.name);
    std::vector<std::int64_t> strides{1};
    for (const std::int64_t bytes : map.stride_bytes) strides.push_back(bytes / value.type.bytes);
    const auto slowest_first = [](const std::vector<std::int64_t>& values) {
      return fmt::format("[{}]", fmt::join(values.rbegin(), values.rend(), ", "));
    };
    std::string text = fmt::format("tensor_map: {}, shape: {}, strides: {}, box: {}", target_of(value),
                                   slowest_first(map.extents), slowest_first(strides), box_text(map));
    if (map.swizzle > 0) text += fmt::format(", swizzle: {}", 16 << map.swizzle);
    if (map.l2_promotion > 0) text += fmt::format(", l2_promotion: {}", 32 << map.l2_promotion);
    return map.fills_with_nan ? text + ", out_of_bounds: nan" : text;
  }

  std::string keys_of(const CapturedValue& value, std::size_t parameter) {
    if (value.kind == Kind::scalar) return scalar_keys(value, parameter);
    if (value.kind == Kind::tensor_map) return tensor_map_keys(value);
    if (value.buffer < 0) return fmt::format("type: {}, role: in, count: 0", value.type.name);
    const CapturedBuffer& buffer = first_.buffers[value.buffer];
    if (buffer.name == value.name) return buffer_keys(value.buffer);
    return fmt::format("offset: {}, points_into: {}", value.offset / buffer.elements.bytes, target_of(value));
  }

  std::string_view remark_on(const CapturedValue& value) const {
    if (value.kind == Kind::scalar) return "";
    if (value.buffer < 0) return "a null pointer";
    const CapturedBuffer& buffer = first_.buffers[value.buffer];
    const Extent& grid = first_.launch->shape.grid;
    const bool is_per_block =
        buffer.role == Role::out && buffer.count() > 1 && buffer.count() == grid[0] * grid[1] * grid[2];
    return buffer.is_unordered ? "the order of its atomics decides the places, so only the values are compared"
           : is_per_block
               ? "one for each block; if they are added up later, give it the grid as its count, and `reduce: sum`"
           : buffer.slices.empty()        ? "this launch does not touch it"
           : buffer.is_padded             ? "padded, since the kernel reads outside the program's allocation"
           : !buffer.random_range.empty() ? "random, since the program's is nearly all one value"
           : is_output(buffer.role) && !buffer.has_answer  ? "compared with the baseline's, which matched the program's"
           : buffer.role == Role::inout && !buffer.is_read ? "written in part, and never read"
                                                           : "";
  }

  std::string struct_text(const CapturedParameter& parameter, std::size_t position) {
    std::string fields;
    std::int64_t end = 0;
    std::int64_t alignment = 1;
    const auto aligned_end = [&](std::int64_t unit) { return (end + unit - 1) / unit * unit; };
    for (const CapturedValue& value : parameter.values) {
      const std::string place = value.at == aligned_end(alignment_of(value)) ? "" : fmt::format("at: {}, ", value.at);
      fields += commented(fmt::format("      - {{name: {}, {}{}}}", value.name, place, keys_of(value, position)),
                          remark_on(value));
      end = value.at + value.bytes();
      alignment = std::max(alignment, alignment_of(value));
    }
    const auto bytes = std::ssize(first_.launch->shape.parameters[position]);
    return fmt::format("  - name: {}\n{}    fields:{}\n{}", parameter.name,
                       bytes == aligned_end(alignment) ? "" : fmt::format("    bytes: {}\n", bytes),
                       fields.empty() ? " []" : "", fields);
  }

  const CapturedKernel& kernel_;
  std::span<const CapturedCall> calls_;
  const CapturedCall& first_;
  const SizeRelations& sizes_;
  const CapturedProblem& problem_;
  std::set<int> declared_;  // the buffers that have been written out
};

}  // namespace

std::string argument_text(const CapturedKernel& kernel, std::span<const CapturedCall> calls, const SizeRelations& sizes,
                          const CapturedProblem& problem) {
  return ArgumentWriter(kernel, calls, sizes, problem).arguments();
}

std::string yaml_of(const Expression& expression) {
  const std::string text = to_string(expression);
  return text.find_first_of(",[]") == std::string::npos && !text.starts_with('(') ? text : json_text(text);
}

}  // namespace memtune
