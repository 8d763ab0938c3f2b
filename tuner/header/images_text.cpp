#include "header/images_text.h"

#include <fmt/ranges.h>

#include "header/cpp_text.h"

namespace memtune {

ImagesText images_text(const std::vector<ModuleImages>& modules, std::size_t most_kernels) {
  std::map<std::string_view, std::size_t> numbers;
  std::string arrays;
  std::string images;
  std::string ranges;
  std::size_t count = 0;
  bool has_variables = false;
  for (const ModuleImages& module : modules) {
    ranges += fmt::format("{{{}, {}}}, ", count, count + module.size());
    count += module.size();
    for (const Image& image : module) {
      const auto [number, is_new] = numbers.try_emplace(image.code, numbers.size());
      if (is_new)
        arrays +=
            fmt::format("alignas(8) inline constexpr char image_{}[] =\n{};\n", number->second, cpp_bytes(image.code));
      const char* form = image.target.starts_with("compute_") ? "ptx"
                         : image.target.ends_with('a')        ? "specific_cubin"
                                                              : "cubin";
      images +=
          fmt::format("      {{{}, Form::{}, {}, {}, machine_code::image_{}, {}}},\n",
                      *compute_capability_of(image.target), form, image.has_wait, image.has_variables, number->second,
                      cpp_string(fmt::to_string(fmt::join(image.symbols, std::string_view("\0", 1)))));
      has_variables = has_variables || image.has_variables;
    }
  }
  // nvcc reads a file once more for each architecture, and no kernel has a use for these.
  return {
      "#ifndef __CUDA_ARCH__\n" + arrays + "#endif\n",
      fmt::format("  static constexpr std::size_t most_kernels = {0};\n  static constexpr bool has_variables = {1};\n"
                  "  static constexpr std::array<Module, {2}> modules{{{{{3}}}}};\n"
                  "#ifdef __CUDA_ARCH__\n  static constexpr std::array<Image, {4}> images{{}};\n#else\n"
                  "  // Compute capability, form, whether it waits for the previous grid, whether it has variables, "
                  "code, symbols.\n"
                  "  static constexpr std::array<Image, {4}> images{{{{\n{5}  }}}};\n#endif\n",
                  most_kernels, has_variables, modules.size(), ranges, count, images)};
}

}  // namespace memtune
