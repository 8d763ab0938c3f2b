#include "header/images_text.h"

#include <fmt/ranges.h>
#include <lz4hc.h>

#include "header/cpp_text.h"
#include "runtime/unpacking.h"

namespace memtune {
namespace {

// As runtime/unpacking.h reads it.
std::string packed_literal(std::string_view bytes) {
  constexpr int compression_level = 6;  // a header is packed again on every build that checks it
  constexpr std::size_t characters_per_line = 4096;
  std::string block(LZ4_compressBound(static_cast<int>(bytes.size())), '\0');
  block.resize(LZ4_compress_HC(bytes.data(), block.data(), static_cast<int>(bytes.size()),
                               static_cast<int>(block.size()), compression_level));
  std::string text = "\"";
  unsigned bits = 0;
  int count = 0;
  std::size_t written = 0;
  // The extra byte pushes the last bits out.
  for (const unsigned char byte : block + '\0') {
    bits = bits << 8 | byte;
    for (count += 8; count >= 6;) {
      count -= 6;
      const auto character = static_cast<char>(runtime::detail::first_packing_character + (bits >> count & 63));
      if (character == '\\' || character == '?') text += '\\';
      text += character;
      if (++written % characters_per_line == 0) text += "\"\n\"";
    }
  }
  return text + '"';
}

bool is_ptx(const Image& image) { return image.target.starts_with("compute_"); }

}  // namespace

ImagesText images_text(const std::vector<ModuleImages>& modules, std::size_t most_kernels) {
  std::map<std::string, std::size_t> numbers;
  std::string arrays;
  std::string images;
  std::string ranges;
  std::size_t count = 0;
  bool has_variables = false;
  for (const ModuleImages& module : modules) {
    ranges += fmt::format("{{{}, {}}}, ", count, count + module.size());
    count += module.size();
    // One variant's PTX hardly differs between architectures, so it shares a pack.
    std::string all_ptx;
    for (const Image& image : module) all_ptx += is_ptx(image) ? image.code + '\0' : "";
    std::size_t ptx_offset = 0;
    for (const Image& image : module) {
      const std::string& bytes = is_ptx(image) ? all_ptx : image.code;
      const std::size_t offset = is_ptx(image) ? std::exchange(ptx_offset, ptx_offset + image.code.size() + 1) : 0;
      const auto [number, is_new] = numbers.try_emplace(bytes, numbers.size());
      if (is_new)
        arrays += fmt::format("inline constexpr char pack_{}[] =\n{};\n", number->second, packed_literal(bytes));
      const char* form = is_ptx(image) ? "ptx" : image.target.ends_with('a') ? "specific_cubin" : "cubin";
      images += fmt::format("      {{{}, Form::{}, {}, {}, {{machine_code::pack_{}, {}}}, {}, {}}},\n",
                            *compute_capability_of(image.target), form, image.has_wait, image.has_variables,
                            number->second, bytes.size(), offset,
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
                  "pack, offset, symbols.\n"
                  "  static constexpr std::array<Image, {4}> images{{{{\n{5}  }}}};\n#endif\n",
                  most_kernels, has_variables, modules.size(), ranges, count, images)};
}

}  // namespace memtune
