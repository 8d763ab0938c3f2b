// What can be told of a kernel by reading its source: its signature, and the names that a tuner could set.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "expression/element_type.h"
#include "init/launch_site.h"
#include "space/space.h"

namespace memtune {

struct SurveyedArgument {
  enum class Kind { scalar, pointer, rows, texture, tensor_map, constant, structure };

  Kind kind = Kind::scalar;
  std::string name;
  std::string type;  // an element or a vector type, or the name of one of the survey's type knobs; empty if not known
  // How many of those one of its own elements is, as for a struct of three floats; of a scalar, its array's length.
  std::int64_t lanes = 1;
  Role role = Role::in;
  std::vector<std::string> extents;   // of a __constant__ array
  std::optional<std::int64_t> bytes;  // of the same, once the compiler has been asked
  std::vector<SurveyedArgument> fields;
  std::int64_t alignment = 0;  // of a struct that states one
};

// A template parameter, a macro that the source uses without defining it, or a constant that it fixes.
struct Knob {
  enum class Kind { number, flag, word, type, function };

  Kind kind = Kind::number;
  std::string name;
  std::optional<std::int64_t> value;  // the source's own
  std::vector<std::string> words;     // an enum's values, the functions that fit, or the type that a launch gives
  bool is_required = true;            // false where the source compiles without it
  bool shapes_launch = false;
};

struct KernelSurvey {
  std::string entry;  // with its namespace, and its template parameters' names as arguments
  std::vector<std::string> other_kernels;
  std::vector<SurveyedArgument> arguments;
  std::vector<Knob> knobs;
  std::set<std::string> words;  // those of the device code; threadIdx.y and the like count as one
  bool has_variables = false;   // __constant__ or __device__ ones
  bool has_dynamic_shared_memory = false;
  bool accumulates = false;
  bool synchronizes_grid = false;
  // The most complete launch in the source, or else one whose block follows from shared arrays that have an element for
  // each thread.
  LaunchSite launch;

  // Whether the device code has such a word as threadIdx.y.
  bool uses(std::string_view index, int axis) const;
  // For a parameter or an entry of init's own. One that the source has would be made a macro.
  std::string unused_name(std::string name) const;
};

// With no name given, the first kernel that is not named like a reference.
KernelSurvey survey_kernel(Source source, const std::string& name);

}  // namespace memtune
