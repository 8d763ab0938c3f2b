#include "checks/buffer_rules.h"

#include <fmt/format.h>

#include <bit>

#include "formats/array_file.h"
#include "support/support.h"

namespace memtune {
namespace {

Buffer matrix(Role role, ElementType type = ElementType::f32) {
  return {.name = "m", .type = type, .role = role, .rank = 2, .extent = {1, 2, 3}, .pitch = 4, .check_to = {1, 2, 3}};
}

}  // namespace

TEST_CASE("outputs compare bit for bit unless they have a tolerance, which whole numbers suspend") {
  Buffer out = matrix(Role::out);
  CHECK(buffer_view(out, 0, {}).comparison == Comparison::bits);
  CHECK(buffer_view(out, 0, {}).contents == Contents::poison);
  out.tolerance = {0.5, 0.25};
  CHECK(buffer_view(out, 0, {}).absolute == 0.5);
  const BufferView exact =
      buffer_view(out, 0, {.circumstances = {.distribution = Distribution::whole_numbers, .is_exact = true}});
  CHECK(exact.absolute + exact.relative == 0);
  CHECK(buffer_view(matrix(Role::in), 0, {}).comparison == Comparison::unchanged);
  CHECK(buffer_view(matrix(Role::scratch), 40, {}).elements == 10);
}

TEST_CASE("whole numbers stay inside a stated range") {
  const auto view_of = [](double low, double high) {
    Buffer in = matrix(Role::in);
    in.fill = {FillKind::range, std::bit_cast<std::uint64_t>(low), std::bit_cast<std::uint64_t>(high)};
    return buffer_view(in, 0, {.circumstances = {.distribution = Distribution::whole_numbers}});
  };
  CHECK(view_of(0, 1).contents == Contents::real_range);
  CHECK(view_of(2, 2).contents == Contents::real_range);
  CHECK(view_of(0.5, 100).low == 1);
  CHECK(view_of(0.5, 100).high == 6);
  CHECK(static_cast<std::int64_t>(view_of(-1, 1).high) == -1);
}

TEST_CASE("no distribution leaves a stated range, or changes a constant") {
  Buffer in = matrix(Role::in, ElementType::i32);
  in.fill = {FillKind::range, static_cast<std::uint64_t>(-10), 90};
  const auto ends = [&](Distribution distribution) {
    const BufferView view = buffer_view(in, 0, {.circumstances = {.distribution = distribution}});
    CHECK(view.contents == Contents::integer_range);
    return std::pair(static_cast<std::int64_t>(view.low), static_cast<std::int64_t>(view.high));
  };
  CHECK(ends(Distribution::upper_half) == std::pair(40L, 90L));
  CHECK(ends(Distribution::small) == std::pair(-10L, -3L));
  CHECK(ends(Distribution::wide) == std::pair(-10L, 90L));
  in = matrix(Role::in);
  CHECK(is_affected_by(in, Distribution::wide));
  in.fill = {FillKind::constant, std::bit_cast<std::uint64_t>(2.0), std::bit_cast<std::uint64_t>(2.0)};
  for (const auto other : {Distribution::upper_half, Distribution::wide, Distribution::small, Distribution::vast})
    CHECK_FALSE(is_affected_by(in, other));
}

TEST_CASE("a stray access is told by the nearest buffer") {
  std::vector buffers{matrix(Role::out), matrix(Role::in)};
  buffers[1].name = "in";
  std::vector<BufferView> views;
  for (const Buffer& buffer : buffers) {
    views.push_back(buffer_view(buffer, 0, {}));
    views.back().data = reinterpret_cast<unsigned char*>(0x100000 * views.size());
  }
  CHECK(describe_stray_access(buffers, views, 0x200000 + 36, false) == "reads past the end of 'in', at index 9 of 8");
  CHECK(describe_stray_access(buffers, views, 0x200000 + 24, false) == "reads past the end of 'in', at index 8 of 8");
  CHECK(describe_stray_access(buffers, views, 0x100000 - 4, true) == "writes before the start of 'm', at index -1");
  CHECK(describe_stray_access(buffers, views, 16, true) == "writes outside its buffers, nearest to 'm'");
}

TEST_CASE("a mismatch gives its place, both values and the count") {
  const auto bits = [](float value) { return std::bit_cast<std::uint32_t>(value); };
  CHECK(describe_mismatch(matrix(Role::out), {6, 2, bits(1.5F), bits(-3)}) ==
        "m[1][2]: expected 1.5, found -3; 2 of 6 elements differ");
  CHECK_CONTAINS(describe_mismatch(matrix(Role::out), {0, 1, bits(1), 0xFFFFFFFF}), "never written");
  CHECK_CONTAINS(describe_mismatch(matrix(Role::out), {0, 1, bits(1), bits(1) + 1}), "give it a 'tolerance'");
  CHECK_CONTAINS(describe_mismatch(matrix(Role::out, ElementType::i8), {0, 1, 0xFF, 2}), "expected -1, found 2");
}

TEST_CASE("a formula gives each element, and names the index at which it fails") {
  Buffer in = matrix(Role::in, ElementType::u8);
  in.fill = {.kind = FillKind::formula, .text = "97 + i"};
  CHECK(initial_elements(in) == "abcdef");
  in.fill.text = "100 * i";
  CHECK_CONTAINS(error_of([&] { initial_elements(in); }), "with i=3: 300 does not fit");
}

}  // namespace memtune
