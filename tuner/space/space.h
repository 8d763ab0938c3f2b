// A checked space file. docs/space-file.md says what each part means.
// Derived values have been expanded: an expression here names only problem entries, parameters and `device.*`.
#pragma once

#include <array>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/files.h"
#include "expression/expression.h"
#include "expression/unroll.h"
#include "source/source.h"
#include "space/budget.h"

namespace memtune {

// A plain entry is a size or a choice. The others make their space a family; see space/family.h.
enum class EntryKind { plain, sizes, constant, list, table, code };
constexpr auto names_of(EntryKind /*tag*/) { return std::array{"plain", "sizes", "constant", "list", "table", "code"}; }

struct ProblemEntry {
  Symbol name;
  Expression default_value;
  std::vector<Value> choices;  // none for a whole number
  std::int64_t least = 1;
  bool is_key = false;  // false if it only feeds other entries' defaults
  EntryKind kind = EntryKind::plain;
  std::string help;

  // Whether it is a whole number that results are filed under, and so part of a problem's shape.
  bool is_size() const { return is_key && choices.empty(); }
};

struct Parameter {
  Symbol name;
  std::vector<Expression> values;  // each a value, or a list of them

  // For one that belongs to some of the space's `cases`. Where none of those holds, the constraints keep it at one
  // value.
  std::optional<Expression> applies;
  std::optional<Value> idle_value;   // that value, if it is the same in every case
  bool idle_is_placeholder = false;  // whether it is none of `values`, and only stands for "not used"
};

enum class Role { in, out, inout, scratch };
constexpr auto names_of(Role /*tag*/) { return std::array{"in", "out", "inout", "scratch"}; }
constexpr bool is_input(Role role) { return role == Role::in || role == Role::inout; }
constexpr bool is_output(Role role) { return role == Role::out || role == Role::inout; }

enum class FillKind { random, constant, range, formula, file };
constexpr auto names_of(FillKind /*tag*/) { return std::array{"random", "constant", "range", "formula", "file"}; }

struct FillRule {
  FillKind kind = FillKind::random;
  std::vector<Expression> operands;  // the constant, the two ends, or the formula
  Path file;
  int stream = 0;  // inputs with the same stream get the same random data
};

enum class TextureFilter { point, linear };
constexpr auto names_of(TextureFilter /*tag*/) { return std::array{"point", "linear"}; }
enum class TextureAddress { wrap, clamp, mirror, border };  // in the order of cudaTextureAddressMode
constexpr auto names_of(TextureAddress /*tag*/) { return std::array{"wrap", "clamp", "mirror", "border"}; }

struct Texture {
  TextureFilter filter = TextureFilter::point;
  TextureAddress address = TextureAddress::clamp;
  bool normalized = false;
  int lanes = 1;                 // the elements of one texel
  bool scales_integers = false;  // they are read as floats from 0 or -1 to 1
  bool is_flat = false;          // plain memory, read with tex1Dfetch
};

// How partial results, whose count may depend on parameters, come to the answer that is compared.
enum class Reduction { sum, min, max, first };
constexpr auto names_of(Reduction /*tag*/) { return std::array{"sum", "min", "max", "first"}; }

struct Field {
  std::size_t argument = 0;  // a position in Space::arguments; never that of a struct, whose fields are listed instead
  Expression at;             // bytes from the start of the struct
};

// Extents are written slowest first, and strides count elements.
struct TensorMapRule {
  std::vector<Expression> shape;
  std::vector<Expression> strides;
  std::vector<Expression> box;
  Expression swizzle_bytes;
  Expression l2_promotion_bytes;
  bool fills_with_nan = false;
};

// A kernel parameter that is put together from other arguments.
struct Assembly {
  enum class Kind { structure, view, tensor_map };

  Kind kind = Kind::structure;
  std::vector<Field> fields;  // for a view or a tensor map, its one buffer
  Expression bytes;
  Expression alignment;
  Expression offset;  // of a view, in elements of its buffer
  TensorMapRule map;
};

struct ToleranceRule {
  Expression absolute;
  Expression relative;
  Expression of_signal;
  Expression ulps;
  bool is_automatic = false;
};

struct Argument {
  Symbol name;
  std::string origin;
  Expression type;
  std::optional<Expression> value;  // a scalar has this, and a buffer everything below

  Role role = Role::in;
  std::vector<Expression> shape;  // the slowest extent first; a `count` is a shape of one
  std::optional<Expression> pitch;
  std::optional<Expression> align;
  FillRule fill;
  std::optional<ToleranceRule> tolerance;
  bool exact_on_integers = true;
  bool is_unordered = false;
  bool is_left_to_checker = false;
  std::vector<Expression> check_from;
  std::vector<Expression> check_to;
  Path expected_file;
  std::optional<Expression> expected_formula;
  bool constant = false;
  std::optional<Texture> texture;

  // The shape as it was written, where that has more than three extents or has strides. `shape` is then the memory
  // that it spans.
  std::vector<Expression> full_shape;
  std::vector<Expression> strides;
  std::optional<Expression> when;  // where this is false, the kernel is passed a null pointer
  bool has_row_pointers = false;   // the kernel is passed an array with a pointer for each index of the first extent
  std::vector<std::size_t> may_alias;  // inputs that a caller may pass at this output's address
  std::optional<Reduction> reduction;  // over the first extent

