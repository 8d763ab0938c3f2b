#include "source/source.h"

#include <algorithm>

#include "base/error.h"
#include "base/hash.h"
#include "base/text.h"
#include "source/cpp_tokens.h"

namespace memtune {
namespace {

constexpr std::uint64_t max_source_bytes = 16 * mebibyte;
constexpr std::size_t max_include_depth = 64;

// Whether the file's first directives are `#ifndef X` and `#define X`, and the matching `#endif` is its last token.
bool has_include_guard(const std::vector<CppToken>& tokens) {
  const auto is_directive = [](const CppToken& token) { return token.kind == CppToken::Kind::directive; };
  if (tokens.size() < 3 || !is_directive(tokens[0]) || !is_directive(tokens[1])) return false;
  const auto test = directive_tokens(tokens[0]);
  if (!directive_is(test, "ifndef") || test.size() < 2) return false;
  if (!directive_is(directive_tokens(tokens[1]), "define", test[1].text)) return false;
  int depth = 0;
  for (const CppToken& token : tokens) {
    if (!is_directive(token)) continue;
    const auto words = directive_tokens(token);
    if (!words.empty() && words[0].text.starts_with("if")) ++depth;
    if (directive_is(words, "endif") && --depth == 0) return &token == &tokens.back();
  }
  return false;
}

class Inliner {
 public:
  Inliner(const Path& root, std::span<const Path> include_paths, std::span<const SourceFile> instead)
      : instead_(instead) {
    source_.path = absolute(root);
    for (const Path& folder : include_paths) source_.include_paths.push_back(note_folder(folder));
    note_folder(source_.path.parent_path());
    add_file(root, root.filename().string(), false);
    source_.words = words_in(source_.text);
    if (source_.chooses_includes) add_possible_includes();
    for (const SourceFile& file : source_.files) digest_.add(file.name).add(file.text);
    source_.digest = digest_.finish();
  }
  Source take() { return std::move(source_); }

 private:
  Path note_folder(const Path& folder) {
    std::error_code unreadable;
    return *source_.folders.insert(weakly_canonical(absolute(folder), unreadable)).first;
  }

  void count_bytes(std::size_t bytes, const std::string& label) {
    bytes_read_ += bytes + label.size();
    if (bytes_read_ > max_source_bytes)
      throw input_error("{}: the source and its includes are over {} MiB", label, max_source_bytes / mebibyte);
  }

  // Reads the file, if it is new.
  std::size_t number_of(const Path& path, const std::string& label) {
    std::error_code unreadable;  // read_text says why
    const Path identity = weakly_canonical(absolute(path), unreadable);
    const std::size_t number = std::ranges::find(source_.files, identity, &SourceFile::path) - source_.files.begin();
    if (number < source_.files.size()) return number;
    const auto given = std::ranges::find(instead_, identity, &SourceFile::path);
    source_.files.push_back(
        {identity, label, given != instead_.end() ? given->text : read_text(path, max_source_bytes)});
    return number;
  }

  // `label` is the name by which it was included, so that the text does not depend on where the files lie.
  void add_file(const Path& path, const std::string& label, bool conditional) {
    std::error_code unreadable;  // read_text says why
    const Path identity = weakly_canonical(path, unreadable);
    if (surely_included_.contains(identity) || std::ranges::count(open_, identity) > 0) return;
    if (open_.size() == max_include_depth)
      throw input_error("{}: includes nest over {} deep", label, max_include_depth);
    const std::size_t number = number_of(path, label);
    const std::string text = source_.files[number].text;
    count_bytes(text.size(), label);

    const std::vector<CppToken> tokens = cpp_tokens(text);
    const bool guarded = has_include_guard(tokens);
    const bool once = std::ranges::any_of(tokens, [](const CppToken& token) {
      return token.kind == CppToken::Kind::directive && directive_is(directive_tokens(token), "pragma", "once");
    });
    if ((guarded || once) && !conditional) surely_included_.insert(identity);
    if (once) {
      const std::string guard = fmt::format("MEMTUNE_INCLUDED_{}", number);
      source_.defined_macros.insert(guard);
      source_.text += fmt::format("#ifndef {0}\n#define {0}\n", guard);
    }
    open_.push_back(identity);
    add_text(path, number, label, text, tokens, conditional ? 1 : guarded ? -1 : 0);
    open_.pop_back();
    if (once) source_.text += "#endif\n";
  }

