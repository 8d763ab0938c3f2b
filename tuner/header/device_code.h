// The device code of a generated header: the source, once for each set of macros, and the kernels taken from it.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "space/call.h"

namespace memtune {

class DeviceCode {
 public:
  explicit DeviceCode(const Space& space) : space_(space) {}

  // Each gives a symbol's number, the same one for the same code.
  int add_kernel(const Build& build, int kind, const std::string& entry, const std::vector<int>& parameter_bytes);
  int add_constant(const Build& build, int kind, const std::string& name);

  std::size_t symbol_count() const { return symbols_.size(); }

  // The name of a function template from a symbol's number to its address. Only the kernels behind the templates that
  // a program uses are compiled.
  std::string finder_for(const std::set<int>& kinds);

  // For the global scope. `runtime` is the runtime's namespace.
  std::string text(const std::string& name_space, const std::string& runtime) const;

 private:
  struct Instance {
    std::vector<Macro> macros;
    std::string register_cap;
    friend auto operator<=>(const Instance&, const Instance&) = default;
  };
  struct DeviceSymbol {
    std::size_t instance = 0;
    std::string address;
    std::set<int> kinds;
  };

  int add(const Build& build, int kind, const std::string& address);

  const Space& space_;
  std::vector<Instance> instances_;
  std::vector<DeviceSymbol> symbols_;
  std::map<std::string, std::set<int>> finders_;
};

// What nvcc must be given for the kernels to be what was tuned: the options that a header cannot set, each followed by
// the -D with which a build says that it has.
std::vector<std::string> nvcc_options_for(const Space& space);

// Directives that stop a build that lacks one of them, by its name.
std::string option_checks(const Space& space);

}  // namespace memtune
