#include "formats/array_file.h"

#include "support/support.h"

namespace memtune {
namespace {

std::string npy_file(const std::string& type, const std::string& order, const std::string& shape,
                     const std::string& data) {
  const std::string header = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': {}, }}", type, order, shape);
  return std::string("\x93NUMPY\x01\x00", 8) + static_cast<char>(header.size()) + '\0' + header + data;
}

}  // namespace

TEST_CASE("an array file must hold exactly its buffer") {
  const Buffer in{.name = "m", .type = ElementType::u8, .rank = 3, .extent = {2, 3, 4}, .pitch = 4};
  const std::string data(24, 'x');
  const auto error_in = [&](const std::string& bytes) { return error_of([&] { array_elements(bytes, in); }); };
  for (const char* shape : {"(2, 3, 4)", "(24,)", "(6, 4)", "(2, 12)", "(1, 2, 3, 2, 2)"})
    CHECK(array_elements(npy_file("|u1", "False", shape, data), in) == data);
  for (const char* shape : {"(3, 2, 4)", "(4, 6)", "(2, 3, 5)", "(25,)"})
    CHECK_CONTAINS(error_in(npy_file("|u1", "False", shape, data)), "but that of 'm' is (2, 3, 4)");
  CHECK(error_in(data) == "no error");
  CHECK_CONTAINS(error_in(data.substr(1)), "holds 23 bytes");
  CHECK_CONTAINS(error_in(npy_file("|u1", "False", "(24,)", data.substr(1))), "holds 23 bytes");
  CHECK_CONTAINS(error_in(npy_file("<i4", "False", "(2, 3)", data)), "'<i4', but 'm' is u8");
  CHECK_CONTAINS(error_in(npy_file("|u1", "False", "(24,)", data).substr(0, 30)), "cut short");
}

TEST_CASE("an .npy file may be in Fortran order, or big-endian") {
  const Buffer pairs{.name = "m", .type = ElementType::u16, .rank = 2, .extent = {1, 2, 3}, .pitch = 3};
  CHECK(array_elements(npy_file(">u2", "False", "(2, 3)", "AaBbCcDdEeFf"), pairs) == "aAbBcCdDeEfF");
  CHECK(array_elements(npy_file(">u2", "True", "(2, 3)", "AaDdBbEeCcFf"), pairs) == "aAbBcCdDeEfF");
  const Buffer flat{.name = "m", .type = ElementType::u8, .extent = {1, 1, 12}, .pitch = 12};
  CHECK(array_elements(npy_file("|u1", "True", "(2, 3, 2)", "agciekbhdjfl"), flat) == "abcdefghijkl");
}

}  // namespace memtune
