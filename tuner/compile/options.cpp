#include "compile/options.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "compile/toolkit.h"
#include "source/cpp_tokens.h"

namespace memtune {
namespace {

constexpr std::string_view target_options = "arch gpu-architecture";
constexpr std::string_view nvrtc_only =
    "default-device device-as-default-execution-space device-int128 device-float128 minimal no-cache pch "
    "builtin-move-forward builtin-initializer-list no-source-include";
constexpr std::string_view nvcc_only =
    "expt-relaxed-constexpr extended-lambda expt-extended-lambda isystem system-include Xcompiler compiler-options "
    "ccbin compiler-bindir allow-unsupported-compiler O0 O1 O2";

std::string_view option_name(std::string_view option) {
  option.remove_prefix(std::min(option.find_first_not_of('-'), option.size()));
  return option.substr(0, option.find_first_of("= "));
}

std::vector<std::string> options_but(const Build& build, std::string_view left_out, const std::string& target) {
  std::vector<std::string> options;
  for (std::string option : build.options) {
    if (is_among(option_name(option), left_out) || is_among(option_name(option), target_options)) continue;
    // Each is one word to the compiler, so `--fmad false` becomes `--fmad=false`.
    if (const std::size_t end = option.find_first_of("= "); end != std::string::npos) option[end] = '=';
    options.push_back(std::move(option));
  }
  options.push_back("--gpu-architecture=" + target);
  return options;
}

std::string with_letter(const std::string& architecture, char letter) {
  const bool exists = compute_capability_of(architecture).value_or(0) >= (letter == 'a' ? 90 : 100);
  return exists && architecture.starts_with("sm_") && !has_letter(architecture) ? architecture + letter : architecture;
}

}  // namespace

bool has_letter(std::string_view target) { return target.ends_with('a') || target.ends_with('f'); }

void check_options(const std::vector<std::string>& options) {
  static constexpr std::pair<std::string_view, std::string_view> refused[] = {
      {"include-path include pre-include", "use 'include_paths' and #include, so that edits are noticed"},
      {"gencode generate-code code gpu-code", "memtune compiles for the exact GPU"},
      {"Ofc Ofast-compile", "it changes the code that would be timed"}};
  for (const std::string& option : options) {
    const auto refusal = [&](std::string_view reason) {
      return input_error("the option '{}' is not supported: {}", excerpt(option), reason);
    };
    const std::string_view name = option.starts_with("-I") ? "include-path" : option_name(option);
    if (is_among(name, target_options) && !has_letter(option))
      throw refusal("memtune compiles for the exact GPU, and takes only a target with a letter, such as sm_90a");
    for (const auto& [names, reason] : refused) {
      if (is_among(name, names)) throw refusal(reason);
    }
  }
}

void check_architecture(const std::string& architecture) {
  std::vector<std::string> known;
  for (const int number : toolkit().architectures) {
    const std::string plain = known.emplace_back(fmt::format("sm_{}", number));
    if (architecture == plain || architecture == with_letter(plain, 'a') || architecture == with_letter(plain, 'f') ||
        architecture == fmt::format("compute_{}", number))
      return;
  }
  throw input_error("NVRTC {} cannot compile for {}{}", toolkit().version(), excerpt(architecture),
                    suggestion("", known));
}

std::string target_for(const Build& build, const std::string& architecture) {
  for (const std::string& option : build.options) {
    if (is_among(option_name(option), target_options)) return with_letter(architecture, option.back());
  }
  // Without the letter, code that asks for such features would silently take its other branch.
  const auto mentions_prefix = [&](const std::string& prefix) {
    const auto word = build.source->words.lower_bound(prefix);
    return word != build.source->words.end() && word->starts_with(prefix);
  };
  const bool asks = mentions_prefix("__CUDA_ARCH_FEAT_") || mentions_prefix("__CUDA_ARCH_SPECIFIC") ||
                    mentions_prefix("__CUDA_ARCH_FAMILY_SPECIFIC");
  return asks ? specific_target(architecture) : architecture;
}

std::string specific_target(const std::string& architecture) { return with_letter(architecture, 'a'); }

std::vector<std::string> nvrtc_options(const Build& build, const std::string& target) {
  return options_but(build, nvcc_only, target);
}

std::vector<std::string> nvcc_options(const Build& build, const std::string& target) {
  return options_but(build, nvrtc_only, target);
}

}  // namespace memtune
