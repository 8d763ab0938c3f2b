#include "source/source_instance.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

#include "base/text.h"
#include "source/cpp_declarations.h"
#include "source/cuda_functions.h"

namespace memtune {
namespace {

// What a source declares at global scope.
struct GlobalNames {
  std::set<std::string> all;
  std::set<std::string> variables_and_types;
  std::set<std::string> reserved_functions;  // whose __ says that they overload one from the toolkit; never kernels
  std::set<const char*> own_imports;         // the :: of each `using ::name;`

  explicit GlobalNames(const Source& source) {
    const Outline outline(source.text);
    for (const Declaration& declaration : outline.declarations()) {
      if (!declaration.scope.empty()) {
        all.insert(declaration.scope.substr(0, declaration.scope.find(':')));
        continue;
      }
      const Code code = declaration.code;
      if (code[0].text == "using" && text_at(code, 1) == "::" && text_at(code, 3) == ";") {
        own_imports.insert(code[1].text.data());
        continue;
      }
      const bool is_function = declaration.kind == Declaration::Kind::function;
      for (const std::string_view name : declaration.names) {
        all.emplace(name);
        if (!is_function && code[0].text != "using") variables_and_types.emplace(name);
        if (is_function && name.starts_with("__") && !outline.is_marked(declaration, "__global__"))
          reserved_functions.emplace(name);
      }
    }
  }
};

// In a namespace, a source's overload of sqrt would hide CUDA's own. There are too many ways to declare one, so every
// function that the source may name is brought in.
std::vector<CudaFunction> functions_to_import(const Source& source, const GlobalNames& names) {
  const std::set<std::string> words = words_in(source.text);
  const bool pastes_names = source.text.find("##") != std::string::npos;
  std::set<std::string> unlisted = names.reserved_functions;
  std::vector<CudaFunction> functions;
  for (const CudaFunction& function : cuda_functions()) {
    unlisted.erase(function.name);
    if ((pastes_names || words.contains(function.name)) && !names.variables_and_types.contains(function.name))
      functions.push_back(function);
  }
  for (const std::string& name : unlisted) functions.push_back({name, true});
  return functions;
}

std::string only_for_cuda(const std::string& lines) {
  return "#if defined(__NVCC__) || defined(__CUDACC_RTC__)\n" + lines + "#endif\n";
}

std::string import_lines(const Source& source, const GlobalNames& names) {
  std::string lines;
  for (const CudaFunction& function : functions_to_import(source, names))
    lines += fmt::format("#ifndef {0}\nusing ::{0};\n#endif\n", function.name);
  return lines.empty() ? lines : only_for_cuda("inline namespace memtune_cuda {\n" + lines + "}\n");
}

// A name can be imported only if it is declared, so an overload that nothing calls stands in.
std::string stand_ins(const Source& source) {
  std::string lines;
  for (const auto& [name, may_be_undeclared] : functions_to_import(source, GlobalNames(source))) {
    if (may_be_undeclared) lines += fmt::format("#ifndef {0}\nvoid {0}(struct MemtuneNever&);\n#endif\n", name);
  }
  return lines.empty() ? lines : only_for_cuda(lines);
}

// C linkage would make the instances' functions one, and `::name` would miss what the source itself declares.
std::string fit_for_namespace(std::string_view text, const GlobalNames& names, const std::string& name_space) {
  std::string result;
  const char* copied = text.data();
  const std::function<void(const std::vector<CppToken>&)> rewrite = [&](const std::vector<CppToken>& tokens) {
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      const std::string_view token = tokens[i].text;
      const char before = token.data() == text.data() ? ' ' : token.data()[-1];
      if (tokens[i].kind == CppToken::Kind::directive) {
        rewrite(directive_tokens(tokens[i]));
      } else if (token == "\"C\"" && i > 0 && tokens[i - 1].text == "extern") {
        result.append(std::exchange(copied, token.data() + token.size()), token.data()) += "\"C++\"";
      } else if (token == "::" && !is_word_character(before) && before != '>' && i + 1 < tokens.size() &&
                 names.all.contains(std::string(tokens[i + 1].text)) && !names.own_imports.contains(token.data())) {
        result.append(std::exchange(copied, token.data()), token.data()) += name_space;
      }
    }
  };
  rewrite(cpp_tokens(text));
  return result.append(copied, text.data() + text.size());
}

// NVRTC expands the macros in `#pragma unroll N` and nvcc does not, so they are expanded on the way into a _Pragma.
// A count of 0 leaves the choice to the compiler, as in Kernel Tuner.
std::string with_portable_unrolling(std::string_view text, const std::set<std::string>& names,
                                    std::span<const Macro> macros) {
  std::string result;
  const char* copied = text.data();
  const auto is_macro = [&](const CppToken& word) { return names.contains(std::string(word.text)); };
  for (const CppToken& token : cpp_tokens(text)) {
    if (token.kind != CppToken::Kind::directive) continue;
    const std::vector<CppToken> words = directive_tokens(token);
    if (!directive_is(words, "pragma", "unroll") || std::none_of(words.begin() + 2, words.end(), is_macro)) continue;
    const std::string count(words[2].text.data(), words.back().text.data() + words.back().text.size());
    result.append(copied, token.text.data());
    if (std::ranges::count(macros, Macro{count, "0"}) == 0) result += "MEMTUNE_UNROLL(" + count + ")";
    copied = words.back().text.data() + words.back().text.size();
  }
  if (copied == text.data()) return std::string(text);
  return "#define MEMTUNE_PRAGMA(...) _Pragma(#__VA_ARGS__)\n#define MEMTUNE_UNROLL(...) MEMTUNE_PRAGMA(unroll "
         "(__VA_ARGS__))\n" +
         result.append(copied, text.data() + text.size()) + "#undef MEMTUNE_UNROLL\n#undef MEMTUNE_PRAGMA\n";
}

}  // namespace

std::string instance_prologue(const Source& source) {
  std::string lines;
  // An include may stand under an #if that is false here.
  for (const std::string& name : source.system_includes) {
    lines += fmt::format("#if __has_include(<{0}>)\n#include <{0}>\n#endif\n", name);
  }
  return lines + stand_ins(source);
}

std::string instance_of(const Source& source, std::span<const Macro> macros, const std::string& name_space) {
  std::set<std::string> touched = source.defined_macros;
  for (const Macro& macro : macros) touched.insert(macro.name);
  std::string save;
  std::string restore;
  for (const std::string& name : touched) {
    save += fmt::format("#pragma push_macro(\"{}\")\n", name);
    restore += fmt::format("#pragma pop_macro(\"{}\")\n", name);
  }
  const GlobalNames names(source);
  const std::string text = with_portable_unrolling(fit_for_namespace(source.text, names, name_space), touched, macros);
  return fmt::format("namespace {0} {{\n{1}{2}{3}{4}{5}}}  // namespace {0}\n", name_space, import_lines(source, names),
                     save, define_lines(macros), text, restore);
}

}  // namespace memtune
