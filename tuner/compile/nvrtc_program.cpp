#include "compile/nvrtc_program.h"

#include <nvrtc.h>

#include <algorithm>
#include <memory>

#include "base/error.h"
#include "compile/standard_headers.h"
#include "compile/toolkit.h"

namespace memtune {
namespace {

void check_nvrtc(nvrtcResult result) {
  if (result != NVRTC_SUCCESS) throw job_error("NVRTC failed: {}", nvrtcGetErrorString(result));
}

template <typename GetSize, typename Get>
std::string fetch(nvrtcProgram program, GetSize get_size, Get get) {
  std::size_t size = 0;
  check_nvrtc(get_size(program, &size));
  std::string bytes(size, '\0');
  if (size > 0) check_nvrtc(get(program, bytes.data()));
  return bytes;
}

std::vector<std::string> with_standard_options(const std::vector<std::string>& options) {
  std::vector<std::string> all{"--device-as-default-execution-space"};
  // Otherwise NVRTC starts the driver, in every worker, for a cache that ours makes needless.
  if (toolkit().major * 100 + toolkit().minor >= 1209) all.emplace_back("--no-cache");
  all.insert(all.end(), options.begin(), options.end());
  for (const Path& folder : toolkit().include_paths) all.push_back("--include-path=" + folder.string());
  return all;
}

constexpr const char* prefix_header = "memtune_prefix.h";

CompilerOutput run_program(const std::string& prefix, const std::string& text,
                           const std::vector<std::string>& name_expressions, const std::vector<std::string>& options,
                           const std::string& file_name) {
  std::vector<const char*> header_texts{prefix.c_str()};
  std::vector<const char*> header_names{prefix_header};
  for (const StandardHeader& header : standard_headers()) {
    header_texts.push_back(header.text.c_str());
    header_names.push_back(header.name.c_str());
  }
  nvrtcProgram program = nullptr;
  check_nvrtc(nvrtcCreateProgram(&program, text.c_str(), file_name.c_str(), static_cast<int>(header_names.size()),
                                 header_texts.data(), header_names.data()));
  const std::unique_ptr<nvrtcProgram, decltype(&nvrtcDestroyProgram)> owner(&program, nvrtcDestroyProgram);
  for (const std::string& name : name_expressions) check_nvrtc(nvrtcAddNameExpression(program, name.c_str()));

  const std::vector<std::string> all_options = with_standard_options(options);
  std::vector<const char*> option_texts(all_options.size());
  std::ranges::transform(all_options, option_texts.begin(), &std::string::c_str);
  const nvrtcResult result = nvrtcCompileProgram(program, static_cast<int>(option_texts.size()), option_texts.data());

  CompilerOutput output{.log = fetch(program, nvrtcGetProgramLogSize, nvrtcGetProgramLog)};
  std::erase(output.log, '\0');
  if (result == NVRTC_ERROR_BUILTIN_OPERATION_FAILURE || result == NVRTC_ERROR_OUT_OF_MEMORY) {
    throw job_error("NVRTC failed: {} {}", nvrtcGetErrorString(result), output.log);
  }
  if (result != NVRTC_SUCCESS) {
    if (output.log.empty()) output.log = nvrtcGetErrorString(result);
    return output;
  }
  output.cubin = fetch(program, nvrtcGetCUBINSize, nvrtcGetCUBIN);
  output.ptx = fetch(program, nvrtcGetPTXSize, nvrtcGetPTX);
  std::erase(output.ptx, '\0');
  if (output.ptx.empty()) throw input_error("the space's options leave NVRTC with no machine code to give");
  output.compiler = "NVRTC " + compiler_version_in(output.ptx);
  for (const std::string& name : name_expressions) {
    const char* symbol = nullptr;
    check_nvrtc(nvrtcGetLoweredName(program, name.c_str(), &symbol));
    output.symbols.emplace_back(symbol);
  }
  return output;
}

}  // namespace

CompilerOutput run_nvrtc(const std::string& text, const std::vector<std::string>& name_expressions,
                         const std::vector<std::string>& options, const std::string& file_name) {
  return run_program("", text, name_expressions, options, file_name);
}

// Only the directives at the very top of a file can be precompiled, so the prefix becomes a header.
CompilerOutput run_nvrtc_after(const std::string& prefix, const std::string& text,
                               const std::vector<std::string>& name_expressions,
                               const std::vector<std::string>& options) {
  return run_program(prefix, fmt::format("#include <{}>\n#pragma nv_hdrstop\n{}", prefix_header, text),
                     name_expressions, options, no_file_name);
}

}  // namespace memtune
