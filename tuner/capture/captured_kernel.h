// The kernel that was launched, as its source and its compiled code describe it.
#pragma once

#include "capture/program_record.h"
#include "capture/source_search.h"
#include "init/launch_site.h"
#include "ptx/code_summary.h"

namespace memtune {

// A constant or a template argument of the kernel that may be worth tuning.
struct SourceKnob {
  std::string name;
  std::int64_t value = 0;
  bool is_template_argument = false;
};

// A __constant__ or __device__ variable whose contents the kernel may depend on.
struct KernelVariable {
  std::string name;
  std::int64_t bytes = 0;
  CppType elements;
  bool is_needed = true;  // the host fills it, so the kernel cannot run without its contents
};

struct CapturedKernel {
  CompileSettings settings;
  std::string entry;  // with the names of the knobs that are template arguments
  std::vector<CppType> parameters;
  std::vector<SourceKnob> knobs;
  std::vector<SourceKnob> other_constants;  // that it uses, and that probably decide what it computes
  std::vector<LaunchSite> sites;
  std::set<std::string> words;  // of the source
  std::map<std::string, CppType> variable_types;

  // Once it has been compiled.
  CodeSummary code;
  bool has_unbounded_stack = false;
  std::vector<KernelVariable> variables;
};

// Reads the source. With `with_knobs` false, it leaves every constant as it is.
CapturedKernel read_captured_kernel(CompileSettings settings, const LaunchShape& launch, bool with_knobs);

// The symbols that the variables of that source may have, for a driver that does not show a module's own list.
std::vector<std::string> variable_symbols(const Outline& outline);

}  // namespace memtune
