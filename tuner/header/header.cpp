#include "header/header.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "base/hash.h"
#include "base/names.h"
#include "header/cpp_text.h"
#include "header/entries.h"
#include "header/table.h"

namespace memtune {
namespace {

#include "header_runtime.inc"

std::string selection_code() {
  return fmt::format("{}\n{}\n{}\n{}\n{}", whole_runtime, number_runtime, plan_runtime, nearest_runtime,
                     selection_runtime);
}

// Headers from different versions of memtune can meet in one program.
const std::string& runtime_namespace() {
  static const std::string name = "v" + Hasher().add(selection_code()).add(launcher_runtime).finish().substr(0, 8);
  return name;
}

std::string shared_code(std::string_view purpose, const std::string& text) {
  return fmt::format("#ifndef MEMTUNE_{0}_{1}\n#define MEMTUNE_{0}_{1}\n{2}#endif\n\n", purpose, runtime_namespace(),
                     boost::replace_all_copy(text, "runtime_version", runtime_namespace()));
}

void check_namespace(const std::string& name_space) {
  const std::string parts = boost::replace_all_copy(name_space, "::", "\n");
  for (const std::string_view part : split(parts, '\n')) {
    if (is_identifier(part) && !is_cpp_keyword(part) && name_space.find('\n') == std::string::npos) continue;
    throw input_error("--namespace takes a C++ name such as my::kernels, not '{}'", excerpt(name_space));
  }
}

class HeaderWriter {
 public:
  HeaderWriter(const std::shared_ptr<const Space>& space, const HeaderOptions& options)
      : space_(space), options_(options), interface_(*space), code_(*space), name_(cpp_identifier(space->name)) {}

  Header write(std::span<const Result> results) {
    Header header;
    const std::string tuning =
        tuning_table(*space_, interface_, header_entries(space_, interface_, results, header.notices), code_);
    Hasher contents;
    contents.add(space_->fingerprint).add(options_.name_space).add(options_.config_only ? "table" : "launcher");
    const std::string id = fmt::format("memtune_{}_{}", space_->name, contents.add(tuning).finish().substr(0, 8));
    const std::string runtime = "memtune::" + runtime_namespace();
    const std::string overloads = interface_.overloads([&](const std::set<int>& kinds) {
      return options_.config_only ? "nullptr" : fmt::format("{}::{}<lazy>", id + "_code", code_.finder_for(kinds));
    });
    const auto [hide_macros, restore_macros] = macro_shield();

    std::string& text = header.text = introduction(results.size());
    text += fmt::format("#ifndef {0}_INCLUDED\n#define {0}_INCLUDED\n\n{1}{2}\n", id, preconditions(), hide_macros);
    text += shared_code("SELECTION", selection_code());
    if (!options_.config_only) {
      text += shared_code("LAUNCHER", std::string(launcher_runtime)) + code_.text(id + "_code", runtime) + '\n';
    }
    text += fmt::format(
        "// Each translation unit has kernels of its own, perhaps for another architecture, so nothing here is "
        "shared.\n"
        "namespace memtune {{\ninline namespace {0} {{\nnamespace detail {{\nnamespace {{\nnamespace {1} "
        "{{\n\n{2}\n{3}\n}}  // namespace {1}\n}}  // namespace\n"
        "}}  // namespace detail\n}}  // namespace {0}\n}}  // namespace memtune\n\n",
        runtime_namespace(), id, tuning, overloads);
    text += public_functions("::" + runtime, "::" + runtime + "::detail::" + id) + restore_macros + "\n#endif\n";
    return header;
  }

 private:
  std::string introduction(std::size_t results) const {
    std::string text = cpp_comment(space_->name + (space_->description.empty() ? "" : ": " + space_->description));
    text += fmt::format("//\n// Written by memtune {} from {} result{}; `memtune header` writes it again.\n",
                        MEMTUNE_VERSION, results, results == 1 ? "" : "s");
    if (results == 0) text += "// Nothing is tuned yet, so every call gets the general variant.\n";
    text += fmt::format("//\n//   {}::{}({}{}{})\n", options_.name_space,
                        options_.config_only ? space_->name + "_choice" : name_, options_.config_only ? "gpu, " : "",
                        interface_.name_list(), options_.config_only ? "" : ", stream");
    return text + "//\n// The functions to call are at the end, and the table of winners is `entries`, above them.\n";
  }

