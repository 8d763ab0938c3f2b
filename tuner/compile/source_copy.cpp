#include "compile/source_copy.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "source/cpp_tokens.h"
#include "source/tuned_names.h"

namespace memtune {
namespace {

// NVRTC expands the macros in `#pragma unroll N` and nvcc does not, so they are expanded on the way into a _Pragma.
constexpr std::string_view unroll_macros =
    "#define MEMTUNE_PRAGMA(...) _Pragma(#__VA_ARGS__)\n#define MEMTUNE_UNROLL(...) MEMTUNE_PRAGMA(unroll "
    "(__VA_ARGS__))\n";

// A tuned name such as BLOCK_THREADS is also a template's parameter in CUB, so system headers must not see its macro.
// One in capitals that the source never mentions can only be meant for them. One of several types is left
// alone, since defining it again after the header would undo the source's choice among them.
std::vector<Macro> hidden_from_system_headers(const Source& source, const std::vector<Macro>& macros) {
  std::vector<Macro> hidden;
  std::ranges::copy_if(macros, std::back_inserter(hidden), [&](const Macro& macro) {
    const auto tuned = source.tuned.find(macro.name);
    return tuned != source.tuned.end() && !has_several_types(tuned->second) &&
           (source.words.contains(macro.name) || !is_in_capitals(macro.name));
  });
  return hidden;
}

}  // namespace

SourceCopy::SourceCopy(const Build& build, Path folder, const std::string& includes) : folder_(std::move(folder)) {
  const Source& source = *build.source;
  const std::vector<Macro> macros = macros_for(source, build.macros);
  const std::vector<Macro> hidden = hidden_from_system_headers(source, macros);
  try {
    for (const SourceFile& file : source.files) write_file(file, source, hidden);
    for (const Path& original : source.folders) create_directories(copy_of(original));
    for (const Path& original : source.folders) link_other_entries(original);
    create_directory_symlink(copy_of(weakly_canonical(source.path.parent_path())), folder_ / "source");
    for (const Path& original : source.include_paths)
      create_directory_symlink(copy_of(original),
                               folder_ / include_paths_.emplace_back(fmt::format("include_{}", include_paths_.size())));
    create_directories(folder_ / include_paths_.emplace_back("wrappers"));
  } catch (const std::filesystem::filesystem_error& error) {
    throw job_error("cannot lay out the source in {}: {}", folder_.string(), error.code().message());
  }
  opening_text_ = fmt::format("{}{}{}#include \"source/{}\"\n", includes, unroll_macros, define_lines(macros),
                              source.path.filename().string());
}

SourceCopy::~SourceCopy() {
  std::error_code left_for_pruning;
  remove_all(folder_, left_for_pruning);
}

// Every line keeps its number.
void SourceCopy::write_file(const SourceFile& file, const Source& source, const std::vector<Macro>& hidden) {
  const auto is_macro = [&](const CppToken& word) {
    const std::string name(word.text);
    return source.defined_macros.contains(name) || source.tuned.contains(name);
  };
  std::string text = line_directive(1, file.name) + '\n';
  const char* copied = file.text.data();
  for (const CppToken& token : cpp_tokens(file.text)) {
    if (token.kind != CppToken::Kind::directive) continue;
    const std::vector<CppToken> words = directive_tokens(token);
    const auto included = included_name(words);
    const bool unrolls =
        directive_is(words, "pragma", "unroll") && std::any_of(words.begin() + 2, words.end(), is_macro);
    const bool is_wrapped = included && !hidden.empty() && !source.local_includes.contains(std::string(*included));
    if (!unrolls && !is_wrapped) continue;
    const char* end = words.back().text.data() + words.back().text.size();
    text.append(std::exchange(copied, end), token.text.data());
    if (unrolls) {
      text += "MEMTUNE_UNROLL(" + std::string(words[2].text.data(), end) + ")";
      continue;
    }
    std::string wrapper;
    for (const Macro& macro : hidden) wrapper += "#undef " + macro.name + '\n';
    wrapper += fmt::format("{}\n{}\n{}", line_directive(std::count(file.text.data(), end, '\n') + 1, file.name),
                           token.text, define_lines(hidden));
    const std::string name = fmt::format("memtune_wrapper_{}.h", wrapped_includes_++);
    write_all(create_file(folder_ / "wrappers" / name), wrapper, name);
    text += "#include <" + name + ">";
  }
  text.append(copied, file.text.data() + file.text.size());
  write_all(create_file(copy_of(file.path)), text, copy_of(file.path));
}

// A macro may name a file that memtune has not read. A link to a file that it has read must lead to the copy.
void SourceCopy::link_other_entries(const Path& original_folder) const {
  std::error_code skipped;
  for (const auto& entry : std::filesystem::directory_iterator(original_folder, skipped)) {
    const Path copied_target = entry.is_symlink(skipped) ? copy_of(canonical(entry.path(), skipped)) : Path();
    const bool leads_to_copy = !skipped && !copied_target.empty() && exists(copied_target, skipped);
    create_symlink(leads_to_copy ? copied_target : entry.path(), copy_of(entry.path()), skipped);
  }
}

}  // namespace memtune
