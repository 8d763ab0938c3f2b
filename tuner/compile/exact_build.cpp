#include "compile/exact_build.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.h"
#include "base/shell.h"
#include "base/text.h"
#include "compile/compiled.h"
#include "compile/host_compiler.h"
#include "compile/nvrtc_program.h"
#include "compile/options.h"
#include "compile/source_copy.h"
#include "compile/standard_headers.h"
#include "compile/toolkit.h"
#include "ptx/module.h"
#include "source/tuned_names.h"

namespace memtune {
namespace {

// The names in a rule for make, in which a backslash escapes a space or a line's end, and $ is doubled.
std::vector<std::string> prerequisites_in(std::string_view rule) {
  std::vector<std::string> names(1);
  for (std::size_t i = rule.find(':') + 1; i < rule.size(); ++i) {
    const bool is_escaped = i + 1 < rule.size() && (rule[i] == '\\' || rule.substr(i).starts_with("$$"));
    const char c = rule[is_escaped ? ++i : i];
    if (c != '\n' && (c != ' ' || is_escaped)) {
      names.back() += c;
    } else if (!names.back().empty()) {
      names.emplace_back();
    }
  }
  std::erase(names, "");
  return names;
}

class NvccBuild {
 public:
  NvccBuild(const Build& build, const std::string& target, const SourceCopy& copy)
      : build_(build), target_(target), copy_(copy) {}

  // nvcc does not say what an entry's symbol is, so a variable holds each one's address, and the PTX shows it there.
  // Only what the entries need is then assembled.
  CompilerOutput compile() {
    std::string text = copy_.opening_text() + line_directive(1, "the space's entry") + '\n';
    for (std::size_t i = 0; i < build_.entries.size(); ++i)
      text += fmt::format("__device__ const void* memtune_entry_{} = (const void*)&{};\n", i, build_.entries[i]);
    write("variant.cu", text);
    write("defines.h", define_lines(macros_for(*build_.source, build_.defines)));
    // The first two make nvcc take more sources, and change none that it takes without them.
    std::vector<std::string> words{"--expt-relaxed-constexpr",
                                   "--extended-lambda",
                                   "-Xcompiler=-imacros,defines.h",
                                   "-ptx",
                                   "variant.cu",
                                   "-MD",
                                   "-MF",
                                   "variant.d"};
    for (const std::string& folder : copy_.include_paths()) words.push_back("-I" + folder);
    const bool is_translated = run(words);
    note_files_read();
    if (!is_translated) return output_;

    const std::string whole = read_file(copy_.folder() / "variant.ptx");
    const PtxModule module(whole);
    for (std::size_t i = 0; i < build_.entries.size(); ++i) {
      const auto tokens = module.find(fmt::format("memtune_entry_{}", i))->tokens;
      output_.symbols.emplace_back(tokens[tokens.size() - 2]);
    }
    std::string ptx = module.only(output_.symbols);
    if (target_.starts_with("sm_")) {
      write("entries.ptx", ptx);
      if (!run({"-cubin", "entries.ptx"})) return output_;
      output_.cubin = read_file(copy_.folder() / "entries.cubin");
    }
    output_.ptx = std::move(ptx);
    output_.compiler = "nvcc " + compiler_version_in(whole);
    return output_;
  }

 private:
  void write(const std::string& name, std::string_view text) const {
    write_all(create_file(copy_.folder() / name), text, copy_.folder() / name);
  }

  bool run(const std::vector<std::string>& arguments) {
    const NvccReply reply = run_nvcc(build_, target_, copy_.folder(), arguments);
    output_.log = reply.log;
    if (!reply.is_repeatable) output_.may_be_cached = false;
    return reply.is_ok;
  }

  void note_files_read() {
    std::error_code absent;
    if (!exists(copy_.folder() / "variant.d", absent)) {
      output_.may_be_cached = false;
      return;
    }
    const Path folder = canonical(copy_.folder());
    for (const std::string& name : prerequisites_in(read_file(folder / "variant.d"))) {
      const Path file = Path(name).is_absolute() ? Path(name) : weakly_canonical(folder / name, absent);
      if (file.string().starts_with(folder.string())) continue;
      refuse_unedited(file);
      output_.files_read.push_back(file);
    }
  }

