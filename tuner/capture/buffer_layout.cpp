#include "capture/buffer_layout.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "init/name_hints.h"
#include "injected/kernel_names.h"

namespace memtune {
namespace {

using BufferKind = CapturedBuffer::Kind;

// A stencil that runs off its array does so by a row or a plane.
constexpr std::int64_t padding_bytes = 4 * mebibyte;
constexpr std::int64_t copied_bytes = 4 * mebibyte;

const CppType& byte_type() {
  static const CppType byte = CppType().as_elements();
  return byte;
}

bool has_changed(const Slice& slice, std::int64_t bytes) {
  const std::int64_t end = std::min(slice.begin + bytes, slice.limit);
  if (slice.memory->after.empty()) return false;
  for (std::int64_t at = std::max<std::int64_t>(slice.begin, 0); at < end; at += copied_bytes) {
    const std::int64_t past = std::min(at + copied_bytes, end);
    if (bytes_of_file(slice.memory->before, at, past) != bytes_of_file(slice.memory->after, at, past)) return true;
  }
  return false;
}

void require_recorded(const RecordedMemory& memory, const std::string& name) {
  if (!memory.before.empty()) return;
  throw input_error(
      "'{}' lies in {:.1f} MiB of memory, which takes the launch past the limit on data; raise --max-data, or give the "
      "program less to do",
      name, static_cast<double>(memory.bytes) / mebibyte);
}

std::vector<CapturedValue*> pointers_of(CapturedCall& call) {
  std::vector<CapturedValue*> pointers;
  for (CapturedParameter& parameter : call.parameters) {
    for (CapturedValue& value : parameter.values) {
      if (value.kind != CapturedValue::Kind::scalar) pointers.push_back(&value);
    }
  }
  return pointers;
}

class BufferPlanner {
 public:
  BufferPlanner(CapturedCall& call, Layout layout)
      : call_(call), launch_(*call.launch), layout_(layout), pointers_(pointers_of(call)) {
    for (const CapturedParameter& parameter : call.parameters) {
      names_.insert(parameter.name);
      for (const CapturedValue& value : parameter.values) names_.insert(value.name);
    }
    for (const CapturedValue* pointer : pointers_) {
      if (pointer->kind != CapturedValue::Kind::texture) starts_.insert(address_of(*pointer));
      if (pointer->kind != CapturedValue::Kind::rows) continue;
      for (const std::uint64_t row : rows_of(*pointer)) starts_.insert(row);
    }
  }

  void add_arguments() {
    for (CapturedValue* pointer : pointers_) {
      if (pointer->kind == CapturedValue::Kind::texture) {
        add_texture(*pointer);
      } else if (pointer->kind == CapturedValue::Kind::rows) {
        add_rows(*pointer);
      } else if (address_of(*pointer) != 0) {
        add_plain(*pointer);
      }
    }
  }

  void add_variable(const KernelVariable& variable) {
    const auto recorded = std::ranges::find_if(launch_.variables, [&](const RecordedMemory& each) {
      return each.bytes == variable.bytes && plain_name_of(kernel_name_of(each.symbol).entry) == variable.name;
    });
    if (recorded == launch_.variables.end()) {
      if (!variable.is_needed) return;
      throw input_error(
          "the program has no variable '{}' of {} bytes, as its source does; give capture the -D flags that it was "
          "built with",
          variable.name, variable.bytes);
    }
    require_recorded(*recorded, variable.name);
    if (recorded->holds_addresses)
      throw input_error(
          "the variable '{}' holds pointers to other memory, which cannot be captured; pass them as arguments",
          variable.name);
    const bool is_typed = variable.elements.bytes > 0 && variable.bytes % variable.elements.bytes == 0;
    call_.buffers.push_back({BufferKind::variable,
                             variable.name,
                             is_typed ? variable.elements : byte_type(),
                             {{&*recorded, 0, variable.bytes}},
                             variable.bytes});
    CapturedBuffer& buffer = call_.buffers.back();
    buffer.has_answer = buffer.is_changed = !recorded->after.empty();
    if (buffer.is_changed) buffer.role = Role::inout;
  }

