#include "formats/array_file.h"

#include <cstring>

#include "base/names.h"
#include "formats/npy.h"

namespace memtune {
namespace {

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

std::string array_elements(std::string_view file_bytes, const Buffer& buffer) {
  std::string elements = is_npy(file_bytes) ? npy_elements(std::string(file_bytes), buffer) : std::string(file_bytes);
  if (std::ssize(elements) != buffer.elements() * size_of(buffer.type)) {
    throw input_error("it holds {} bytes of data, but '{}' is {} elements of {} at this problem", elements.size(),
                      buffer.name, buffer.elements(), name_of(buffer.type));
  }
  return elements;
}

std::string read_array(const Path& path, const Buffer& buffer) {
  const std::string bytes = read_file(path);
  return with_origin(path.string(), [&] { return array_elements(bytes, buffer); });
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
