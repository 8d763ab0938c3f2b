#include "device/buffer_rules.h"

#include <fmt/format.h>

#include <bit>

#include "formats/array_file.h"
#include "support/support.h"

namespace memtune {
namespace {

Buffer matrix(Role role, ElementType type = ElementType::f32) {
  return {.name = "m", .type = type, .role = role, .rank = 2, .extent = {1, 2, 3}, .pitch = 4, .check_to = {1, 2, 3}};
}

std::string npy(const std::string& header, std::size_t data_bytes) {
  return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(header.size()) + '\0' + header +
         std::string(data_bytes, 'x');
}

}  // namespace

TEST_CASE("outputs compare bit for bit unless they have a tolerance, which whole numbers suspend") {
  Buffer out = matrix(Role::out);
  CHECK(buffer_view(out, 0, {}).comparison == Comparison::bits);
  CHECK(buffer_view(out, 0, {}).contents == Contents::poison);
  out.tolerance = {0.5, 0.25};
  CHECK(buffer_view(out, 0, {}).absolute == 0.5);
  const BufferView exact = buffer_view(out, 0, {.whole_numbers = true, .is_exact = true});
  CHECK(exact.absolute + exact.relative == 0);
  CHECK(buffer_view(matrix(Role::in), 0, {}).comparison == Comparison::unchanged);
  CHECK(buffer_view(matrix(Role::scratch), 40, {}).elements == 10);
}

TEST_CASE("whole numbers stay inside a stated range") {
  const auto view_of = [](double low, double high) {
    Buffer in = matrix(Role::in);
    in.fill = {FillKind::range, std::bit_cast<std::uint64_t>(low), std::bit_cast<std::uint64_t>(high)};
    return buffer_view(in, 0, {.whole_numbers = true});
  };
  CHECK(view_of(0, 1).contents == Contents::real_range);
  CHECK(view_of(2, 2).contents == Contents::real_range);
  CHECK(view_of(0.5, 100).low == 1);
  CHECK(view_of(0.5, 100).high == 6);
  CHECK(static_cast<std::int64_t>(view_of(-1, 1).high) == -1);
}

TEST_CASE("a mismatch gives its place, both values and the count") {
  const auto bits = [](float value) { return std::bit_cast<std::uint32_t>(value); };
  CHECK(describe_mismatch(matrix(Role::out), {6, 2, bits(1.5F), bits(-3)}) ==
        "m[1][2]: expected 1.5, found -3; 2 of 6 elements differ");
  CHECK_CONTAINS(describe_mismatch(matrix(Role::out), {0, 1, bits(1), 0xFFFFFFFF}), "never written");
  CHECK_CONTAINS(describe_mismatch(matrix(Role::out), {0, 1, bits(1), bits(1) + 1}), "give it a 'tolerance'");
  CHECK_CONTAINS(describe_mismatch(matrix(Role::out, ElementType::i8), {0, 1, 0xFF, 2}), "expected -1, found 2");
}

TEST_CASE("an array file must hold exactly its buffer") {
  const Buffer in = matrix(Role::in);
  const auto error_in = [&](const std::string& bytes) { return error_of([&] { array_elements(bytes, in); }); };
  const auto header = [](const std::string& type, const std::string& order, const std::string& shape) {
    return fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}", type, order, shape);
  };
  CHECK(array_elements(npy(header("<f4", "False", "(2, 3)"), 24), in) == std::string(24, 'x'));
  CHECK(error_in(npy(header("<f4", "False", "(6,)"), 24)) == "no error");
  CHECK(error_in(std::string(24, 'x')) == "no error");
  CHECK_CONTAINS(error_in(std::string(23, 'x')), "holds 23 bytes");
  CHECK_CONTAINS(error_in(npy(header("<i4", "False", "(2, 3)"), 24)), "'<i4', but 'm' is f32");
  CHECK_CONTAINS(error_in(npy(header(">f4", "False", "(2, 3)"), 24)), "big-endian");
  CHECK_CONTAINS(error_in(npy(header("<f4", "True", "(2, 3)"), 24)), "Fortran");
  CHECK_CONTAINS(error_in(npy(header("<f4", "False", "(3, 2)"), 24)), "rows have 2");
  CHECK_CONTAINS(error_in(npy(header("<f4", "False", "(2, 3)"), 24).substr(0, 30)), "cut short");
}

TEST_CASE("a formula gives each element, and names the index at which it fails") {
  Buffer in = matrix(Role::in, ElementType::u8);
  in.fill = {.kind = FillKind::formula, .text = "97 + i"};
  CHECK(initial_elements(in) == "abcdef");
  in.fill.text = "100 * i";
  CHECK_CONTAINS(error_of([&] { initial_elements(in); }), "with i=3: 300 does not fit");
}

}  // namespace memtune
