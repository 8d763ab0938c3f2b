#include "formats/array_file.h"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <utility>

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

// A file holds a strided buffer's elements without the gaps between them.
Buffer without_gaps(Buffer buffer) {
  buffer.strides.clear();
  buffer.extent = {1, 1, 1};
  for (const std::int64_t extent : buffer.full_shape) {
    if (__builtin_mul_overflow(buffer.extent[2], extent, &buffer.extent[2]) || buffer.extent[2] > INT64_MAX / 8)
      throw input_error("'{}' has more elements than a file can hold", buffer.name);
  }
  return buffer;
}

std::string spread_by_strides(std::string_view elements, const Buffer& buffer) {
  const std::int64_t size = size_of(buffer.type);
  std::string memory(buffer.elements() * size, '\0');
  std::vector<std::int64_t> index(buffer.strides.size());
  for (std::int64_t from = 0, to = 0; from < std::ssize(elements); from += size) {
    std::memcpy(memory.data() + to * size, elements.data() + from, size);
    for (std::size_t axis = index.size(); axis-- > 0;) {
      to += buffer.strides[axis];
      if (++index[axis] < buffer.full_shape[axis]) break;
      to -= std::exchange(index[axis], 0) * buffer.strides[axis];
    }
  }
  return memory;
}

std::string elements_in(std::string file_bytes, const Buffer& buffer) {
  if (!buffer.strides.empty())
    return spread_by_strides(elements_in(std::move(file_bytes), without_gaps(buffer)), buffer);
  const bool has_header = is_npy(file_bytes);
  std::string elements = has_header ? npy_elements(std::move(file_bytes), buffer) : std::move(file_bytes);
  if (std::ssize(elements) != buffer.elements() * size_of(buffer.type)) {
    throw input_error("it holds {} bytes of data, but '{}' is {} elements of {} at this problem", elements.size(),
                      buffer.name, buffer.elements(), name_of(buffer.type));
  }
  return elements;
}

// Returns false, with nothing handed over, unless the file is large and holds the buffer's bytes just as they are.
bool stream_raw_file(const Path& path, const Buffer& buffer, const PieceSink& sink) {
  // Small enough to stay in the CPU's cache.
  constexpr std::int64_t piece_bytes = 4 * mebibyte;
  const std::int64_t bytes = buffer.elements() * size_of(buffer.type);
  std::error_code unreadable;
  if (bytes <= piece_bytes || !buffer.strides.empty() || buffer.pitch != buffer.extent[2] ||
      file_size(path, unreadable) != static_cast<std::uintmax_t>(bytes))
    return false;
  std::ifstream file(path, std::ios::binary);
  std::string piece;
  for (std::int64_t offset = 0; offset < bytes; offset += piece_bytes) {
    piece.resize(std::min(piece_bytes, bytes - offset));
    file.read(piece.data(), std::ssize(piece));
    if (offset == 0 && (!file || is_npy(piece))) return false;
    if (!file) throw input_error("cannot read {} to its end", path.string());
    sink(offset, piece);
  }
  return true;
}

}  // namespace

std::string array_elements(std::string_view file_bytes, const Buffer& buffer) {
  return elements_in(std::string(file_bytes), buffer);
}

std::string read_array(const Path& path, const Buffer& buffer) {
  std::string bytes = read_file(path);
  return with_origin(path.string(), [&] { return elements_in(std::move(bytes), buffer); });
}

std::string initial_elements(const Buffer& buffer) {
  return buffer.fill.kind == FillKind::file ? read_array(buffer.fill.text, buffer)
                                            : formula_elements(buffer.fill.text, buffer);
}

std::string expected_elements(const Buffer& buffer) {
  if (buffer.expected_file.empty()) return formula_elements(buffer.expected_formula, buffer);
  return read_array(buffer.expected_file, buffer);
}

void stream_initial_elements(const Buffer& buffer, const PieceSink& sink) {
  if (buffer.fill.kind != FillKind::file || !stream_raw_file(buffer.fill.text, buffer, sink))
    sink(0, initial_elements(buffer));
}

void stream_expected_elements(const Buffer& buffer, const PieceSink& sink) {
  if (!stream_raw_file(buffer.expected_file, buffer, sink)) sink(0, expected_elements(buffer));
}

}  // namespace memtune
