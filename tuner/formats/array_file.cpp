#include "formats/array_file.h"

#include <algorithm>
#include <cstring>

#include "base/names.h"

namespace memtune {
namespace {

constexpr std::string_view npy_magic = "\x93NUMPY";

// The text of a value in the header, which is a Python dict: 'key': value.
std::string_view npy_field(std::string_view header, std::string_view key, char end) {
  const std::size_t name = header.find(fmt::format("'{}':", key));
  if (name == std::string_view::npos) throw input_error("its .npy header has no '{}'", key);
  const std::string_view value = trimmed(header.substr(name + key.size() + 3));
  return value.substr(0, value.find(end));
}

std::string npy_type(ElementType type) {
  return fmt::format("{}{}",
                     type == ElementType::boolean ? 'b'
                     : is_float(type)             ? 'f'
                     : is_signed(type)            ? 'i'
                                                  : 'u',
                     size_of(type));
}

void check_npy_header(std::string_view header, const Buffer& buffer) {
  const std::string_view type = npy_field(header, "descr", ',');
  if (type.starts_with("'>") && size_of(buffer.type) > 1) throw input_error("it is big-endian; save it little-endian");
  // NumPy has no bfloat16, so those bits come as 16-bit integers or as untyped pairs of bytes.
  const std::string_view kind = type.size() == 5 ? type.substr(2, 2) : type;
  if (buffer.type == ElementType::bf16 ? kind != "u2" && kind != "i2" && kind != "V2" : kind != npy_type(buffer.type)) {
    throw input_error("its elements are {}, but '{}' is {}", excerpt(type), buffer.name, name_of(buffer.type));
  }
  const std::string_view written = npy_field(header, "shape", ')');
  std::vector<std::int64_t> shape;
  for (const std::string_view part : split(written.substr(written.empty() ? 0 : 1), ',')) {
    if (const auto extent = parse_number<std::int64_t>(trimmed(part)); extent && *extent != 1) shape.push_back(*extent);
  }
  if (shape.size() < 2) return;
  if (npy_field(header, "fortran_order", ',') != "False") {
    throw input_error("it is in Fortran order; save numpy.ascontiguousarray of it");
  }
  if (buffer.rank > 1 && buffer.extent[2] > 1 && shape.back() != buffer.extent[2]) {
    throw input_error("its rows have {} elements, but those of '{}' have {}", shape.back(), buffer.name,
                      buffer.extent[2]);
  }
}

std::string_view npy_elements(std::string_view bytes, const Buffer& buffer) {
  constexpr std::size_t length_offset = npy_magic.size() + 2;
  if (bytes.size() < length_offset + 4) throw input_error("its .npy header is cut short");
  const std::size_t length_bytes = bytes[npy_magic.size()] == 1 ? 2 : 4;
  std::uint32_t length = 0;
  std::memcpy(&length, bytes.data() + length_offset, length_bytes);
  bytes.remove_prefix(length_offset + length_bytes);
  if (length > bytes.size()) throw input_error("its .npy header is cut short");
  check_npy_header(bytes.substr(0, length), buffer);
  return bytes.substr(length);
}

std::string formula_elements(const std::string& text, const Buffer& buffer) {
  const Expression formula = parse_expression(text);
  const int size = size_of(buffer.type);
  std::string bytes(buffer.elements() * size, '\0');
  const Symbol index = "i";
  Bindings scope;
  try {
    for (std::int64_t i = 0; i < buffer.elements(); ++i) {
      scope.set(index, i);
      const std::uint64_t bits = encode(buffer.type, evaluate(formula, scope));
      std::memcpy(bytes.data() + i * size, &bits, size);
    }
  } catch (const Error& error) {
    throw input_error("in the formula that fills '{}', with {}: {}", buffer.name, to_string(scope), error.what());
  }
  return bytes;
}

}  // namespace

std::string_view array_elements(std::string_view file_bytes, const Buffer& buffer) {
  const std::string_view elements = file_bytes.starts_with(npy_magic) ? npy_elements(file_bytes, buffer) : file_bytes;
  if (std::ssize(elements) != buffer.elements() * size_of(buffer.type)) {
    throw input_error("it holds {} bytes of data, but '{}' is {} elements of {} at this problem", elements.size(),
                      buffer.name, buffer.elements(), name_of(buffer.type));
  }
  return elements;
}

std::string read_array(const Path& path, const Buffer& buffer) {
  std::string bytes = read_file(path);
  try {
    bytes.erase(0, bytes.size() - array_elements(bytes, buffer).size());
  } catch (const Error& error) {
    throw input_error("{}: {}", path.string(), error.what());
  }
  return bytes;
}

std::string initial_elements(const Buffer& buffer) {
  return buffer.fill.kind == FillKind::file ? read_array(buffer.fill.text, buffer)
                                            : formula_elements(buffer.fill.text, buffer);
}

std::string expected_elements(const Buffer& buffer) {
  if (buffer.expected_file.empty()) return formula_elements(buffer.expected_formula, buffer);
  return read_array(buffer.expected_file, buffer);
}

}  // namespace memtune
