#include "header/device_code.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>

#include "base/text.h"
#include "header/cpp_text.h"
#include "source/cpp_tokens.h"
#include "source/source_instance.h"

namespace memtune {
namespace {

std::string_view option_name(std::string_view option) {
  option.remove_prefix(std::min(option.find_first_not_of('-'), option.size()));
  return option.substr(0, option.find_first_of("= "));
}

std::string_view option_value(std::string_view option) { return option.substr(option.find_last_of("= ") + 1); }

// They only steer NVRTC or its messages, or the header sees to them in its own way.
bool needs_no_flag(std::string_view option) {
  return is_among(option_name(option),
                  "G device-debug lineinfo generate-line-info w disable-warnings diag-error diag-suppress diag-warn "
                  "minimal no-cache pch default-device device-as-default-execution-space device-int128 dopt std "
                  "maxrregcount");
}

// --use_fast_math is MEMTUNE_USE_FAST_MATH.
std::string acknowledgement_of(std::string_view option) {
  std::string macro = "MEMTUNE_";
  for (const unsigned char c : option) {
    const char next = std::isalnum(c) != 0 ? static_cast<char>(std::toupper(c)) : '_';
    if (next != '_' || macro.back() != '_') macro += next;
  }
  return macro;
}

// Without its #line directives, so that a compiler's messages point into the header. As with --maxrregcount, a kernel
// that has bounds of its own keeps them.
std::string fit_for_header(std::string_view text, const std::string& register_cap) {
  const std::vector<CppToken> tokens = cpp_tokens(text);
  const auto ends_head = [](const CppToken& token) {
    return token.text == ";" || token.text == "{" || token.text == "}";
  };
  const auto is_bound = [](const CppToken& token) {
    return token.text == "__launch_bounds__" || token.text == "__maxnreg__";
  };
  std::string result;
  const char* copied = text.data();
  auto head = tokens.begin();
  for (auto token = tokens.begin(); token != tokens.end(); ++token) {
    const char* end = token->text.data() + token->text.size();
    if (ends_head(*token)) head = token + 1;
    if (token->kind == CppToken::Kind::directive && token->text.starts_with("#line ")) {
      result.append(copied, token->text.data());
      copied = std::min(end + 1, text.data() + text.size());
    } else if (token->text == "__global__" && !register_cap.empty() &&
               std::none_of(head, std::find_if(token, tokens.end(), ends_head), is_bound)) {
      result.append(std::exchange(copied, end), end) += " __maxnreg__(" + register_cap + ")";
    }
  }
  return result.append(copied, text.data() + text.size());
}

// A kernel's author saw none of nvcc's warnings, and here most of the source goes unused.
constexpr std::string_view quiet_begin = R"(#pragma nv_diagnostic push
#pragma nv_diag_suppress 128, 177, 186, 550
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-function"
#pragma GCC diagnostic ignored "-Wunused-parameter"
#pragma GCC diagnostic ignored "-Wunused-variable"
#pragma GCC diagnostic ignored "-Wunknown-pragmas"
)";
constexpr std::string_view quiet_end = "#pragma GCC diagnostic pop\n#pragma nv_diagnostic pop\n";

}  // namespace

int DeviceCode::add(const Build& build, int kind, const std::string& address) {
  Instance instance{build.macros};
  for (const std::string& option : build.options) {
    if (option_name(option) == "maxrregcount") instance.register_cap = option_value(option);
  }
  const std::size_t number = std::ranges::find(instances_, instance) - instances_.begin();
  if (number == instances_.size()) instances_.push_back(instance);
  auto symbol = std::ranges::find_if(
      symbols_, [&](const DeviceSymbol& other) { return other.instance == number && other.address == address; });
  if (symbol == symbols_.end()) symbol = symbols_.insert(symbol, {number, address});
  symbol->kinds.insert(kind);
  return static_cast<int>(symbol - symbols_.begin());
}

int DeviceCode::add_kernel(const Build& build, int kind, const std::string& entry,
                           const std::vector<int>& parameter_bytes) {
  return add(build, kind, fmt::format("kernel_address<{}>(&{})", fmt::join(parameter_bytes, ", "), entry));
}

int DeviceCode::add_constant(const Build& build, int kind, const std::string& name) {
  return add(build, kind, "&" + name);
}

std::string DeviceCode::finder_for(const std::set<int>& kinds) {
  return finders_.try_emplace(fmt::format("symbols_of_kind_{}", fmt::join(kinds, "_")), kinds).first->first;
}

std::string DeviceCode::text(const std::string& name_space, const std::string& runtime) const {
  std::string text;
  std::string restore;
  for (const Macro& macro : space_.defines) {
    text += fmt::format("#pragma push_macro(\"{}\")\n", macro.name);
    restore += fmt::format("#pragma pop_macro(\"{}\")\n", macro.name);
  }
  text += define_lines(space_.defines) + instance_prologue(space_.kernel.source);
  text += fmt::format("{}namespace {{\nnamespace {} {{\nusing ::{}::detail::kernel_address;\n", quiet_begin, name_space,
                      runtime);
  for (std::size_t number = 0; number < instances_.size(); ++number) {
    Source source = space_.kernel.source;
    source.text = fit_for_header(source.text, instances_[number].register_cap) + '\n';
    for (std::size_t i = 0; i < symbols_.size(); ++i) {
      if (symbols_[i].instance != number) continue;
      source.text +=
          fmt::format("template <int> const void* memtune_symbol_{}() {{ return {}; }}\n", i, symbols_[i].address);
    }
    text += '\n' + instance_of(source, instances_[number].macros, fmt::format("source_{}", number));
  }
  text += restore;
  for (const auto& finder : finders_) {
    text += fmt::format("\ntemplate <int lazy>\nconst void* {}(int symbol) {{\n  switch (symbol) {{\n", finder.first);
    for (std::size_t i = 0; i < symbols_.size(); ++i) {
      if (std::ranges::none_of(symbols_[i].kinds, [&](int kind) { return finder.second.contains(kind); })) continue;
      text += fmt::format("    case {0}: return source_{1}::memtune_symbol_{0}<lazy>();\n", i, symbols_[i].instance);
    }
    text += "    default: return nullptr;\n  }\n}\n";
  }
  return text + fmt::format("\n}}  // namespace {}\n}}  // namespace\n{}", name_space, quiet_end);
}

std::vector<std::string> nvcc_options_for(const Space& space) {
  std::vector<std::string> options;
  for (const std::string& option : space.options) {
    if (!needs_no_flag(option)) options.insert(options.end(), {option, "-D" + acknowledgement_of(option)});
    if (option_name(option) == "std" && option_value(option) == "c++20") options.emplace_back("-std=c++20");
  }
  return options;
}

std::string option_checks(const Space& space) {
  std::string text;
  for (const std::string& option : space.options) {
    const auto stop_if = [&](const std::string& condition, const std::string& remedy) {
      const std::string message =
          fmt::format("{} was tuned with {}: give nvcc that option{}", space.name, option, remedy);
      text += fmt::format("#if {}\n#error {}\n#endif\n", condition, cpp_string(message));
    };
    const std::string macro = acknowledgement_of(option);
    if (!needs_no_flag(option)) stop_if("!defined(" + macro + ")", ", and -D" + macro + " to say that you have");
    if (option_name(option) == "std" && option_value(option) == "c++20") stop_if("__cplusplus < 202002L", "");
  }
  return text;
}

}  // namespace memtune