  std::string preconditions() const {
    std::string text;
    if (!options_.config_only) {
      text +=
          "#ifndef __CUDACC__\n#error \"include this from a .cu file; memtune header --config-only gives plain "
          "C++\"\n#endif\n";
      text += option_checks(*space_);
    }
    std::set<std::string> lines;
    for (const Argument& argument : space_->arguments) {
      for (const Bindings& choices : interface_.combinations()) {
        const Expression type = substitute(argument.type, choices);
        const std::string name = type.op() == Op::literal ? cpp_name(to_type(type.literal())) : "";
        if (!name.starts_with("__")) continue;
        const std::string file = name == "__half" ? "cuda_fp16.h" : "cuda_bf16.h";
        lines.insert(argument.is_buffer() ? "struct " + name + ";\n" : "#include <" + file + ">\n");
      }
    }
    return text + fmt::to_string(fmt::join(lines, ""));
  }

  // The program around a macro-style kernel may well define the same names.
  std::pair<std::string, std::string> macro_shield() const {
    std::pair<std::string, std::string> shield;
    for (const Symbol name : space_->kernel.macros) {
      shield.first += fmt::format("#pragma push_macro(\"{0}\")\n#undef {0}\n", name.str());
      shield.second += fmt::format("#pragma pop_macro(\"{}\")\n", name.str());
    }
    return shield;
  }

  std::string scratch_functions(const std::string& runtime) const {
    const auto is_scratch = [](const Argument& argument) {
      return argument.is_buffer() && argument.role == Role::scratch;
    };
    const std::string sizes = interface_.size_parameter_list();
    std::string text;
    for (const Argument& argument : space_->arguments) {
      if (!is_scratch(argument)) continue;
      const bool is_alone = std::ranges::count_if(space_->arguments, is_scratch) == 1;
      const auto add = [&](const std::string& parameters, const std::string& gpu) {
        text += fmt::format(
            "[[maybe_unused]] static std::size_t {0}_{1}_bytes({2}) {{\n"
            "  return {3}::detail::scratch_bytes<{0}_detail::Tuning>({0}_detail::Arg::{4}, {{{5}}}, {6});\n}}\n",
            space_->name, is_alone ? "scratch" : argument.name.str(), parameters, runtime,
            cpp_identifier(argument.name.str()), interface_.size_name_list(), gpu);
      };
      text += fmt::format("\n// The bytes that `{}` must have. Calls that may run at the same time need one each.\n",
                          argument.name.str());
      add("const " + runtime + "::Gpu& gpu" + (sizes.empty() ? "" : ", ") + sizes, "gpu");
      if (!options_.config_only) add(sizes, runtime + "::detail::current_gpu()");
    }
    return text;
  }

  std::string public_functions(const std::string& runtime, const std::string& detail) const {
    std::string form = R"(namespace {name_space} {{

namespace {kernel}_detail = {detail};

[[maybe_unused]] static constexpr const auto& {kernel}_entries = {kernel}_detail::Tuning::entries;

// The entry that serves a call on that GPU, and how well it matches.
{head}static auto {kernel}_choice(const {runtime}::Gpu& gpu, {parameters}) {{
  return {runtime}::detail::choice_on(gpu, {call});
}}
{scratch})";
    if (!options_.config_only)
      form += R"(
// The same on the current device: what the launcher would do.
{head}static auto {kernel}_choice({parameters}) {{
  return {runtime}::detail::current_choice({call});
}}

// Returns an error and launches nothing if the call cannot be served; {kernel}_choice says why.
{head}static cudaError_t {launcher}({parameters},
    cudaStream_t stream = nullptr, {runtime}::Launch launch = {runtime}::Launch::as_tuned) {{
  return {runtime}::detail::run({call}, stream, launch);
}}
)";
    using fmt::arg;
    return fmt::format(fmt::runtime(form + "\n}}  // namespace {name_space}\n"), arg("name_space", options_.name_space),
                       arg("kernel", space_->name), arg("launcher", name_), arg("detail", detail),
                       arg("runtime", runtime), arg("head", interface_.template_head()),
                       arg("parameters", interface_.parameter_list()),
                       arg("call", fmt::format("{}_detail::call_of<lazy>({})", space_->name, interface_.name_list())),
                       arg("scratch", scratch_functions(runtime)));
  }

  std::shared_ptr<const Space> space_;
  HeaderOptions options_;
  Interface interface_;
  DeviceCode code_;
  std::string name_;
};

}  // namespace

Header make_header(const std::shared_ptr<const Space>& space, std::span<const Result> results,
                   const HeaderOptions& options) {
  check_namespace(options.name_space);
  return HeaderWriter(space, options).write(results);
}

}  // namespace memtune
