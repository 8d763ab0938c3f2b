#include "formats/t1_arguments.h"

#include <algorithm>

#include "base/names.h"
#include "expression/element_type.h"
#include "formats/t1_keys.h"

namespace memtune {
namespace {

struct T1Type {
  ElementType element;
  int lanes = 1;
};

// In T1, float16 is sixteen floats.
T1Type read_t1_type(const Node& node) {
  const std::string& name = node.scalar();
  for (const std::string_view base : {"half", "float", "double"}) {
    for (const int lanes : {2, 4, 8, 16}) {
      if (name == fmt::format("{}{}", base, lanes)) return {*find_type(base), lanes};
    }
  }
  if (name == "custom") throw node.error("the type 'custom' is not supported; name the type of its fields");
  return {node.placing_errors([&] { return to_type(Symbol(name)); })};
}

// In a size, a parameter's name stands for all of its values, as in max(filter_width).
std::string t1_count(const Node& size, int lanes, const Space& counted) {
  const auto values_of = [&](Symbol name) -> std::optional<Expression> {
    const auto found = std::ranges::find(counted.parameters, name, &Parameter::name);
    if (found == counted.parameters.end()) return std::nullopt;
    return is_list(found->values[0]) ? found->values[0] : Expression(Op::list, found->values);
  };
  const std::string& text = size.scalar();
  return size.placing_errors(
      [&] { return fmt::format("int({}) * {}", to_string(substitute(parse_expression(text), values_of)), lanes); });
}

Node t1_data(const Node& argument) {
  const Node& kind = argument.at("FillType");
  const std::string& word =
      kind.one_of({"Constant", "Random", "Generator", "BinaryRaw", "Script", "BinaryHDF"}, "FillType");
  if (word == "Constant") return kind.as_map({{"constant", argument.at("FillValue")}});
  if (word == "Generator") return kind.as_map({{"formula", argument.at("DataSource")}});
  if (word == "BinaryRaw") return kind.as_map({{"file", argument.at("DataSource")}});
  if (word != "Random")
    throw kind.error("the FillType '{}' is not supported; use BinaryRaw with a raw or .npy file", word);
  const Node* bound = argument.find("FillValue");
  if (bound == nullptr || !is_true(parse_value(bound->scalar()))) return kind.as_text("random");
  return kind.as_map({{"range", bound->as_text(fmt::format("min(0, {0}), max(0, {0})", bound->text))}});
}

// Variants may add in different orders, so floats need some tolerance even where the file gives none.
void add_t1_check(const Node* reference, ElementType type, Node& output) {
  Node tolerance = output.as_text("auto");
  if (reference != nullptr) {
    const Node data = t1_data(*reference);
    if (data.text == "random" || data.find("range") != nullptr) throw data.error("an answer cannot be random");
    output.add("expected", data.find("file") != nullptr ? data.items[0] : data.as_map({{"formula", data.items[0]}}));
    const Node* method = reference->find("ValidationMethod");
    if (method != nullptr &&
        method->one_of({"SideBySideComparison", "SideBySideRelativeComparison", "AbsoluteDifference"},
                       "ValidationMethod") == "AbsoluteDifference") {
      throw method->error(
          "AbsoluteDifference, a bound on the sum of all errors, is not supported; use SideBySideComparison");
    }
    if (const Node* threshold = reference->find("ValidationThreshold")) {
      const bool relative = method != nullptr && method->text == "SideBySideRelativeComparison";
      tolerance = threshold->as_map({{relative ? "relative" : "absolute", *threshold}});
      // KTT's relative comparison passes any difference up to this, so that an answer near 0 can be met.
      if (relative) tolerance.add("absolute", threshold->as_text("1e-4"));
    }
  }
  if (is_float(type)) output.add("tolerance", tolerance);
}

class T1Arguments {
 public:
  T1Arguments(const Node& specification, const Space& counted, const std::optional<std::set<std::string>>& symbols)
      : counted_(counted), symbols_(symbols), arguments_{Node::Kind::list, specification.origin} {
    for (const Node& reference : specification.section("ReferenceArguments").list()) {
      refuse_misspelt_keys(reference, {"Name", "TargetName", "FillType", "FillValue", "DataSource", "RandomSeed",
                                       "ValidationMethod", "ValidationThreshold"});
      const Node& target = reference.at("TargetName");
      if (!references_.emplace(target.scalar(), reference).second) throw target.error("this output has two answers");
    }
    for (const Node& argument : specification.at("Arguments").list()) add(argument);
    for (const auto& [name, reference] : references_) {
      throw reference.at("TargetName").error("no output is named '{}'{}", excerpt(name), suggestion(name, outputs_));
    }
  }