 private:
  std::uint64_t address_of(const CapturedValue& pointer) const {
    return pointer.kind == CapturedValue::Kind::tensor_map ? launch_.tensor_maps[pointer.target].address
                                                           : pointer.target;
  }

  // Up to the next pointer in the same allocation, or to its end.
  Slice slice_from(std::uint64_t address, const std::string& name) const {
    const RecordedMemory& region = *launch_.region_of(address);
    require_recorded(region, name);
    const auto next = starts_.upper_bound(address);
    const std::uint64_t limit =
        next == starts_.end() ? region.bytes : std::min<std::uint64_t>(*next - region.address, region.bytes);
    return {&region, static_cast<std::int64_t>(address - region.address), static_cast<std::int64_t>(limit)};
  }

  std::vector<std::uint64_t> rows_of(const CapturedValue& table) const {
    std::vector<std::uint64_t> rows;
    if (launch_.region_of(table.target) == nullptr) return rows;
    const Slice slice = slice_from(table.target, table.name);
    const std::string bytes =
        bytes_of_file(slice.memory->before, slice.begin, std::min(slice.limit, slice.begin + 8 * copied_bytes));
    const ParameterBytes words(bytes.begin(), bytes.end());
    for (std::int64_t at = 0; at + 8 <= std::ssize(words) && launch_.region_of(bits_at(words, at, 8)) != nullptr;
         at += 8)
      rows.push_back(bits_at(words, at, 8));
    return rows;
  }

  void push(CapturedValue& pointer, CapturedBuffer buffer) {
    pointer.buffer = static_cast<int>(call_.buffers.size());
    call_.buffers.push_back(std::move(buffer));
  }

  void add_texture(CapturedValue& value) {
    const RecordedTexture& texture = launch_.textures[value.target];
    require_recorded(texture.texels, value.name);
    const std::int64_t bytes = texture.texels.bytes;
    push(value, {.kind = BufferKind::texture,
                 .name = value.name,
                 .elements = value.type,
                 .slices = {{&texture.texels, 0, bytes}},
                 .bytes = bytes,
                 .texture = &texture});
  }

  void add_rows(CapturedValue& table) {
    CapturedBuffer buffer{.kind = BufferKind::rows,
                          .name = table.name,
                          .elements = table.type,
                          .bytes = table.type.bytes,
                          .role = Role::inout};
    for (const std::uint64_t row : rows_of(table)) {
      const Slice& slice = buffer.slices.emplace_back(slice_from(row, table.name));
      buffer.bytes = std::max(buffer.bytes, (slice.limit - slice.begin) / table.type.bytes * table.type.bytes);
    }
    if (buffer.slices.empty())
      throw input_error(
          "'{}' points to pointers, but the first of those points to no memory of CUDA's, so it cannot be captured",
          table.name);
    push(table, std::move(buffer));
  }

  void add_plain(CapturedValue& pointer) {
    const std::uint64_t address = address_of(pointer);
    const bool is_map = pointer.kind == CapturedValue::Kind::tensor_map;
    CapturedBuffer buffer{.name = pointer.name, .elements = pointer.type, .role = Role::inout};
    const RecordedMemory* region = launch_.region_of(address);
    if (region != nullptr) {
      const std::int64_t margin = layout_ == Layout::padded ? padding_bytes : 0;
      const Slice own = slice_from(address, pointer.name);
      const Slice slice = layout_ == Layout::split ? own : Slice{region, -margin, region->bytes};
      pointer.offset = own.begin - slice.begin;
      const auto shared = std::ranges::find_if(call_.buffers, [&](const CapturedBuffer& each) {
        return each.kind == BufferKind::plain && !each.slices.empty() && each.slices[0].memory == region &&
               each.slices[0].begin == slice.begin;
      });
      if (shared != call_.buffers.end()) {
        pointer.buffer = static_cast<int>(shared - call_.buffers.begin());
        if (shared->elements.name != pointer.type.name || pointer.offset % pointer.type.bytes != 0)
          shared->elements = byte_type();
        return;
      }
      buffer.slices = {slice};
      buffer.bytes = slice.limit + margin - slice.begin;
      if (pointer.offset % pointer.type.bytes != 0) buffer.elements = byte_type();
    }
    buffer.bytes = std::max<std::int64_t>(buffer.count(), 1) * buffer.elements.bytes;
    // The buffer is declared inside the pointer, and so needs a name of its own.
    if (is_map || layout_ != Layout::split) buffer.name = take_name(pointer.name + "_memory", names_);
    push(pointer, std::move(buffer));
  }

