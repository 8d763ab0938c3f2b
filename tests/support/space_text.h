// Spaces written out in a test.
#pragma once

#include <string>

#include "formats/document.h"
#include "formats/space_reader.h"
#include "space/problem.h"
#include "support/support.h"

namespace memtune {

inline const std::string scale_space = R"yaml(kernel: {source: scale.cu, entry: scale}
problem:
  n: 1000
parameters:
  BLOCK: [128, 256]
  VEC: [1, 2, 4]
constraints:
  - n % VEC == 0
launch: {grid: "ceil_div(n, BLOCK * VEC)", block: BLOCK}
arguments:
  - {name: out, type: f32, role: out, count: n}
  - {name: in, type: f32, role: in, count: n}
  - {name: n, type: i32, value: n}
)yaml";

inline std::string edited(std::string text, std::string_view from, std::string_view to) {
  const std::size_t position = text.find(from);
  REQUIRE_MESSAGE(position != std::string::npos, std::string(from));
  return text.replace(position, from.size(), to);
}

// No file is opened.
inline Workload workload_from(const std::string& yaml, const Bindings& given = {}) {
  const auto space = std::make_shared<Space>(parse_space(parse_yaml(yaml, "s.yaml"), "s.yaml"));
  return {space, make_problem(*space, given), nominal_gpu()};
}

// Every variant with its launches and every buffer, as text: equal for files that mean the same.
inline std::string meaning_of(const Workload& workload) {
  std::string text;
  for (const Buffer& buffer : workload.buffers()) {
    text += fmt::format("{} {} {};", buffer.name, cpp_name(buffer.type), buffer.elements());
  }
  const VariantSet variants = workload.variants();
  for (std::uint64_t i = 0; i < static_cast<std::uint64_t>(variants.size()); ++i) {
    const Config config = variants.config_of(variants.at(i));
    for (const Launch& launch : workload.call(workload.space().kernel, config).launches) {
      text += fmt::format("{} {}x{} {}x{};", to_string(config), launch.grid[0], launch.grid[1], launch.block[0],
                          launch.block[1]);
    }
  }
  return text;
}

// The error of the scale space with one edit.
inline std::string error_after(std::string_view from, std::string_view to) {
  return error_of([&] { meaning_of(workload_from(edited(scale_space, from, to))); });
}

}  // namespace memtune