  void add_to(Node& document) const {
    document.add("arguments", arguments_);
    document.add("bytes", arguments_.as_text(fmt::format("sum([{}])", bytes_)));
  }

 private:
  void add(const Node& written) {
    refuse_misspelt_keys(written, {"Name", "Type", "Size", "TypeSize", "FillType", "FillValue", "DataSource",
                                   "RandomSeed", "AccessType", "MemoryType", "MemType", "Output"});
    const Node* given_name = written.find("Name");
    const Node name =
        given_name != nullptr ? *given_name : written.as_text(fmt::format("argument_{}", arguments_.items.size()));
    const T1Type type = read_t1_type(written.at("Type"));
    Node argument = written.as_map({{"name", name}, {"type", written.at("Type").as_text(name_of(type.element))}});
    const Node& memory = written.at("MemoryType");
    if (memory.one_of({"Scalar", "Vector", "Symbol", "Local"}, "MemoryType") == "Local") {
      throw memory.error("the MemoryType 'Local' is not supported; give its size as SharedMemory");
    }
    if (memory.text != "Scalar") return add_buffer(written, type, std::move(argument));
    if (type.lanes > 1) throw written.at("Type").error("a scalar of a vector type is not supported");
    if (const Node* fill = written.find("FillType")) fill->one_of({"Constant"}, "FillType for a scalar");
    argument.add("value", written.at("FillValue"));
    arguments_.items.push_back(std::move(argument));
  }

  void add_buffer(const Node& written, T1Type type, Node buffer) {
    const bool symbol = written.at("MemoryType").text == "Symbol";
    const Node* also_in = written.find("MemType");
    const Node* stated = written.find("AccessType");
    const std::string access = stated != nullptr ? stated->one_of({"ReadOnly", "WriteOnly", "ReadWrite"}, "AccessType")
                               : symbol || also_in != nullptr ? "ReadOnly"
                                                              : "ReadWrite";
    const Node& size = symbol && written.find("Size") == nullptr ? written.as_text("1") : written.at("Size");
    const std::string count = t1_count(size, type.lanes, counted_);
    bytes_ += fmt::format("{} * {},", count, size_of(type.element) * (access == "ReadWrite" ? 2 : 1));
    buffer.add("count", size.as_text(count));
    // Kernels add into a WriteOnly buffer that starts as zeros, or leave its border alone, so its fill is kept.
    const bool filled = written.find("FillType") != nullptr;
    buffer.add("role", written.as_text(access == "ReadOnly"               ? "in"
                                       : access == "WriteOnly" && !filled ? "out"
                                                                          : "inout"));
    if (filled) buffer.add("fill", t1_data(written));
    const std::string name = buffer.at("name").scalar();
    if (access != "ReadOnly") {
      const auto reference = references_.extract(name);
      add_t1_check(reference ? &reference.mapped() : nullptr, type.element, buffer);
      outputs_.push_back(name);
    }
    if (also_in != nullptr) also_in->one_of({"Constant"}, "MemType");
    const bool has_symbol = !symbols_ || symbols_->contains(name);
    if (symbol && !has_symbol)
      throw buffer.at("name").error(
          "the source declares no __constant__ '{}'; if the kernel takes a pointer, make its MemoryType Vector",
          excerpt(name));
    // Without an array to copy it into, a Constant argument is a pointer only.
    if ((symbol || also_in != nullptr) && has_symbol) buffer.add("constant", written.as_text("true"));
    arguments_.items.push_back(buffer);
    if (symbol || also_in == nullptr || !has_symbol) return;
    // Kernel Tuner copies such data into the __constant__ array, and passes it as a pointer too.
    arguments_.items.push_back(written.as_map({{"name", written.as_text(name + "_pointer")},
                                               {"type", buffer.at("type")},
                                               {"role", buffer.at("role")},
                                               {"count", buffer.at("count")},
                                               {"fill", written.as_map({{"like", buffer.at("name")}})}}));
  }

  const Space& counted_;
  const std::optional<std::set<std::string>>& symbols_;
  Node arguments_;
  std::string bytes_;
  std::map<std::string, Node> references_;
  std::vector<std::string> outputs_;
};

}  // namespace

void add_t1_arguments(const Node& specification, const Space& counted,
                      const std::optional<std::set<std::string>>& symbols, Node& document) {
  T1Arguments(specification, counted, symbols).add_to(document);
}

}  // namespace memtune