  // `conditions` counts the #if blocks that are open, other than include guards.
  void add_text(const Path& path, std::size_t number, const std::string& label, std::string_view text,
                const std::vector<CppToken>& tokens, int conditions) {
    const char* copied = text.data();
    std::size_t line = 1;
    const auto copy_until = [&](const char* end) {
      line += std::count(copied, end, '\n');
      source_.parts.push_back({source_.text.size(), number, static_cast<std::size_t>(copied - text.data())});
      source_.text.append(std::exchange(copied, end), end);
    };
    const auto mark_line = [&] { source_.text += line_directive(line, label); };
    mark_line();
    source_.text += '\n';
    bool lines_shifted = false;
    for (const CppToken& token : tokens) {
      if (token.kind != CppToken::Kind::directive) continue;
      const std::vector<CppToken> words = directive_tokens(token);
      if (words.empty()) continue;
      const std::string_view verb = words[0].text;
      conditions += verb.starts_with("if") ? 1 : verb == "endif" ? -1 : 0;
      copy_until(token.text.data());
      bool replaced = directive_is(words, "pragma", "once");
      if (verb == "include") {
        replaced = add_include(path, words, conditions > 0);
        lines_shifted = lines_shifted || (replaced && conditions > 0);
      } else {
        note_directive(words);
      }
      // A #line in a branch that is not taken has no effect, so it is said again where the branch ends.
      const bool ends_branch = lines_shifted && (verb == "endif" || verb.starts_with("el"));
      if (!replaced && !ends_branch) continue;
      if (!replaced) source_.text += std::string(token.text) + '\n';
      copied += token.text.size();
      line += std::ranges::count(token.text, '\n') + 1;
      mark_line();
      --line;
    }
    copy_until(text.data() + text.size());
    if (!source_.text.ends_with('\n')) source_.text += '\n';
  }

  void note_directive(std::span<const CppToken> words) {
    if ((directive_is(words, "define") || directive_is(words, "undef")) && words.size() > 1) {
      source_.defined_macros.emplace(words[1].text);
    }
    if (std::ranges::count(words, "##", &CppToken::text) > 0) source_.pastes_tokens = true;
    if (directive_is(words, "include_next") || std::ranges::count(words, "__has_include", &CppToken::text) > 0)
      source_.chooses_includes = true;
  }

  std::optional<Path> find_local(const Path& from, const std::string& name, bool is_quoted) {
    std::vector<Path> folders = source_.include_paths;
    if (is_quoted) folders.insert(folders.begin(), from.parent_path());
    for (Path place : folders) {
      std::error_code unreadable;
      if (!is_regular_file(place / name, unreadable)) continue;
      source_.local_includes.insert(name);
      for (const Path& part : Path(name)) {
        note_folder(place.empty() ? "." : place);
        place /= part;
      }
      return place;
    }
    return std::nullopt;
  }

  // Whether the file is a local one, and has been written in.
  bool add_include(const Path& from, std::span<const CppToken> words, bool conditional) {
    const auto included = included_name(words);
    if (!included) {
      source_.chooses_includes = true;
      return false;
    }
    const std::string name(*included);
    const auto local = find_local(from, name, words[1].text != "<");
    if (local) add_file(*local, name, conditional);
    if (!local && std::ranges::count(source_.system_includes, name) == 0) source_.system_includes.push_back(name);
    return local.has_value();
  }

  // Any "name" or <name> in a directive may be what a macro includes or asks after.
  void add_possible_includes() {
    for (std::size_t i = 0; i < source_.files.size(); ++i) {
      const SourceFile file = source_.files[i];
      for (const auto& [name, is_quoted] : file_names_in_directives(file.text)) {
        const std::size_t known = source_.files.size();
        const auto local = find_local(i == 0 ? source_.path : file.path, name, is_quoted);
        digest_.add(local ? name : "");
        if (!local) source_.asked_after.insert(name);
        if (local && number_of(*local, name) == known) count_bytes(source_.files.back().text.size(), name);
      }
    }
  }

  std::span<const SourceFile> instead_;
  Hasher digest_;
  Source source_;
  std::vector<Path> open_;
  std::set<Path> surely_included_;
  std::uint64_t bytes_read_ = 0;
};

}  // namespace

Source read_source(const Path& path, std::span<const Path> include_paths, std::span<const SourceFile> instead) {
  return Inliner(path, include_paths, instead).take();
}

std::string line_directive(std::size_t line, std::string file_name) {
  std::erase_if(file_name, [](unsigned char c) { return c == '"' || c == '\\' || c < ' '; });
  return fmt::format("#line {} \"{}\"", line, file_name);
}

std::string define_lines(std::span<const Macro> macros) {
  std::string lines;
  for (const Macro& macro : macros) lines += fmt::format("#undef {0}\n#define {0} {1}\n", macro.name, macro.value);
  return lines;
}

}  // namespace memtune