  std::optional<Assembly> assembly;  // its `value` is then 0, and means nothing
  bool is_inner = false;             // it was declared inside another, so a launch is not passed it by default
  bool is_computed = false;          // an item of a list, which no caller passes even if it is a constant
  std::string vector_type;           // such as float4; `type` is then that of a lane

  bool is_buffer() const { return !value; }
  // Whether its size may depend on parameters.
  bool is_sized_by_variant() const { return is_buffer() && (role == Role::scratch || reduction); }
  bool has_stated_answer() const { return !expected_file.empty() || expected_formula; }
};

// Which contents of a buffer the check kernel is passed: those that the variant left, the reference's, or the inputs.
enum class Moment { after, expected, before };
constexpr auto names_of(Moment /*tag*/) { return std::array{"after", "expected", "before"}; }

// One launch, or the clearing of one buffer.
struct Step {
  std::string origin;
  Expression when{std::int64_t{1}};
  std::optional<std::size_t> zero;  // positions here are in Space::arguments

  std::string entry;  // as written, such as sum<dtype, block>
  std::vector<Expression> grid;
  std::vector<Expression> block;
  Expression shared_bytes;
  Expression dependent;
  std::vector<std::size_t> arguments;
  std::vector<Moment> moments;  // for each of the check kernel's arguments; none for any other kernel

  Expression cooperative;
  std::vector<Expression> cluster;   // none for a launch without clusters
  std::optional<Expression> repeat;  // how many times it is launched
  std::vector<std::size_t> swap;     // none, or the two buffers that change places after each time
};

// The kernel under test, or its reference.
struct Program {
  Path source_path;
  Source source;
  std::vector<Symbol> macros;
  std::vector<Step> steps;
};

// What a header does where an input has no elements and an output has some.
enum class OnEmptyInput { launch, zero };
constexpr auto names_of(OnEmptyInput /*tag*/) { return std::array{"launch", "zero"}; }

class Family;

struct Space {
  std::string name;
  std::string description;
  Path path;

  std::vector<ProblemEntry> problem;
  std::vector<Parameter> parameters;
  SpaceFunctions functions;
  std::map<Symbol, Expression> derived;
  // What a searched variant meets: first the requirements, then this many rules that only say what is worth trying.
  std::vector<Expression> constraints;
  std::size_t speed_rule_count = 0;
  std::vector<Argument> arguments;
  std::map<Symbol, Expression> baseline;
  std::vector<std::map<Symbol, Expression>> fallbacks;  // where each differs from the baseline

  Program kernel;
  std::optional<Program> reference;
  std::optional<Program> checker;
  bool has_wide_indices = false;   // the kernel is written for buffers of 2^31 elements and more
  bool is_built_by_nvrtc = false;  // its exact builds are, though it is no built-in
  std::vector<Path> include_paths;
  std::vector<Macro> defines;
  std::vector<std::string> options;
  Expression max_registers;

  std::optional<Expression> bytes;
  std::optional<Expression> flops;
  Budget budget;
  OnEmptyInput on_empty_input = OnEmptyInput::launch;
  std::vector<Expression> nearness;    // a problem's coordinates, by which a header finds the nearest tuned one
  std::weak_ptr<const Family> family;  // if its problem has lists or C++; see space/family.h
  bool has_one_form = false;           // false for the space that stands for its whole family

  // Of everything that affects an outcome: the file's contents and the sources, and after a dash the data files, if
  // any.
  std::string fingerprint;
  bool lacks_data = false;                    // a data file is missing, so the fingerprint has no such part
  std::set<std::string> former_fingerprints;  // that earlier versions of memtune gave this same space
  std::string checks_digest;                  // of what the arguments' inputs are and their answers are held to

  // A variant that breaks one of these is wrong, or does not exist.
  std::span<const Expression> requirements() const;
  // A variant that breaks one of these is right, but expected to be slow.
  std::span<const Expression> speed_rules() const;

  bool is_parameter(Symbol name) const;
  bool is_problem_entry(Symbol name) const;
  // Whether `name` is a parameter, a problem entry or a derived value.
  bool knows(Symbol name) const;
  // What a name stands for: a derived value's expression, or the name itself.
  Expression meaning_of(Symbol name) const;
  bool depends_on_parameters(const Expression& expression) const;
  bool is_debug_build() const;
  // Whether something that was measured under this fingerprint was measured on the space as it is now; and the same of
  // its data files alone. What is missing cannot differ.
  bool has_fingerprint(const std::string& measured) const;
  bool has_data_of(const std::string& measured) const;
};

// `config` without the parameters that do not apply to it. `scope` has the problem and the device.
Config applied_parameters(const Space& space, const Bindings& scope, const Config& config);

// Empty for a space with no data files.
std::string data_part_of(const std::string& fingerprint);

// The names between an entry's angle brackets that stand for values.
std::vector<Symbol> template_names(const Space& space, const std::string& entry);

// A name's value as C++ source. The items of a list have commas between them.
std::string spelt_value(const Space& space, Symbol name, const Bindings& scope);

// The entry with those names replaced by their values in `scope`.
std::string spelt_entry(const Space& space, const std::string& entry, const Bindings& scope);

}  // namespace memtune