  CapturedCall& call_;
  const RecordedLaunch& launch_;
  Layout layout_;
  std::vector<CapturedValue*> pointers_;
  std::set<std::string> names_;
  std::set<std::uint64_t> starts_;  // every address that the kernel is given
};

// A buffer is usually a little larger than what is touched of it, as with a border. So it gets the least count that
// the sizes explain, and failing that all of its allocation, unless that is much more.
std::int64_t likely_count(const CapturedBuffer& buffer, std::int64_t touched, const SizeRelations& sizes) {
  const Slice& slice = buffer.slices[0];
  const std::int64_t there = (slice.limit - slice.begin) / buffer.elements.bytes;
  if (touched >= there || sizes.explains(touched)) return touched;
  if (sizes.explains(there) && there <= 2 * touched) return there;
  if (const auto product = sizes.least_product_from(touched); product && *product <= std::min(there, 2 * touched))
    return *product;
  const bool is_whole_allocation = slice.begin == 0 && slice.limit == slice.memory->bytes;
  return is_whole_allocation && there - touched <= touched / 64 ? there : touched;
}

void cut_to_footprint(CapturedBuffer& buffer, std::span<CapturedValue* const> pointers, const Footprint& footprint,
                      const SizeRelations& sizes) {
  const std::int64_t size = buffer.elements.bytes;
  const CapturedValue& first = **std::ranges::min_element(pointers, {}, &CapturedValue::offset);
  std::int64_t begin = first.offset;
  // Several pointers keep their alignments only if the buffer moves by a multiple of the greatest.
  if (footprint.begin < begin || pointers.size() > 1) {
    const std::int64_t unit = std::lcm(default_alignment, size);
    begin = std::min(footprint.begin, begin) / unit * unit;
  }
  Slice& slice = buffer.slices[0];
  buffer.is_padded = slice.begin + footprint.begin < 0 || slice.begin + footprint.end > slice.memory->bytes;
  slice.begin += begin;
  for (CapturedValue* pointer : pointers) pointer->offset -= begin;
  buffer.bytes =
      size * likely_count(buffer, std::max<std::int64_t>((footprint.end - begin + size - 1) / size, 1), sizes);
}

// A program may pass the middle of an allocation, and another place at each launch. Pointers into one buffer keep
// their offsets, so it must suit the one that was always the most aligned.
std::int64_t alignment_of_buffer(const CapturedCall& call, int buffer) {
  const std::vector<ParameterBytes>& varied = call.launch->shape.varied_bits;
  std::int64_t alignment = 0;
  for (std::size_t position = 0; position < call.parameters.size(); ++position) {
    for (const CapturedValue& value : call.parameters[position].values) {
      if (value.buffer != buffer || value.kind != CapturedValue::Kind::pointer) continue;
      const std::uint64_t bits = default_alignment | (value.target - value.offset) |
                                 (position < varied.size() ? bits_at(varied[position], value.at, 8) : 0);
      alignment = std::max(alignment, std::int64_t{1} << std::countr_zero(bits));
    }
  }
  return alignment > 0 ? alignment : default_alignment;
}

void write_slices(const CapturedBuffer& buffer, bool is_after, const Path& path) {
  const auto file_of = [&](const Slice& slice) {
    return is_after && !slice.memory->after.empty() ? slice.memory->after : slice.memory->before;
  };
  const Slice& first = buffer.slices[0];
  std::error_code cannot_link;
  if (buffer.slices.size() == 1 && first.begin == 0 && buffer.bytes == first.memory->bytes &&
      first.limit == buffer.bytes) {
    create_hard_link(file_of(first), path, cannot_link);
    if (!cannot_link) return;
  }
  const Descriptor file = create_file(path);
  for (const Slice& slice : buffer.slices) {
    for (std::int64_t at = slice.begin, end = at + buffer.bytes; at < end;) {
      const bool is_inside = at >= 0 && at < slice.limit;
      const std::int64_t past = std::min({at + copied_bytes, end, at < 0 ? 0 : is_inside ? slice.limit : end});
      write_all(file, is_inside ? bytes_of_file(file_of(slice), at, past) : std::string(past - at, '\0'), path);
      at = past;
    }
  }
}

}  // namespace

void lay_out_buffers(CapturedCall& call, const CapturedKernel& kernel, Layout layout) {
  BufferPlanner planner(call, layout);
  planner.add_arguments();
  for (const KernelVariable& variable : kernel.variables) planner.add_variable(variable);
}

bool differs_from_split(const CapturedCall& split_call) {
  return std::ranges::any_of(split_call.buffers, [](const CapturedBuffer& buffer) {
    return buffer.kind == BufferKind::plain && !buffer.slices.empty() &&
           (buffer.slices[0].begin > 0 || buffer.slices[0].limit < buffer.slices[0].memory->bytes);
  });
}

void settle_buffers(CapturedCall& call, std::span<const Footprint> footprints, const SizeRelations& sizes) {
  for (std::size_t i = 0; i < call.buffers.size(); ++i) {
    CapturedBuffer& buffer = call.buffers[i];
    if (buffer.kind == BufferKind::variable || buffer.kind == BufferKind::texture) continue;
    const Footprint* seen = footprints.empty() ? nullptr : &footprints[i];
    std::vector<CapturedValue*> pointers = pointers_of(call);
    std::erase_if(pointers, [&](const CapturedValue* pointer) { return pointer->buffer != static_cast<int>(i); });
    if (seen != nullptr && seen->end > 0 && buffer.slices.empty())
      throw input_error("'{}' points to memory that CUDA did not allocate or register, which cannot be captured",
                        pointers[0]->name);
    if (seen != nullptr && buffer.kind == BufferKind::plain && seen->end == 0) {
      buffer = {.name = buffer.name, .elements = buffer.elements, .bytes = buffer.elements.bytes};
      for (CapturedValue* pointer : pointers) pointer->offset = 0;
    } else if (seen != nullptr && buffer.kind == BufferKind::plain) {
      cut_to_footprint(buffer, pointers, *seen, sizes);
    }
    if (pointers[0]->offset == 0 && pointers[0]->kind != CapturedValue::Kind::tensor_map)
      buffer.name = pointers[0]->name;
    if (buffer.kind == BufferKind::plain) buffer.alignment = alignment_of_buffer(call, static_cast<int>(i));
    buffer.is_changed =
        std::ranges::any_of(buffer.slices, [&](const Slice& slice) { return has_changed(slice, buffer.bytes); });
    buffer.has_answer = seen != nullptr ? seen->written > 0 : buffer.is_changed;
    buffer.is_read = seen == nullptr || seen->read > 0;
    const bool is_written_whole = !buffer.is_read && seen->written == buffer.bytes * std::ssize(buffer.slices);
    buffer.role = !buffer.has_answer ? Role::in : is_written_whole ? Role::out : Role::inout;
    if (buffer.is_padded) {
      call.notes.push_back(
          fmt::format("the kernel reads outside the memory that the program allocated for '{}', which is a bug; the "
                      "space pads it with zeros",
                      pointers[0]->name));
    }
  }
}

std::string input_file_name(const CapturedBuffer& buffer) { return buffer.name + ".bin"; }
std::string answer_file_name(const CapturedBuffer& buffer) { return buffer.name + ".expected.bin"; }

void write_buffer_files(const CapturedCall& call, const Path& folder) {
  create_directories(folder);
  for (const CapturedBuffer& buffer : call.buffers) {
    if (buffer.has_input_file()) write_slices(buffer, false, folder / input_file_name(buffer));
    if (buffer.has_answer) write_slices(buffer, true, folder / answer_file_name(buffer));
  }
}

}  // namespace memtune