  // An include by an absolute path goes past the copy, and would get the source's own values.
  void refuse_unedited(const Path& file) const {
    const auto original = std::ranges::find(build_.source->files, file.lexically_normal(), &SourceFile::path);
    if (original == build_.source->files.end() || original->text.find(value_macro_prefix) == std::string::npos) return;
    throw input_error("{} holds a value to tune, so it must be included by a relative path", file.string());
  }

  const Build& build_;
  const std::string& target_;
  const SourceCopy& copy_;
  CompilerOutput output_;
};

// Lines that fail under NVRTC if the source asks after a macro that only nvcc gives it, such as __linux__. It might
// then take another branch, and be another kernel.
std::string refusal_of_other_branches(const Build& build, const std::string& target) {
  std::string lines;
  for (const std::string& macro : host_compiler(build, target).macros) {
    if (macro.starts_with('_') && build.source->words.contains(macro))
      lines += fmt::format("#ifndef {}\n#error\n#endif\n", macro);
  }
  return lines;
}

CompilerOutput compile_with_nvrtc(const Build& build, const std::string& target, const SourceCopy& copy,
                                  const std::string& first_lines = "") {
  std::vector<std::string> options = nvrtc_options(build, target);
  for (const std::string& folder : copy.include_paths())
    options.push_back("--include-path=" + (copy.folder() / folder).string());
  std::string all_files;
  for (const SourceFile& file : build.source->files) all_files += file.text;
  CompilerOutput output = run_nvrtc(first_lines + define_lines(macros_for(*build.source, build.defines)) +
                                        prelude_for(all_files) + copy.opening_text(),
                                    build.entries, options, (copy.folder() / "variant.cu").string());
  // NVRTC does not say which files it has read.
  output.may_be_cached = !build.source->chooses_includes;
  return output;
}

}  // namespace

NvccReply run_nvcc(const Build& build, const std::string& target, const Path& folder,
                   const std::vector<std::string>& arguments) {
  std::vector<std::string> words{"env", "-C", folder.string(), "TMPDIR=.", "LC_ALL=C", toolkit().nvcc.string(), "-w"};
  std::ranges::copy(nvcc_options(build, target), std::back_inserter(words));
  std::ranges::copy(arguments, std::back_inserter(words));
  const ShellReply reply = run_in_shell(words);
  // The compilers end with 1, 2 or 255 at an error in their input.
  return {reply.exit_code == 0, reply.output, (reply.exit_code >= 0 && reply.exit_code <= 2) || reply.exit_code == 255};
}

CompilerOutput compile_exactly(const Build& build, const std::string& target, const Path& scratch_folder,
                               const std::string& includes) {
  const SourceCopy copy(build, scratch_folder, includes);
  if (build.compiler != Compiler::nvcc || toolkit().nvcc.empty()) return compile_with_nvrtc(build, target, copy);
  CompilerOutput by_nvcc = NvccBuild(build, target, copy).compile();
  // Where nvcc has understood the source and refuses the variant, that stands.
  const std::string& log = by_nvcc.log;
  if (by_nvcc.is_ok() || is_refused_by_source(log) || is_over_limits(log) || needs_specific_target(log)) return by_nvcc;
  // So does a missing header. nvcc says much the same where the host compiler itself is missing.
  if (is_header_missing(log) && !host_compiler(build, target).macros.empty()) return by_nvcc;
  CompilerOutput by_nvrtc = compile_with_nvrtc(build, target, copy, refusal_of_other_branches(build, target));
  if (!by_nvrtc.is_ok()) return by_nvcc;
  by_nvrtc.files_read = std::move(by_nvcc.files_read);
  by_nvrtc.may_be_cached = by_nvrtc.may_be_cached && by_nvcc.may_be_cached;
  return by_nvrtc;
}

}  // namespace memtune
