#include "header/header.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <boost/algorithm/string/replace.hpp>

#include "base/hash.h"
#include "base/names.h"
#include "compile/toolkit.h"
#include "expression/vector_type.h"
#include "header/cpp_text.h"
#include "header/entries.h"
#include "header/images_text.h"
#include "header/macro_shield.h"
#include "header/table_text.h"

namespace memtune {
namespace {

#include "header_runtime.inc"

std::string selection_code() {
  return fmt::to_string(fmt::join(
      {whole_runtime, number_runtime, op_runtime, operations_runtime, program_runtime, launch_limits_runtime,
       launch_shapes_runtime, regrid_runtime, plan_runtime, distances_runtime, nearest_runtime, selection_runtime},
      "\n"));
}

std::string launcher_code() {
  return fmt::to_string(fmt::join({queue_launch_runtime, tensor_map_runtime, unpacking_runtime, machine_code_runtime,
                                   private_copies_runtime, launcher_runtime},
                                  "\n"));
}

// Headers from different versions of memtune can meet in one program.
const std::string& runtime_namespace() {
  static const std::string name = "v" + Hasher().add(selection_code()).add(launcher_code()).finish().substr(0, 8);
  return name;
}

std::string shared_code(std::string_view purpose, std::string text) {
  boost::replace_all(text, "namespace runtime {", "inline namespace " + runtime_namespace() + " {");
  boost::replace_all(text, "// namespace runtime", "// namespace " + runtime_namespace());
  return fmt::format("#ifndef MEMTUNE_{0}_{1}\n#define MEMTUNE_{0}_{1}\n{2}#endif\n\n", purpose, runtime_namespace(),
                     text);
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

  Header write(std::span<const Result> results, CompilePool& pool) {
    Header header;
    std::vector<HeaderEntry> entries = header_entries(space_, interface_, results, header.notices);
    // Whoever launches the kernel from its source has it as written.
    if (options_.config_only)
      std::erase_if(entries, [](const HeaderEntry& entry) { return has_automatic(entry.variant.config); });
    const std::string table = table_text(*space_, interface_, tuning_table(*space_, interface_, entries, code_));
    const ImagesText images =
        options_.config_only
            ? ImagesText()
            : images_text(code_.compile(pool, options_.architectures,
                                        options_.serves_older_drivers.value_or(toolkit().minor > 0), header.notices),
                          code_.most_kernels());
    Hasher contents;
    contents.add(options_.name_space).add(table).add(images.arrays).add(images.members);
    const std::string overloads = interface_.overloads();
    const std::string id = fmt::format("memtune_{}_{}", space_->name, contents.add(overloads).finish().substr(0, 12));
    const std::string runtime = "::memtune::" + runtime_namespace();

    std::string code = includes() + shared_code("SELECTION", selection_code());
    if (!options_.config_only) code += shared_code("LAUNCHER", launcher_code());
    code += fmt::format(
        "// A translation unit may be compiled with its own default stream, so each has its own launcher.\n"
        "namespace memtune {{\ninline namespace {0} {{\nnamespace detail {{\nnamespace {{\nnamespace {1} {{\n\n"
        "{2}\nstruct Tuning : Table {{\n{3}}};\n\n{4}\n}}  // namespace {1}\n}}  // namespace\n"
        "}}  // namespace detail\n}}  // namespace {0}\n}}  // namespace memtune\n\n",
        runtime_namespace(), id,
        options_.config_only ? table : "namespace machine_code = ::" + id + "_code;\n\n" + table, images.members,
        overloads);
    code += public_functions(runtime, runtime + "::detail::" + id);
    const std::string arrays =
        options_.config_only ? "" : fmt::format("// The kernels.\nnamespace {}_code {{\n{}}}\n\n", id, images.arrays);
    const MacroShield shield = shield_from_macros(code);
    header.text = fmt::format("{0}#ifndef {1}_INCLUDED\n#define {1}_INCLUDED\n\n{2}\n{3}{4}\n{5}#endif\n",
                              introduction(results.size()), id, shield.opening, arrays, shield.code, shield.closing);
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

  std::string includes() const {
    std::set<std::string> lines;
    if (interface_.parameter_list().find("std::string_view") != std::string::npos)
      lines.insert("#include <string_view>\n");
    for (const Argument& argument : space_->arguments) {
      if (is_pointer(argument) && !argument.vector_type.empty()) lines.insert("struct " + argument.vector_type + ";\n");
      for (const Bindings& choices : interface_.combinations()) {
        const Expression type = substitute(argument.type, choices);
        if (type.op() != Op::literal) continue;
        const ElementType element = to_type(type.literal());
        if (cuda_header_of(element).empty()) continue;
        lines.insert(argument.is_buffer() ? fmt::format("struct {};\n", cpp_name(element))
                                          : fmt::format("#include <{}>\n", cuda_header_of(element)));
      }
    }
    return fmt::to_string(fmt::join(lines, ""));
  }

  std::string scratch_functions(const std::string& runtime) const {
    const auto is_scratch = [](const Argument& argument) {
      return argument.is_buffer() && argument.role == Role::scratch;
    };
    const std::string sizes = interface_.size_parameter_list();
    std::string text;
    for (const Argument& argument : space_->arguments) {
      if (!argument.is_sized_by_variant()) continue;
      const bool is_alone = is_scratch(argument) && std::ranges::count_if(space_->arguments, is_scratch) == 1;
      const auto add = [&](const std::string& parameters, const std::string& gpu) {
        text += fmt::format(
            "[[maybe_unused]] static std::size_t {0}_{1}_bytes({2}) {{\n"
            "  return {3}::detail::scratch_bytes({0}_detail::Tuning{{}}, {0}_detail::Arg::{4}, {{{5}}}, {6});\n}}\n",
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

  // How many partial results a call leaves depends on the variant that serves it.
  std::string count_functions() const {
    std::string text;
    for (const Argument& argument : space_->arguments) {
      if (!argument.reduction || options_.config_only) continue;
      text += fmt::format(
          "\n// The elements of `{1}` that this call writes, whose {2} is the answer. 0 if it cannot be served.\n"
          "{3}static std::size_t {0}_{1}_count({4}) {{\n"
          "  const auto written = {0}_choice({5}).plan.buffers[{0}_detail::Arg::{6}];\n"
          "  return written.element_bytes == 0 ? 0 : std::size_t(written.bytes / written.element_bytes / {7});\n}}\n",
          space_->name, argument.name.str(), name_of(*argument.reduction), interface_.template_head(),
          interface_.parameter_list(), interface_.name_list(), cpp_identifier(argument.name.str()),
          find_vector_type(argument.vector_type).value_or(VectorType()).lanes);
    }
    return text;
  }

  std::string public_functions(const std::string& runtime, const std::string& detail) const {
    std::string form = R"(namespace {name_space} {{

namespace {kernel}_detail = {detail};

[[maybe_unused]] static constexpr const auto& {kernel}_entries = {kernel}_detail::Tuning::entries;

// The entry that serves a call on that GPU, and how well it matches.
{head}static auto {kernel}_choice(const {runtime}::Gpu& gpu, {parameters}) {{
  return {runtime}::detail::choice_on({kernel}_detail::Tuning{{}}, gpu, {call});
}}
{scratch})";
    if (!options_.config_only)
      form += R"(
// The same on the current device: what the launcher would do.
{head}static auto {kernel}_choice({parameters}) {{
  return {runtime}::detail::current_choice({kernel}_detail::Tuning{{}}, {call});
}}

// Returns an error and launches nothing if the call cannot be served; {kernel}_choice says why.
{head}static cudaError_t {launcher}({parameters},
    cudaStream_t stream = nullptr, {runtime}::Launch launch = {runtime}::Launch::as_tuned) {{
  return {runtime}::detail::run({kernel}_detail::Tuning{{}}, {call}, stream, launch);
}}
)";
    using fmt::arg;
    return fmt::format(fmt::runtime(form + "{counts}\n}}  // namespace {name_space}\n"),
                       arg("counts", count_functions()), arg("name_space", options_.name_space),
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

Header make_header(const std::shared_ptr<const Space>& space, std::span<const Result> results, CompilePool& pool,
                   const HeaderOptions& options) {
  check_namespace(options.name_space);
  return HeaderWriter(space, options).write(results, pool);
}

}  // namespace memtune
